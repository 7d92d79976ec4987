"""The word index's files, as far as they can be checked without loading tantivy."""

import contextlib
import os
import shutil
import struct
import zlib
from pathlib import Path

from msgspec import DecodeError, Struct, json

_SEGMENT_FILES = ("idx", "pos", "term", "store", "fast", "fieldnorm")
# A file ends in a JSON footer, the footer's length and a fixed number.
_TAIL = struct.Struct("<II")
_MAX_FOOTER_BYTES = 50_000
_CHUNK_BYTES = 256 * 1024


class _Deletes(Struct):
    opstamp: int


class _Segment(Struct):
    segment_id: str
    deletes: _Deletes | None = None


class _Meta(Struct):
    opstamp: int = 0
    segments: list[_Segment] = []

    def files(self) -> list[str]:
        names = []
        for segment in self.segments:
            deletes = [f"{segment.deletes.opstamp}.del"] if segment.deletes else []
            stem = segment.segment_id.replace("-", "")
            names += [f"{stem}.{end}" for end in (*_SEGMENT_FILES, *deletes)]
        return names


class _Footer(Struct):
    crc: int


def last_commit(folder: Path) -> int:
    """Give the number of the last commit: 0 if there is none, and -1 if it can't be told."""
    return _meta(folder).opstamp


def damage(folder: Path) -> str | None:
    """Compare every file with its checksum, which tantivy itself never does when it reads."""
    for name in _meta(folder).files():
        # A merge may delete a file meanwhile.
        if not _is_whole(folder / name) and name in _meta(folder).files():
            return f"{name} is missing or damaged"
    return None


def delete(folder: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        if folder.is_dir():
            shutil.rmtree(folder)
        else:
            folder.unlink()


def _meta(folder: Path) -> _Meta:
    try:
        return json.decode((folder / "meta.json").read_bytes(), type=_Meta)
    except FileNotFoundError:
        return _Meta()
    except (OSError, DecodeError, UnicodeDecodeError):
        return _Meta(opstamp=-1)


def _is_whole(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            end = file.seek(-_TAIL.size, os.SEEK_END)
            length = min(_TAIL.unpack(file.read())[0], _MAX_FOOTER_BYTES)
            left = file.seek(end - length)
            footer, crc = json.decode(file.read(length), type=_Footer), 0
            file.seek(0)
            while chunk := file.read(min(left, _CHUNK_BYTES)):
                crc, left = zlib.crc32(chunk, crc), left - len(chunk)
            return crc == footer.crc
    except (OSError, DecodeError, UnicodeDecodeError):
        return False
