"""Brings one copy up to date with its original, and never loses a byte that the copy holds."""

import contextlib
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from agent_hub.watchers.archive import copy_file
from agent_hub.watchers.archive.copy_file import CopyState, Damaged, Original, content, pieces
from agent_hub.watchers.archive.versions import add_version

# A larger file that has only grown is compared at both ends, and as a whole once it is quiet.
_COMPARED_WHOLE_BYTES, _END_BYTES = 1024 * 1024, 4096
# Small frames compress badly. All are made one when they pass both this size and this share of the
# first, so that the work stays in proportion to what was appended. A quiet file is held to less.
_BUSY_SLACK, _QUIET_SLACK = (16 * 1024, 1 / 4), (1024, 1 / 32)
# A file that is shorter than its copy and this new may be half way through being written again.
_WRITING_SECONDS = 1.0


class StillWritten(Exception):
    """The original must be looked at again in a moment."""


def update_copy(path: Path, source: BinaryIO, original: Original, *, quiet: bool = False) -> None:
    """Copy `source`, which is a real file. With `quiet`, all of it is compared."""
    size = os.fstat(source.fileno()).st_size
    with contextlib.ExitStack() as stack:
        try:
            copy = stack.enter_context(path.open("rb"))
        except FileNotFoundError:
            return _create(path, source, size, original)
        if (last := copy_file.last_state(copy)) is None:
            _set_aside(path, copy)
            return _create(path, source, size, original)
        state, end = last
        if size < state.size:
            if 0 <= original.seen_at - original.stamp.mtime_ns / 1e9 < _WRITING_SECONDS:
                raise StillWritten
            if _starts_with(copy, state, source, size):
                return _keep_longer(path, end, state, original)
        if original.stub and not state.original.stub:
            return _keep_longer(path, end, state, original)
        whole = quiet or not _has_only_grown(state, original)
        if size < state.size or not _continues(source, state, whole=whole):
            return _rewrite(path, copy, state, source, original)
        new = replace(state, original=original, longer=False, unchecked=not whole)
        least, share = _QUIET_SLACK if quiet else _BUSY_SLACK
        if state.at - state.appends_at > max(least, (state.appends_at - state.data_at) * share):
            return _compact(path, copy, new, source, size)
        with copy_file.appending(path, end) as file:
            _commit(file, copy_file.add_data(file, new, pieces(source, state.size, size)), source)


@contextlib.contextmanager
def spooled(data: Iterable[bytes], folder: Path) -> Iterator[BinaryIO]:
    """Give data as a real file. It has no name, so not even a kill leaves it behind."""
    with tempfile.TemporaryFile(dir=folder) as file:
        file.writelines(data)
        file.flush()
        yield file


def _create(path: Path, source: BinaryIO, size: int, original: Original) -> None:
    # The original is still there, so a copy that a power cut loses is just made again.
    with copy_file.replacing(path, sync=False) as file:
        state = copy_file.add_whole(file, CopyState(original), pieces(source, 0, size))
        _commit(file, state, source)


def _set_aside(path: Path, copy: BinaryIO) -> None:
    """Keep a damaged copy under another name, as `zstd -d` may still give some of it."""
    if (status := os.fstat(copy.fileno())).st_size:
        path.replace(path.with_suffix(f".{status.st_ino}.damaged"))


def _keep_longer(path: Path, end: int, state: CopyState, original: Original) -> None:
    seen = replace(original, stub=state.original.stub)
    with copy_file.appending(path, end) as file:
        copy_file.commit(file, replace(state, original=seen, longer=True, unchecked=False))


def _rewrite(
    path: Path, copy: BinaryIO, state: CopyState, source: BinaryIO, original: Original
) -> None:
    # The old version is stored against the new one, which therefore must not change meanwhile.
    data = pieces(source, 0, os.fstat(source.fileno()).st_size)
    with spooled(data, path.parent) as new, copy_file.replacing(path, sync=True) as file:
        file.writelines(pieces(copy, 0, state.data_at))
        add_version(file, readable(content(copy, state)), state.original.stamp.mtime_ns, new)
        size = os.fstat(new.fileno()).st_size
        _commit(file, copy_file.add_whole(file, CopyState(original), pieces(new, 0, size)), new)


def _compact(path: Path, copy: BinaryIO, state: CopyState, source: BinaryIO, size: int) -> None:
    def data() -> Iterator[bytes]:
        done = 0
        for piece in readable(content(copy, state)):
            done += len(piece)
            yield piece
        yield from pieces(source, done, size)

    with copy_file.replacing(path, sync=True) as file:
        file.writelines(pieces(copy, 0, state.data_at))
        _commit(file, copy_file.add_whole(file, state, data()), source)


def readable(data: Iterable[bytes]) -> Iterator[bytes]:
    """Give what can be read of a copy, up to any damage."""
    with contextlib.suppress(Damaged):
        yield from data


def _commit(file: BinaryIO, state: CopyState, source: BinaryIO) -> None:
    copy_file.commit(file, replace(state, ends_crc=_ends_crc(source, state.size)))


def _has_only_grown(state: CopyState, now: Original) -> bool:
    """Tell whether a large file looks as it does after an append."""
    before = state.original.stamp
    same_file = now.kind != "rows" and now.stamp.inode == before.inode and not state.longer
    return same_file and now.stamp.size > before.size and state.size > _COMPARED_WHOLE_BYTES


def _continues(source: BinaryIO, state: CopyState, *, whole: bool) -> bool:
    if not whole:
        return _ends_crc(source, state.size) == state.ends_crc
    crc = 0
    for piece in pieces(source, 0, state.size):
        crc = zlib.crc32(piece, crc)
    return crc == state.crc


def _starts_with(copy: BinaryIO, state: CopyState, source: BinaryIO, size: int) -> bool:
    at = 0
    for piece in readable(content(copy, state)):
        if at >= size:
            break
        if not piece.startswith(os.pread(source.fileno(), min(len(piece), size - at), at)):
            return False
        at += len(piece)
    return at >= size


def _ends_crc(source: BinaryIO, size: int) -> int:
    length = min(size, _END_BYTES)
    head, tail = (os.pread(source.fileno(), length, at) for at in (0, size - length))
    return zlib.crc32(head + tail)
