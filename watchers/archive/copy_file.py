"""The format of one copy: a Zstandard file, so that `zstd -d` gives its newest version.

    [earlier versions] data state [data state]...

A state is a skippable frame, and commits all before it. An append adds a data frame and a state, so
whatever follows the last whole state was torn by a kill or a full disk, and is ignored. Any other
change writes a new file and renames it. docs/reference/files.md describes each frame.
"""

import contextlib
import json
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agent_hub.daemon.history.packing import FileStamp
from agent_hub.watchers.formats.compressed import zstd

CHUNK = 1024 * 1024
SCRATCH_SUFFIX = ".part"
# The header of a skippable frame: its kind and its length.
HEADER = struct.Struct("<II")
_STATE_MAGIC = 0x184D2A50
_STATE_MARK = _STATE_MAGIC.to_bytes(4, "little")
_CHECKSUM_BYTES = 4
_MAX_STATE_BYTES = 64 * 1024
_OPTIONS: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}


class Damaged(OSError):
    def __init__(self, path: object) -> None:
        super().__init__(0, "this file of the archive is damaged", str(path))


class Original(Struct, frozen=True, omit_defaults=True):
    """What a copy was made from, as it was last seen."""

    # "rows" are the lines that an adapter exported from a database.
    kind: Literal["transcript", "side", "rows"]
    # Empty for rows, and for a snapshot of an earlier release.
    path: str
    stamp: FileStamp
    # The agent's folder that holds `path`.
    home: str = ""
    # It holds no message.
    stub: bool = False
    seen_at: float = 0.0
    # The agent's id of a chat whose files hold the start of this one.
    continues: str = ""


class CopyState(Struct, frozen=True, omit_defaults=True):
    original: Original
    # The newest version's length and CRC-32, and the CRC-32 of its two ends.
    size: int = 0
    crc: int = 0
    ends_crc: int = 0
    # The original has since been cut short, so the copy holds more.
    longer: bool = False
    # Bytes were appended without comparing all that came before them.
    unchecked: bool = False
    # Offsets in the copy: of the first data frame, of its end, and of this state.
    data_at: int = 0
    appends_at: int = 0
    at: int = 0


def last_state(file: BinaryIO) -> tuple[CopyState, int] | None:
    """Give the last whole state and the offset of its end, or None if there is none."""
    end, window = os.fstat(file.fileno()).st_size, 2048
    while end > 0:
        start = max(end - window, 0)
        data = os.pread(file.fileno(), end - start + len(_STATE_MARK) - 1, start)
        place = len(data)
        while (place := data.rfind(_STATE_MARK, 0, place)) >= 0:
            if found := _state_at(file, start + place):
                return found
        end, window = start, CHUNK
    return None


def _state_at(file: BinaryIO, at: int) -> tuple[CopyState, int] | None:
    length = int.from_bytes(os.pread(file.fileno(), 4, at + 4), "little")
    if not _CHECKSUM_BYTES < length <= _MAX_STATE_BYTES:
        return None
    body = os.pread(file.fileno(), length, at + HEADER.size)
    text = body[:-_CHECKSUM_BYTES]
    if len(body) < length or body[len(text) :] != _checksum(text):
        return None
    try:
        state = msgspec.convert(json.loads(text), CopyState)
    except ValueError:
        return None
    # Data that does not compress is stored as it is, and may itself hold a state.
    return (state, at + HEADER.size + length) if state.at == at else None


def content(file: BinaryIO, state: CopyState) -> Iterator[bytes]:
    """Give the newest version in pieces. Raises Damaged after all that can be read."""
    file.seek(state.data_at)
    left, crc = state.size, 0
    with contextlib.suppress(zstd.ZstdError, EOFError), zstd.ZstdFile(file) as frames:
        while left and (piece := frames.read1(min(left, CHUNK))):
            left, crc = left - len(piece), zlib.crc32(piece, crc)
            yield piece
    if left or crc != state.crc:
        raise Damaged(file.name)


def pieces(file: BinaryIO, start: int, stop: int) -> Iterator[bytes]:
    """Give a part of any file. It ends early if the file does."""
    while start < stop and (piece := os.pread(file.fileno(), min(stop - start, CHUNK), start)):
        start += len(piece)
        yield piece


def add_data(file: BinaryIO, state: CopyState, data: Iterable[bytes]) -> CopyState:
    """Write one data frame, and give the state that counts it."""
    compressor, size, crc = zstd.ZstdCompressor(options=_OPTIONS), state.size, state.crc
    rest = iter(data)
    following = next(rest, None)
    while (piece := following) is not None:
        following = next(rest, None)
        size, crc = size + len(piece), zlib.crc32(piece, crc)
        # A frame that comes in one piece needs only as much memory as that piece.
        last = following is None
        file.write(
            compressor.compress(piece, compressor.FLUSH_FRAME if last else compressor.CONTINUE)
        )
    return replace(state, size=size, crc=crc)


def add_whole(file: BinaryIO, state: CopyState, data: Iterable[bytes]) -> CopyState:
    """Write a whole version as the first data frame."""
    state = add_data(file, replace(state, size=0, crc=0, data_at=file.tell()), data)
    return replace(state, appends_at=file.tell())


def commit(file: BinaryIO, state: CopyState) -> None:
    """Write a state. The copy takes the original's time, from which its age is counted."""
    fields = msgspec.to_builtins(replace(state, at=file.tell()))
    text = json.dumps(fields, separators=(",", ":")).encode()  # a path need not be UTF-8
    file.write(HEADER.pack(_STATE_MAGIC, len(text) + _CHECKSUM_BYTES) + text + _checksum(text))
    file.flush()
    os.utime(file.fileno(), ns=(state.original.stamp.mtime_ns,) * 2)


@contextlib.contextmanager
def appending(path: Path, end: int) -> Iterator[BinaryIO]:
    """Open a copy at the end of its last state. If the block fails, the copy ends there again."""
    try:
        with path.open("r+b") as file:
            file.truncate(end)
            file.seek(end)
            yield file
    except BaseException:
        with contextlib.suppress(OSError):
            os.truncate(path, end)
        raise


@contextlib.contextmanager
def replacing(path: Path, *, sync: bool) -> Iterator[BinaryIO]:
    """Open a private file that takes the place of `path` if the block succeeds."""
    scratch = path.with_suffix(SCRATCH_SUFFIX)
    try:
        with open(scratch, "wb", opener=private) as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        os.replace(scratch, path)
    except BaseException:
        scratch.unlink(missing_ok=True)
        raise


def private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def make_private_folder(folder: Path) -> None:
    """Unlike `Path.mkdir`, this also makes the missing parents private."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def _checksum(text: bytes) -> bytes:
    return zlib.crc32(text).to_bytes(_CHECKSUM_BYTES, "little")
