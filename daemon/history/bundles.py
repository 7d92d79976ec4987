"""Passages compressed together. The word index and the snippets are made from them."""

import sys
from collections.abc import Iterator
from enum import IntEnum

from msgspec import DecodeError, Struct, msgpack
from msgspec.structs import astuple

from agent_hub.daemon.history.digest import Passage, PassageKind

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A bundle ends at this size: larger is smaller on disk, and slower to show.
BUNDLE_CHARS = 32_000
# Tool output is most of the text and the fewest of the hits, so its bundles are larger.
_OUTPUT_CHARS = 128_000

# For each passage: its place among those of its step, and all its fields but the text.
_Labels = tuple[list[int], list[str], list[PassageKind], list[float | None], list[str]]
_labels = msgpack.Decoder(_Labels)
_columns = msgpack.Decoder(tuple[_Labels, list[str]])
_PAIR = b"\x92"  # MessagePack's head of an array of two


class Content(IntEnum):
    """What a bundle holds."""

    # Prompts, replies and tool inputs.
    MESSAGES = 0
    OUTPUT = 1
    TITLE = 2


class Bundle(Struct, array_like=True, gc=False):
    content: Content
    chars: int
    data: bytes


def bundle(passages: list[Passage]) -> Iterator[Bundle]:
    """Keep tool output apart from the rest, which becomes searchable before it."""
    packer = _packer()
    for content, chars in ((Content.MESSAGES, BUNDLE_CHARS), (Content.OUTPUT, _OUTPUT_CHARS)):
        wanted = content is Content.OUTPUT
        places = [n for n, passage in enumerate(passages) if (passage.kind == "output") == wanted]
        start = size = 0
        for stop, place in enumerate(places, 1):
            size += len(passages[place].text)
            if size >= chars or stop == len(places):
                yield Bundle(content, size, _compress(packer, passages, places[start:stop]))
                start, size = stop, 0


def bundle_title(title: str) -> Bundle:
    data = _compress(_packer(), [Passage("", "prompt", None, title)], [0])
    return Bundle(Content.TITLE, len(title), data)


def unbundle(packed: bytes) -> dict[int, Passage]:
    """Give the passages by their places in their step. Raises DecodeError for a damaged bundle."""
    try:
        (places, uuids, kinds, times, subagents), texts = _columns.decode(zstd.decompress(packed))
    except zstd.ZstdError as error:
        raise DecodeError(str(error)) from error
    return dict(zip(places, map(Passage, uuids, kinds, times, texts, subagents), strict=True))


def _packer() -> zstd.ZstdCompressor:
    names = zstd.CompressionParameter
    return zstd.ZstdCompressor(options={names.compression_level: 1, names.checksum_flag: 1})


def _compress(packer: zstd.ZstdCompressor, passages: list[Passage], places: list[int]) -> bytes:
    """Put the ids in a block apart from the prose: each gets its own code, which saves 6%."""
    rows = (astuple(passages[place]) for place in places)
    uuids, kinds, times, texts, subagents = zip(*rows, strict=True)
    labels, prose = msgpack.encode((places, uuids, kinds, times, subagents)), msgpack.encode(texts)
    _labels.decode(labels)  # a wrong type would later look like a damaged index
    packer.set_pledged_input_size(len(_PAIR) + len(labels) + len(prose))
    head = packer.compress(_PAIR + labels, packer.FLUSH_BLOCK)
    return head + packer.compress(prose, packer.FLUSH_FRAME)
