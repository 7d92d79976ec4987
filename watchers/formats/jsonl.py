"""Following a file of JSON lines by offset, at a cost that depends only on what was appended."""

import json
import os
import stat
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from agent_hub.daemon.core.text import scrub

Json = dict[str, Any]

MAX_LINE_BYTES = 64 * 1024 * 1024
_CHUNK = 256 * 1024
_BUFFER = 64 * 1024  # a larger one would be mapped anew at each open
_FINGERPRINT_BYTES = 256
_BOM = b"\xef\xbb\xbf"


class LongLineAhead(Exception):
    """`Tail.read` has stopped at the start of a line that its caller wants to read in pieces."""


def decode(line: bytes) -> Json | None:
    """Return the object that a line holds, or None if it holds none."""
    try:
        try:
            value = msgspec.json.decode(line)
        except ValueError:
            # msgspec refuses a BOM, a lone surrogate and bad UTF-8, all of which agents write.
            value = scrub(json.loads(line.removeprefix(_BOM).decode(errors="replace")))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def open_regular(path: Path | str, buffer: int = _BUFFER) -> BinaryIO:
    """Open a file for reading. Anything else raises OSError, where a FIFO would block for ever."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "not a regular file", str(path))
    return open(descriptor, "rb", buffering=buffer)


@dataclass(slots=True)
class Tail:
    """A position in a file. Its fields are plain values, so it can be stored and resumed."""

    # Everything before this has been given out.
    offset: int = 0
    inode: int = 0
    # A checksum of the bytes before `offset`, to notice a rewrite that kept the inode and grew.
    fingerprint: int = 0
    # `offset` lies inside a line that is being passed over.
    skipping: bool = False
    # How many lines were passed over for their length.
    skipped: int = 0

    @classmethod
    def near_end(cls, path: Path, window: int) -> "Tail":
        """Start at the first whole line among the file's last `window` bytes."""
        with open_regular(path) as file:
            status = os.fstat(file.fileno())
            offset = max(status.st_size - window - 1, 0)
            return cls(offset, status.st_ino, _fingerprint(file, offset), skipping=offset > 0)

    def read(
        self,
        path: Path | str,
        on_reset: Callable[[], object] = lambda: None,
        *,
        budget: int | None = None,
        max_line: int = MAX_LINE_BYTES,
        stop_at_long: bool = False,
    ) -> Iterator[tuple[int, bytes]]:
        """Yield the offset and the bytes of each new whole line that is not blank.

        `on_reset` is called first if the file was truncated or replaced; it is then read from its
        start. With a `budget`, reading stops at the first line end past that many bytes. Raises
        OSError if the file is gone, and with `stop_at_long` LongLineAhead at a line over 256 KiB.
        """
        with open_regular(path) as file:
            status = os.fstat(file.fileno())
            if self.offset and (
                status.st_ino != self.inode
                or status.st_size < self.offset
                or _fingerprint(file, self.offset) != self.fingerprint
            ):
                self.offset, self.skipping, self.skipped = 0, False, 0
                on_reset()
            self.inode = status.st_ino
            stop = status.st_size if budget is None else min(status.st_size, self.offset + budget)
            file.seek(self.offset)
            try:
                yield from self._lines(file, stop, max_line, stop_at_long)
            finally:
                self.fingerprint = _fingerprint(file, self.offset)

    def move_to(self, file: BinaryIO, offset: int) -> None:
        """Go on from a later line's start."""
        self.offset, self.fingerprint = offset, _fingerprint(file, offset)

    def read_append(self, descriptor: int, status: os.stat_result) -> list[bytes] | None:
        """Give the lines of a small, plain append in two system calls; else None, for `read`."""
        added = status.st_size - self.offset
        if self.skipping or status.st_ino != self.inode or not 0 <= added <= _BUFFER:
            return None
        known = min(self.offset, _FINGERPRINT_BYTES)
        head = os.pread(descriptor, _FINGERPRINT_BYTES, 0)
        data = os.pread(descriptor, known + added, self.offset - known)
        if zlib.crc32(head[:known] + data[:known]) != self.fingerprint:
            return None
        end = max(data.rfind(b"\n") + 1, known)
        self.offset += end - known
        size = min(self.offset, _FINGERPRINT_BYTES)
        self.fingerprint = zlib.crc32(head[:size] + data[end - size : end])
        return [line for line in data[known:end].split(b"\n") if line and not line.isspace()]

    def _lines(
        self, file: BinaryIO, stop: int, max_line: int, stop_at_long: bool = False
    ) -> Iterator[tuple[int, bytes]]:
        while self.offset < stop:
            start = self.offset
            line = file.readline(_CHUNK)
            length = len(line)
            if line[-1:] == b"\n" and length <= max_line and not self.skipping:  # the usual line
                self.offset = start + length
                if not line.isspace():
                    yield start, line
                continue
            if stop_at_long and length == _CHUNK and not self.skipping:
                raise LongLineAhead
            while line and not line.endswith(b"\n"):  # measure a long line before holding it
                line = file.readline(_CHUNK)
                length += len(line)
            whole = line.endswith(b"\n")
            if self.skipping or length - whole > max_line:
                self.skipped += not self.skipping
                self.offset, self.skipping = start + length, not whole
            elif whole:
                if length != len(line):
                    file.seek(start)
                    line = file.read(length)
                self.offset = start + length
                if not line.isspace():
                    yield start, line
            if not whole:
                return


def lines_after(
    file: BinaryIO, start: int, stop: int, max_line: int = MAX_LINE_BYTES
) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and the bytes of each line between two line starts, as `Tail` would."""
    file.seek(start)
    return Tail(start)._lines(file, stop, max_line)


def lines_before(
    file: BinaryIO, start: int, stop: int, max_line: int = MAX_LINE_BYTES
) -> Iterator[tuple[int, bytes]]:
    """Yield what `lines_after` yields, last line first. The file's position is not used."""
    line_end = position = stop
    while position > start:
        base = max(position - _CHUNK, start)
        chunk = os.pread(file.fileno(), position - base, base)
        while line_end > start:
            found = chunk.rfind(b"\n", 0, line_end - 1 - base)
            if found < 0 and base > start:
                break
            line_start = base + found + 1
            length = line_end - line_start
            if length - 1 <= max_line:
                if line_end <= position:
                    line = chunk[found + 1 : line_end - base]
                else:
                    line = os.pread(file.fileno(), length, line_start)
                if line and not line.isspace():
                    yield line_start, line
            line_end = line_start
        position = base


def find_before(
    file: BinaryIO, word: str, start: int, stop: int, wanted: Callable[[Json], bool]
) -> tuple[int, int, Json] | None:
    """Give the start, end and record of the last wanted line. Only those with `word` are parsed."""
    needle = word.encode(errors="replace")
    for offset, line in lines_before(file, start, stop):
        if needle in line and (record := decode(line)) and wanted(record):
            return offset, offset + len(line), record
    return None


def _fingerprint(file: BinaryIO, offset: int) -> int:
    size = min(offset, _FINGERPRINT_BYTES)
    head = os.pread(file.fileno(), size, 0)
    return zlib.crc32(head + os.pread(file.fileno(), size, offset - size))
