"""File events on Linux. Adding a folder costs the same however many are watched already.

A finished write is handed on at once. Events are gathered for a step while a write is unfinished,
while they come without pause, and while nobody waits for them.
"""

import asyncio
import contextlib
import errno
import itertools
import math
from collections.abc import Callable

from asyncinotify import Inotify, Mask, Watch

from agent_hub.watchers.system.event_source import CAME_OR_WENT, FAST_STEP_MS, MODIFIED, Changes
from agent_hub.watchers.system.unfinished_writes import UnfinishedWrites

_CONTENT = int(Mask.MODIFY | Mask.ATTRIB)
_NAMES = Mask.CREATE | Mask.DELETE | Mask.MOVE | Mask.DELETE_SELF | Mask.MOVE_SELF
_MASK = _NAMES | Mask.MODIFY | Mask.ATTRIB | Mask.CLOSE_WRITE | Mask.ONLYDIR
# The event loop gets a turn after this many events.
_BATCH = 1000
# An agent's one step may write several files.
_BURST = 6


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
        self._changes: Changes = set()
        self._unfinished = UnfinishedWrites()
        # While it gathers, the descriptor is off the loop, and events wait in the kernel.
        self._gathers, self._busy_until = False, -math.inf
        self._loop.add_reader(self._inotify.fd, self._readable)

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

    def pace(self) -> None:
        if self._timer and self._step_ms() == FAST_STEP_MS:
            self._timer.cancel()
            self._deliver_in(FAST_STEP_MS / 1000)

    def deliver_now(self) -> bool:
        complete = self._read()
        changes, self._changes = self._changes, set()
        self._unfinished.clear()
        self._on_changes(changes)
        if not complete and not self._timer:
            self._deliver_in(0)  # the library may hold events that the descriptor no longer shows
        return complete

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._loop.remove_reader(self._inotify.fd)
        self._inotify.close()

    def _readable(self) -> None:
        step = self._step_ms() / 1000
        if self._step_ms() != FAST_STEP_MS or self._loop.time() < self._busy_until:
            self._loop.remove_reader(self._inotify.fd)
            self._gathers = True
        elif self._read() and not self._unfinished.any():
            if self._changes:
                self._deliver()
            return
        elif self._timer:  # this is a second event of a write that is still not over
            self._count_wake_up()
        if not self._timer:
            self._deliver_in(step)

    def _deliver_in(self, seconds: float) -> None:
        self._timer = self._loop.call_later(seconds, self._deliver)

    def _deliver(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._gathers:
            self._gathers = False
            self._loop.add_reader(self._inotify.fd, self._readable)
        self._count_wake_up()
        self.deliver_now()

    def _count_wake_up(self) -> None:
        """Allow a few wake-ups in a row, and then one for each step."""
        now, step = self._loop.time(), FAST_STEP_MS / 1000
        self._busy_until = min(max(self._busy_until, now - _BURST * step), now) + step

    def _read(self) -> bool:
        """Take in the kernel's events, and tell whether that is sure to be all of them."""
        events, lost = list(itertools.islice(self._inotify, _BATCH)), False
        for event in events:
            mask, watch, name = int(event.mask), event.watch, event.name
            lost |= mask == Mask.Q_OVERFLOW
            for folder in self._paths.get(watch, ()) if watch else ():
                self._note(mask, f"{folder.rstrip('/')}/{name}" if name else folder)
        if lost:
            self._on_loss()
        return not lost and len(events) < _BATCH

    def _note(self, mask: int, path: str) -> None:
        if mask == Mask.CLOSE_WRITE:
            # This is no change by itself: SQLite opens its files for writing even to read them.
            self._unfinished.closed(path)
            return
        self._changes.add((MODIFIED if mask & _CONTENT else CAME_OR_WENT, path))
        if mask == Mask.MODIFY:
            self._unfinished.written(path)
        elif mask == Mask.CREATE:
            self._unfinished.created(path)
        elif mask == Mask.MOVED_TO:
            self._unfinished.moved_here(path)
        elif not mask & _CONTENT:
            self._unfinished.went(path)

    def _remove(self, path: str) -> None:
        if (watch := self._watches.pop(path, None)) is None:
            return
        self._paths[watch].remove(path)
        if not self._paths[watch]:
            del self._paths[watch]
            with contextlib.suppress(OSError):  # the kernel drops the watch of a deleted folder
                self._inotify.rm_watch(watch)
