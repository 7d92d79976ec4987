"""Writes copies out as plain files, since adapters read only those. All of it blocks.

The files keep their whole original paths below a scratch folder, so an adapter finds a side file or
an earlier file of the chat where it expects one.
"""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.packing import FoundFile, Key
from agent_hub.watchers.archive.copy_file import (
    Damaged,
    last_state,
    make_private_folder,
    private,
)
from agent_hub.watchers.archive.store import ArchiveStore, Copy
from agent_hub.watchers.archive.versions import StoredVersion, list_versions, read_version
from agent_hub.watchers.formats.compressed import is_compressed, zstd

# Adapters read side files only for names and titles. A larger one is a tool's output.
_MAX_SIDE_BYTES = 64 * 1024


@dataclass(frozen=True, slots=True)
class CopyVersion:
    copy: Copy
    # Its place among the copy's versions.
    index: int = -1

    def read(self, scratch: Path) -> Iterator[bytes]:
        with self.copy.path.open("rb") as file:
            # The file may have been replaced since it was listed, which moves its frames.
            if (last := last_state(file)) is None:
                raise Damaged(self.copy.path)
            yield from read_version(file, last[0], self.index, scratch)


def versions_of(store: ArchiveStore, key: Key) -> list[tuple[CopyVersion, StoredVersion]]:
    """List all that the archive holds of a transcript, the oldest first."""
    found = []
    with store.lock(key[:2]):
        for copy in store.copies(key):
            with copy.path.open("rb") as file:
                stored = list_versions(file, copy.state)
            found += [(CopyVersion(copy, n), each) for n, each in enumerate(stored) if each.size]
    return found


@dataclass(frozen=True, slots=True)
class UnpackedFile:
    transcript: Transcript
    copy: Copy
    # Only the start of it could be read.
    damaged: bool


def unpack(store: ArchiveStore, wanted: list[CopyVersion], folder: Path) -> list[UnpackedFile]:
    """Write transcripts of one session, with what lay beside them. Hold the session's lock."""
    beside = store.side_copies(wanted[0].copy.key[:2])
    beside = [copy for copy in beside if copy.state.size <= _MAX_SIDE_BYTES]
    for one in wanted:
        beside += (copy for copy in store.copies(one.copy.key) if copy.path != one.copy.path)
    for copy in beside:
        _write(CopyVersion(copy), folder)
    unpacked = []
    for one in wanted:
        path, whole = _write(one, folder)
        unpacked.append(UnpackedFile(Transcript(str(path), *one.copy.key[1:]), one.copy, not whole))
    return unpacked


def unpack_ancestors(store: ArchiveStore, key: Key, folder: Path) -> None:
    """Write the transcripts of the chats that this one continues."""
    for session in store.ancestors(key):
        with store.lock(session):
            for copy in store.copies((*session, "")):
                path, _ = _write(CopyVersion(copy), folder)
                store.unpacked_elsewhere.setdefault(session, set()).add(path)


def write_as_original(file: IO[bytes], path: str, version: CopyVersion, scratch: Path) -> None:
    """Write the file that will be at `path`, compressed if its name says so."""
    if version.copy.state.original.kind == "transcript" and is_compressed(path):
        with zstd.ZstdFile(file, "w") as packed:
            packed.writelines(version.read(scratch))
    else:
        file.writelines(version.read(scratch))


def _write(version: CopyVersion, folder: Path) -> tuple[Path, bool]:
    copy = version.copy
    was = copy.state.original.path or f"{copy.key[2] or copy.key[1]}.jsonl"
    path = folder / os.path.normpath(os.sep + was).lstrip(os.sep)
    make_private_folder(path.parent)
    whole = False
    with open(path, "wb", opener=private) as file, contextlib.suppress(Damaged):
        write_as_original(file, was, version, folder)
        whole = True
    os.utime(path, ns=(copy.state.original.stamp.mtime_ns,) * 2)
    return path, whole


def holds_all_of(store: ArchiveStore, file: FoundFile) -> bool:
    """Tell whether a copy starts with this whole file, and make sure that copy is on the disk."""
    for copy in store.copies(file.key):
        with open(file.transcript.path, "rb") as plain, contextlib.suppress(Damaged):
            data = CopyVersion(copy).read(copy.path.parent)
            agrees = all(piece.startswith(plain.read(len(piece))) for piece in data)
            if agrees and not plain.read(1):
                for path in (copy.path, *copy.path.parents[:4]):
                    _sync(path)
                return True
    return False


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
