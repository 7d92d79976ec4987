"""Which folders the OS has to watch, so that the wanted ones are seen even before they exist.

A wanted folder's *anchor* is the folder itself, or else its nearest ancestor that exists.
"""

import contextlib
import os
import stat
from collections.abc import Collection, Container
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class _Anchor:
    # Events name this path, which has no links in it.
    real: str
    inode: int
    # The child of the anchor that is missing on the way to the wanted folder.
    awaited: str | None

    def deciding_paths(self) -> tuple[str, ...]:
        """List the paths whose creation or removal makes another folder the anchor."""
        return (self.real, os.path.join(self.real, self.awaited)) if self.awaited else (self.real,)


@dataclass(slots=True)
class AnchorChanges:
    # The wanted folders that have another anchor now, and so may have other content.
    moved: list[str] = field(default_factory=list)
    added: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)


class Anchors:
    """All the work here is in proportion to what changed, not to the number of folders."""

    def __init__(self) -> None:
        self._anchors: dict[str, _Anchor] = {}
        # The wanted folders by their anchor's real path, and by their deciding paths.
        self._by_real: dict[str, set[str]] = {}
        self._by_deciding_path: dict[str, set[str]] = {}
        # The folders that the next `update` has to anchor again, or to let go.
        self.outdated: set[str] = set()

    def __contains__(self, folder: str) -> bool:
        return folder in self._anchors

    def real_paths(self) -> set[str]:
        return set(self._by_real)

    def anchored_at(self, real: str) -> list[str]:
        return list(self._by_real.get(real, ()))

    def folders_at(self, real: str) -> list[str]:
        """List the wanted folders that exist and have this real path."""
        return [f for f in self._by_real.get(real, ()) if self._anchors[f].awaited is None]

    def came_or_went(self, path: str) -> None:
        # A folder that is removed and made again may get the same inode, but is not watched.
        self.outdated.update(self._by_deciding_path.get(path, ()))

    def check(self, folders: Collection[str]) -> None:
        """Find those that are no longer on the disk as they were, without an event."""
        for folder in folders:
            anchor = self._anchors.get(folder)
            if anchor and (anchor.inode, anchor.awaited) != _nearest(folder)[1:]:
                self.outdated.add(folder)

    def update(self, wanted: Container[str]) -> AnchorChanges:
        changes = AnchorChanges()
        outdated, self.outdated = self.outdated, set()
        for folder in outdated:
            if former := self._anchors.pop(folder, None):
                changes.removed.add(former.real)
                _unlink(self._by_real, former.real, folder)
                for path in former.deciding_paths():
                    _unlink(self._by_deciding_path, path, folder)
            if folder in wanted:
                path, inode, awaited = _nearest(folder)
                anchor = self._anchors[folder] = _Anchor(os.path.realpath(path), inode, awaited)
                changes.moved.append(folder)
                changes.added.add(anchor.real)
                self._by_real.setdefault(anchor.real, set()).add(folder)
                for path in anchor.deciding_paths():
                    self._by_deciding_path.setdefault(path, set()).add(folder)
        changes.removed = {real for real in changes.removed if real not in self._by_real}
        return changes


def _unlink(index: dict[str, set[str]], path: str, folder: str) -> None:
    index[path].remove(folder)
    if not index[path]:
        del index[path]


def _nearest(folder: str) -> tuple[str, int, str | None]:
    """Return the folder or its nearest existing ancestor, its inode, and the name below it."""
    name = None
    while True:
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(folder)
            if stat.S_ISDIR(status.st_mode):
                return folder, status.st_ino, name
        folder, name = os.path.split(folder)
