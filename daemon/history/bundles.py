"""Passages compressed together. Searches read snippets from them, and deletions the words."""

import sys
from collections.abc import Iterator
from typing import Literal

from msgspec import DecodeError, msgpack
from msgspec.structs import astuple

from agent_hub.daemon.history.digest import Passage

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A bundle ends at this size: larger is smaller on disk, and slower to show.
BUNDLE_CHARS = 8000

_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}
_Labels = tuple[list[str], list[Literal["prompt", "reply", "tool"]], list[float | None], list[str]]
_labels = msgpack.Decoder(_Labels)
_columns = msgpack.Decoder(tuple[_Labels, list[str]])
_PAIR = b"\x92"  # MessagePack's head of an array of two


def bundle(passages: list[Passage]) -> Iterator[tuple[int, bytes]]:
    """Give how many passages each bundle holds, and the bundle."""
    packer = zstd.ZstdCompressor(options=_OPTIONS)
    start = size = 0
    for stop, passage in enumerate(passages, 1):
        size += len(passage.text)
        if size >= BUNDLE_CHARS or stop == len(passages):
            yield stop - start, _compress(packer, passages[start:stop])
            start, size = stop, 0


def unbundle(packed: bytes) -> list[Passage]:
    """Raises DecodeError for a damaged bundle."""
    try:
        (uuids, kinds, times, subagents), texts = _columns.decode(zstd.decompress(packed))
    except zstd.ZstdError as error:
        raise DecodeError(str(error)) from error
    return list(map(Passage, uuids, kinds, times, texts, subagents))


def _compress(packer: zstd.ZstdCompressor, passages: list[Passage]) -> bytes:
    """Put the ids in a block apart from the prose: each gets its own code, which saves 6%."""
    uuids, kinds, times, texts, subagents = zip(*map(astuple, passages), strict=True)
    labels, prose = msgpack.encode((uuids, kinds, times, subagents)), msgpack.encode(texts)
    _labels.decode(labels)  # a wrong type would later look like a damaged index
    packer.set_pledged_input_size(len(_PAIR) + len(labels) + len(prose))
    head = packer.compress(_PAIR + labels, packer.FLUSH_BLOCK)
    return head + packer.compress(prose, packer.FLUSH_FRAME)
