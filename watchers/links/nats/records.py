"""What members write to the bucket and send each other, apart from the hub's own JSON."""

import zlib
from typing import Annotated, TypeVar

import msgspec

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.machines.link import MAX_EVENT_BYTES

# A random id of one connection. It tells a hub from its earlier self, and from a namesake.
Epoch = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{16}\Z")]
T = TypeVar("T", bound=msgspec.Struct)

_COMPRESS_FROM_BYTES = 128 * 1024


class Stored(msgspec.Struct, omit_defaults=True):
    """The head of a value in the bucket. Only a hello's has more than the epoch."""

    epoch: Epoch
    allow: dict[str, Access] = {}
    # It counts the changes to `allow`.
    generation: int = 0
    compressed: bool = False


class Pulse(msgspec.Struct, omit_defaults=True):
    epoch: Epoch
    # The bucket's revision at which the hub took its name. Of two namesakes the lower one stays.
    claim: int
    now: float
    stopped: bool = False


class Request(msgspec.Struct):
    method: str
    target: str
    origin: str


class Reply(msgspec.Struct):
    status: Annotated[int, msgspec.Meta(ge=100, le=599)]


class Named(msgspec.Struct):
    """The head of an event. One without a name only tells the count."""

    name: Annotated[str, msgspec.Meta(max_length=64)]
    # How many events the feed has sent before this one. It shows a loss.
    after: int


def pack(head: msgspec.Struct, body: bytes = b"") -> bytes:
    return msgspec.json.encode(head) + b"\n" + body


def unpack(kind: type[T], data: bytes) -> tuple[T, bytes] | None:
    """Split a line of JSON from what follows it. None means that it is not valid."""
    head, _, body = data.partition(b"\n")
    try:
        return msgspec.json.decode(head, type=kind), body
    except (ValueError, RecursionError):
        return None


def pack_stored(head: Stored, body: bytes) -> bytes:
    """Compress a large value, as a value can't be sent in parts."""
    if len(body) < _COMPRESS_FROM_BYTES:
        return pack(head, body)
    return pack(msgspec.structs.replace(head, compressed=True), zlib.compress(body, 1))


def unpack_stored(data: bytes) -> tuple[Stored, bytes] | None:
    found = unpack(Stored, data)
    if not found or not found[0].compressed:
        return found
    inflater = zlib.decompressobj()
    try:
        body = inflater.decompress(found[1], MAX_EVENT_BYTES)
    except zlib.error:
        return None
    return (found[0], body) if inflater.eof else None
