"""File events on Linux. Adding a folder costs the same however many are watched already."""

import asyncio
import contextlib
import errno
import itertools
from collections.abc import Callable

from asyncinotify import Inotify, Mask, Watch

from agent_hub.watchers.system.event_source import CAME_OR_WENT, MODIFIED, Changes

_CONTENT = Mask.MODIFY | Mask.ATTRIB
_NAMES = Mask.CREATE | Mask.DELETE | Mask.MOVE | Mask.DELETE_SELF | Mask.MOVE_SELF
_MASK = _CONTENT | _NAMES | Mask.ONLYDIR
# The event loop gets a turn after this many events.
_BATCH = 1000


class InotifyEvents:
    def __init__(
        self,
        step_ms: Callable[[], int],
        on_changes: Callable[[Changes], None],
        on_loss: Callable[[], None],
    ) -> None:
        self._step_ms, self._on_changes, self._on_loss = step_ms, on_changes, on_loss
        self._inotify = Inotify(cache_size=100, sync_timeout=0)
        self._watches: dict[str, Watch] = {}
        # The kernel has one watch for each folder, even if several paths lead to that folder.
        self._paths: dict[Watch, set[str]] = {}
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._loop.add_reader(self._inotify.fd, self._gather)

    def update(self, added: set[str], removed: set[str]) -> None:
        for path in removed:
            self._remove(path)
        for path in added:
            try:
                watch = self._inotify.add_watch(path, _MASK)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.ENOMEM):
                    raise
                self._remove(path)  # it went just now, or may not be read
                continue
            if self._watches.get(path) is not watch:
                self._remove(path)
                self._watches[path] = watch
                self._paths.setdefault(watch, set()).add(path)

    def hurry(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._gather()

    def deliver_now(self) -> bool:
        changes: Changes = set()
        events, lost = list(itertools.islice(self._inotify, _BATCH)), False
        for event in events:
            lost |= Mask.Q_OVERFLOW in event.mask
            kind = MODIFIED if event.mask & _CONTENT else CAME_OR_WENT
            for folder in self._paths.get(event.watch, ()) if event.watch else ():
                changes.add((kind, f"{folder.rstrip('/')}/{event.name}" if event.name else folder))
        if lost:
            self._on_loss()
        self._on_changes(changes)
        if (full := len(events) == _BATCH) and not self._timer:
            self._gather()  # the library may hold events that no longer make the file readable
        return not lost and not full

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._loop.remove_reader(self._inotify.fd)
        self._inotify.close()

    def _gather(self) -> None:
        """Wait a moment, so that a file that is emptied and written again is read once, whole."""
        self._loop.remove_reader(self._inotify.fd)
        self._timer = self._loop.call_later(self._step_ms() / 1000, self._deliver)

    def _deliver(self) -> None:
        self._timer = None
        self._loop.add_reader(self._inotify.fd, self._gather)
        self.deliver_now()

    def _remove(self, path: str) -> None:
        if (watch := self._watches.pop(path, None)) is None:
            return
        self._paths[watch].remove(path)
        if not self._paths[watch]:
            del self._paths[watch]
            with contextlib.suppress(OSError):  # the kernel drops the watch of a deleted folder
                self._inotify.rm_watch(watch)
