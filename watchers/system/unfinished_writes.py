"""Telling from file events whether a write is over, so that its file can be read at once.

A file that is emptied and written again, or moved away and made anew, says something false in
between. So a change counts as unfinished, unless one of these shows that it is over:

- The writer has closed the file, and the file is not empty.
- A file that stays open has grown since it was last seen, as a log does.
- A scratch file that was made just now has been renamed, as in an atomic write.
"""

import os
import time

# How many of the files that changed last are remembered.
_REMEMBERED = 512
_SCRATCH_SECONDS = 0.02


class UnfinishedWrites:
    def __init__(self) -> None:
        # Paths that went, or that came and are still open.
        self._unfinished: set[str] = set()
        # Each path that was written, and whether it has been closed since.
        self._written: dict[str, bool] = {}
        self._sizes: dict[str, int] = {}
        # The file that was made last, and until when it may turn out to be a scratch file.
        self._newest, self._scratch_until = "", 0.0

    def created(self, path: str) -> None:
        self._unfinished.add(path)
        self._newest, self._scratch_until = path, time.monotonic() + _SCRATCH_SECONDS

    def written(self, path: str) -> None:
        self._written[path] = False

    def closed(self, path: str) -> None:
        if path in self._written or path in self._unfinished:
            self._unfinished.discard(path)
            self._written[path] = True

    def went(self, path: str) -> None:
        self._written.pop(path, None)
        self._sizes.pop(path, None)
        if path == self._newest and time.monotonic() < self._scratch_until:
            self._unfinished.discard(path)
        else:
            self._unfinished.add(path)

    def moved_here(self, path: str) -> None:
        self._unfinished.discard(path)

    def any(self) -> bool:
        return bool(self._unfinished) or not all(map(self._is_over, self._written))

    def clear(self) -> None:
        """The changes have been handed on."""
        for path, closed in self._written.items():
            self._sizes.pop(path, None)
            if not closed:
                self._sizes[path] = _size(path)
            if len(self._sizes) > _REMEMBERED:
                del self._sizes[next(iter(self._sizes))]
        self._unfinished.clear()
        self._written.clear()

    def _is_over(self, path: str) -> bool:
        size = _size(path)
        return size > 0 if self._written[path] else 0 < self._sizes.get(path, 0) < size


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0
