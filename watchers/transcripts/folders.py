"""The folders that the finder knows, and which of them are watched.

There is a folder for each project or day, and one for each session with subagents, so there can be
thousands. Only the most recent are watched. The others take turns to be listed.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.rotation import Rotation
from agent_hub.watchers.system.watcher import FileWatcher, Watch
from agent_hub.watchers.transcripts.sources import Listing, SourceFolder, list_folder, status_of

# How many quiet folders stay watched: of those with chats, and of those with only subagents' files.
MAX_CHAT_FOLDERS, MAX_MINOR_FOLDERS = 64, 400
# A folder that changed within this time stays watched beyond those limits.
_BUSY_SECONDS = 10
# How many files one round lists. A folder counts as several.
_ROUND_FILES, _FOLDER_COST = 400, 10


@dataclass(eq=False, slots=True)
class KnownFolder:
    folder: SourceFolder
    minor: bool = False
    watch: Watch | None = None
    # When it or a file in it last changed, or a session of it was resumed.
    used_ns: int = 0
    # Its modification time when it was last listed, or None if it was not there.
    mtime_ns: int | None = None
    just_changed: bool = False
    # While it is not watched: how many children it had, and a hash of their signatures.
    children: int = 0
    digest: int = 0

    def may_have_other_children(self) -> bool:
        status = status_of(self.folder.path)
        return self.just_changed or (status.st_mtime_ns if status else None) != self.mtime_ns

    def has_changed(self) -> bool:
        """List a folder that is not watched."""
        return _digest(list_folder(self.folder).signatures) != self.digest


class KnownFolders:
    def __init__(
        self, watcher: FileWatcher, clock: Clock, touch: Callable[[SourceFolder, Path], None]
    ) -> None:
        """`touch` is told of each child of a watched folder that changes."""
        self._watcher, self._clock, self._touch = watcher, clock, touch
        self.by_path: dict[str, KnownFolder] = {}
        self._watched: set[KnownFolder] = set()
        self.unwatched = Rotation[KnownFolder](_ROUND_FILES, lambda f: _FOLDER_COST + f.children)

    def is_unwatched(self, path: str) -> bool:
        return path in self.by_path and self.by_path[path].watch is None

    def note(self, listed: list[tuple[SourceFolder, Listing, bool]], *, whole: bool) -> None:
        """Take folders, each with its listing and whether it has a chat's file, and watch them.

        Of a `whole` survey, only the most recent are watched.
        """
        room = {False: MAX_CHAT_FOLDERS, True: MAX_MINOR_FOLDERS}
        for folder, listing, has_chat in sorted(listed, key=lambda each: -each[1].newest_ns):
            known = self.by_path.setdefault(folder.path, KnownFolder(folder))
            known.minor = not has_chat and folder.level > 1
            known.mtime_ns, known.just_changed = listing.mtime_ns, listing.just_changed
            known.used_ns = max(known.used_ns, listing.newest_ns) if whole else self._now_ns()
            room[known.minor] -= folder.level > 0
            if known.watch:
                continue
            if whole and folder.level > 0 and room[known.minor] < 0:
                self._leave_unwatched(known, listing.signatures)
            else:
                self._watch(known, listing.signatures)

    def retain(self, paths: set[str]) -> None:
        for path in self.by_path.keys() - paths:
            known = self.by_path.pop(path)
            self.unwatched.discard(known)
            self._watched.discard(known)
            if known.watch:
                known.watch.close()

    def trim(self) -> None:
        """Stop watching the quiet folders that are beyond the limits."""
        quiet = self._now_ns() - _BUSY_SECONDS * 10**9
        for minor, limit in ((False, MAX_CHAT_FOLDERS), (True, MAX_MINOR_FOLDERS)):
            alike = (f for f in self._watched if f.minor is minor and f.folder.level > 0)
            for known in sorted(alike, key=lambda known: -known.used_ns)[limit:]:
                if known.watch and known.used_ns < quiet:
                    known.watch.close()
                    self._leave_unwatched(known, known.watch.known)

    def _watch(self, known: KnownFolder, signatures: dict[str, int]) -> None:
        known.watch = self._watcher.watch(
            known.folder.path, partial(self._changed, known), bulk=True
        )
        known.watch.known = signatures  # so that it tells only what has changed since
        self._watched.add(known)
        self.unwatched.discard(known)

    def _leave_unwatched(self, known: KnownFolder, signatures: Mapping[str, int]) -> None:
        known.watch, known.children, known.digest = None, len(signatures), _digest(signatures)
        self._watched.discard(known)
        self.unwatched.add(known)

    def _changed(self, known: KnownFolder, child: Path) -> None:
        known.used_ns = self._now_ns()
        self._touch(known.folder, child)

    def _now_ns(self) -> int:
        return int(self._clock.now() * 1e9)


def _digest(signatures: Mapping[str, int]) -> int:
    return hash(frozenset(signatures.items()))
