"""The earlier versions in a copy. Each is stored as its difference from the one that followed it.

A version is cut into segments. Each is compressed with the same part of the next version as its
dictionary, so that what both hold takes no room, and memory does not depend on the file's size.
"""

import contextlib
import os
import struct
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from agent_hub.watchers.archive.copy_file import HEADER, CopyState, Damaged, content, pieces
from agent_hub.watchers.formats.compressed import zstd

_SEGMENT_MAGIC, _VERSION_MAGIC = 0x184D2A51, 0x184D2A52
# A version's length, its original's time in nanoseconds, and the next version's length back then.
_VERSION = struct.Struct("<QqQ")
# The dictionary reaches this far to both sides, as text moves when some is added before it.
_SEGMENT_BYTES, _MARGIN_BYTES = 4 * 1024 * 1024, 2 * 1024 * 1024
_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.window_log: 24,
    zstd.CompressionParameter.enable_long_distance_matching: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


@dataclass(frozen=True, slots=True)
class StoredVersion:
    size: int
    mtime_ns: int
    next_size: int = 0
    # The offset and the length of each segment in the copy. The newest version has none.
    segments: list[tuple[int, int]] = field(default_factory=list)


def add_version(target: BinaryIO, old: Iterable[bytes], mtime_ns: int, new: BinaryIO) -> None:
    """Write `old` as an earlier version of the file `new`."""
    size, next_size = 0, os.fstat(new.fileno()).st_size
    for segment in _segments(old):
        base = _dictionary(new, size, next_size)
        frame = zstd.compress(segment, options=_OPTIONS, zstd_dict=base)
        target.write(HEADER.pack(_SEGMENT_MAGIC, len(frame)) + frame)
        size += len(segment)
    if size:
        target.write(HEADER.pack(_VERSION_MAGIC, _VERSION.size))
        target.write(_VERSION.pack(size, mtime_ns, next_size))


def list_versions(file: BinaryIO, state: CopyState) -> list[StoredVersion]:
    """Give all of a copy's versions, the oldest first."""
    found: list[StoredVersion] = []
    segments: list[tuple[int, int]] = []
    at = 0
    while at < state.data_at:
        magic, length = HEADER.unpack(os.pread(file.fileno(), HEADER.size, at))
        at += HEADER.size
        if magic == _SEGMENT_MAGIC:
            segments.append((at, length))
        elif (magic, length) == (_VERSION_MAGIC, _VERSION.size):
            size, mtime_ns, next_size = _VERSION.unpack(os.pread(file.fileno(), length, at))
            found.append(StoredVersion(size, mtime_ns, next_size, segments))
            segments = []
        else:
            raise Damaged(file.name)
        at += length
    return [*found, StoredVersion(state.size, state.original.stamp.mtime_ns)]


def read_version(file: BinaryIO, state: CopyState, index: int, scratch: Path) -> Iterator[bytes]:
    """Give the version at this place of `list_versions`. Nameless files are made in `scratch`."""
    steps = list_versions(file, state)[index:-1]
    if not steps:
        yield from content(file, state)
        return
    with tempfile.TemporaryFile(dir=scratch) as newer, tempfile.TemporaryFile(dir=scratch) as older:
        newer.writelines(content(file, state))
        for version in reversed(steps):
            newer.flush()
            older.seek(0)
            older.truncate()
            for at, length in version.segments:
                base = _dictionary(newer, older.tell(), version.next_size)
                with contextlib.suppress(zstd.ZstdError):
                    older.write(zstd.decompress(os.pread(file.fileno(), length, at), base))
            if older.tell() != version.size:
                raise Damaged(file.name)
            newer, older = older, newer
        newer.flush()
        yield from pieces(newer, 0, steps[0].size)


def _dictionary(file: BinaryIO, at: int, size: int) -> tuple[zstd.ZstdDict, int] | None:
    start, stop = max(at - _MARGIN_BYTES, 0), min(at + _SEGMENT_BYTES + _MARGIN_BYTES, size)
    if stop - start < 8:  # the least that Zstandard takes
        return None
    return zstd.ZstdDict(os.pread(file.fileno(), stop - start, start), is_raw=True).as_prefix


def _segments(data: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for piece in data:
        held += piece
        while len(held) >= _SEGMENT_BYTES:
            yield bytes(held[:_SEGMENT_BYTES])
            del held[:_SEGMENT_BYTES]
    if held:
        yield bytes(held)
