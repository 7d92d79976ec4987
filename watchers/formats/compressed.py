"""Files of JSON lines that an agent has compressed with Zstandard. Such a file never grows."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, cast

from agent_hub.watchers.formats.jsonl import MAX_LINE_BYTES, Tail, open_regular

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["SUFFIX", "is_compressed", "open_content", "read_lines", "zstd"]

SUFFIX = ".zst"


def is_compressed(path: Path | str) -> bool:
    return os.fspath(path).endswith(SUFFIX)


@contextlib.contextmanager
def open_content(path: Path | str) -> Iterator[BinaryIO]:
    """Open a file for its content, decompressed if its name says so. Damage raises OSError."""
    with open_regular(path) as file:
        if not is_compressed(path):
            yield file
            return
        try:
            with zstd.ZstdFile(file) as content:
                yield cast(BinaryIO, content)
        except (zstd.ZstdError, EOFError) as error:
            raise OSError(0, "its compressed data is damaged or cut short", str(path)) from error


def read_lines(
    tail: Tail, path: Path | str, on_reset: Callable[[], object], *, budget: int | None
) -> Iterator[tuple[int, bytes]]:
    """Do what `Tail.read` does, for a compressed file. Offsets count decompressed bytes."""
    status = os.stat(path)
    if tail.offset and (tail.inode, tail.fingerprint) != (status.st_ino, status.st_size):
        tail.offset, tail.skipping, tail.skipped = 0, False, 0
        on_reset()
    tail.inode, tail.fingerprint = status.st_ino, status.st_size
    stop = sys.maxsize if budget is None else tail.offset + budget
    with open_content(path) as file:
        file.seek(tail.offset)
        while tail.offset < stop and (line := file.readline(MAX_LINE_BYTES + 1)):
            start, whole = tail.offset, line.endswith(b"\n")
            tail.offset += len(line)
            if tail.skipping or len(line) - whole > MAX_LINE_BYTES:
                tail.skipped += not tail.skipping
                tail.skipping = not whole
            elif not line.isspace():
                yield start, line
