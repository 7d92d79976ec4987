"""The trees in which transcripts lie, and looking at what is in them. All of it may block."""

import os
import stat
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.packing import CopyOrigin, FileStamp, FoundFile

# Files are stamped by a coarse clock: two changes this close together may get the same time.
TICK_NS = 10**9


@dataclass(frozen=True, eq=False, slots=True)
class Source:
    agent: str
    origin: CopyOrigin
    roots: Sequence[Path]
    depth: int
    identify: Callable[[Path], Transcript | None]
    enters: Callable[[Path], bool] = lambda _: True
    # Settles whose transcript it is, where that takes the hub's own records.
    adopt: Callable[[FoundFile], Awaitable[FoundFile]] | None = None
    is_stub: Callable[[Path], bool] = lambda _: False


@dataclass(frozen=True, slots=True)
class SourceFolder:
    source: Source
    path: str
    # How far below its root it lies.
    level: int = 0

    def child(self, path: str) -> "SourceFolder | None":
        """Give a subfolder, if transcripts may lie in it."""
        if self.level < self.source.depth and self.source.enters(Path(path)):
            return SourceFolder(self.source, path, self.level + 1)
        return None


@dataclass(slots=True)
class Listing:
    files: dict[str, FileStamp] = field(default_factory=dict)
    folders: list[SourceFolder] = field(default_factory=list)
    # Each child's signature by its name, as the file watcher keeps them.
    signatures: dict[str, int] = field(default_factory=dict)
    # The folder's own modification time, and the latest of it and its files.
    mtime_ns: int | None = None
    newest_ns: int = 0
    # The folder had just changed, so a child that came after this may have left its time as it is.
    just_changed: bool = False
    fault: str | None = None


def list_folder(folder: SourceFolder) -> Listing:
    """List a folder; one that is not there is empty."""
    listing = Listing()
    try:
        listing.mtime_ns = listing.newest_ns = os.stat(folder.path).st_mtime_ns
        listing.just_changed = listing.mtime_ns > time.time_ns() - TICK_NS
        for name in os.listdir(folder.path):
            path = os.path.join(folder.path, name)
            if (status := status_of(path)) is None:
                continue
            listing.signatures[name] = _signature(status)
            if stat.S_ISREG(status.st_mode):
                listing.files[path] = FileStamp.of(status)
                listing.newest_ns = max(listing.newest_ns, status.st_mtime_ns)
            elif stat.S_ISDIR(status.st_mode) and (child := folder.child(path)):
                listing.folders.append(child)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except Exception as error:  # of the system, or of the adapter's `enters`
        listing.fault = f"it can't be listed: {error}"
    return listing


def identify_file(path: str, stamp: FileStamp, source: Source) -> FoundFile | Exception | None:
    """Ask the adapter whose transcript a file is. A failure is returned, and not raised."""
    try:
        if (named := source.identify(Path(path))) is None:
            return None
        transcript = Transcript(path, str(named.sdk_uuid), str(named.subagent))
        stub = not transcript.subagent and bool(source.is_stub(Path(path)))
    except Exception as error:
        return error
    return FoundFile(source.agent, transcript, source.origin, stamp, stub)


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (OSError, ValueError):
        return None


def _signature(status: os.stat_result) -> int:
    if stat.S_ISDIR(status.st_mode):
        return status.st_ino
    return hash((status.st_ino, status.st_size, status.st_mtime_ns))
