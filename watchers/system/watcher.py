"""The one file watcher: an explicit list of folders, none of them recursive.

File events are only hints. They are lost on overflow, right after a `mkdir`, and when a watched
folder is replaced. So each folder is also compared with its last listing, by inode, size and
`mtime_ns`: when it is first watched, when its inode changes, and when its turn comes in a sweep.
Where the OS has no watches left, comparing all of them does the work alone, on a fast timer.

On macOS, appends to a file that stays open give no event. So while someone waits for changes, the
files that changed lately are also compared there, on that timer.

A folder that does not exist is awaited by watching its nearest ancestor that does.
"""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.watchers.system.anchors import Anchors
from agent_hub.watchers.system.event_source import (
    FAST_STEP_MS,
    FSEVENTS,
    INOTIFY,
    MODIFIED,
    SLOW_STEP_MS,
    Changes,
    EventSource,
)
from agent_hub.watchers.system.files import is_utf8
from agent_hub.watchers.system.sweeps import POLL_SECONDS, Sweeps
from agent_hub.watchers.system.watch import (
    Callback,
    Watch,
    call_back,
    differences,
    is_recent,
    list_children,
    signature_of,
)

__all__ = ["Callback", "FileWatcher", "Watch"]

RETRY_NATIVE_SECONDS = 60.0
# Where appends give no event, this many of the files that changed lately are compared.
_RECENT_FILES = 256
_REBUILD_PAUSE = 0.02
_LISTING_LIMITS = Limits(seconds=10, threads_per_key=1, refuse_while_overdue=True)
_BATCH = 200


class FileWatcher:
    def __init__(self, health: Health, *, native: bool = True) -> None:
        self._health, self._want_native = health, native
        self._listings = WorkQueue("listing folders", _LISTING_LIMITS, health, SystemClock())
        # By folder, then by the child's name; None stands for all children.
        self._watches: dict[str, dict[str | None, list[Watch]]] = {}
        self._fresh: dict[Watch, None] = {}
        # The files that changed last, oldest first. It stays empty where appends give events.
        self._recent: dict[tuple[Watch, str], None] = {}
        self._sweeps = Sweeps()
        self._anchors = Anchors()
        self._source: EventSource | None = None
        # Events may have been lost, so the next round starts the source again and compares all.
        self._lost = False
        self._wake = asyncio.Event()
        self._fast = False
        self._native_failed_at: float | None = None
        self._caught_up_at = 0.0
        self._clock_offset = time.time() - time.monotonic()
        # A watched file has changed.
        self.on_change: Listeners[[]] = Listeners()
        # The machine slept or the clock was stepped.
        self.on_resume: Listeners[[]] = Listeners()

    @property
    def mode(self) -> str:
        return "native" if self._want_native and self._native_failed_at is None else "polling"

    def folders(self) -> list[str]:
        return sorted(self._watches)

    def watch(self, folder: Path | str, callback: Callback, *, bulk: bool = False) -> Watch:
        """Call back with the path of each child that appears, changes or goes.

        The children that are there now are called back before this returns. Subfolders are
        children too, but what is in them is not. A callback may come twice for one change.
        With `bulk`, for folders of thousands of files, listings are made on a thread and the first
        one comes a moment later.
        """
        return self._add(Watch(os.path.abspath(folder), None, callback, bulk, self._remove))

    def watch_file(self, path: Path | str, callback: Callback) -> Watch:
        """Do the same for one file or folder, which need not exist yet."""
        folder, name = os.path.split(os.path.abspath(path))
        return self._add(Watch(folder, name, callback, False, self._remove))

    def reread(self, path: str) -> None:
        """Call back for a watched path now, without waiting for its event."""
        self._report_child(*os.path.split(path), bulk=False)

    def hurry(self, fast: bool) -> None:
        """Hand on events at once, or gather them for long, which costs next to no CPU."""
        changes, self._fast = fast != self._fast, fast
        if changes and self._source:
            self._source.pace()
            self._wake.set()

    def sweep(self) -> None:
        """Compare the folders whose turn it is."""
        self._sweeps.ask()
        self._wake.set()

    def catch_up(self) -> None:
        """Make sure that an answer is current, without waiting for events to be gathered."""
        if self._source and self._source.deliver_now() and not self._lost:
            self._plan()
            for watch in [watch for watch in self._fresh if not watch.bulk]:
                del self._fresh[watch]
                self._compare(watch, list_children(watch))
        elif (INOTIFY or FSEVENTS or not self._fast or self.mode == "polling") and (
            time.monotonic() - self._caught_up_at > 0.02
        ):
            for watch in self._sweeps.small_watches():
                self._compare(watch, list_children(watch))
            self._caught_up_at = time.monotonic()

    async def run(self) -> None:
        try:
            while True:
                polls = self.mode == "polling" or (FSEVENTS and self._fast)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS[False] if polls else None):
                        await self._wake.wait()
                await self._tick()
        finally:
            self._close_source()

    async def _tick(self) -> None:
        failed_at, rebuilds = self._native_failed_at, bool(self._anchors.outdated)
        self._wake.clear()
        # The monotonic clock stands still while the machine sleeps, and is never stepped.
        before, self._clock_offset = self._clock_offset, time.time() - time.monotonic()
        resumed = abs(self._clock_offset - before) > 1
        retries = failed_at is not None and time.monotonic() - failed_at > RETRY_NATIVE_SECONDS
        restarts, self._lost = self._lost or retries, False
        if restarts:
            self._close_source()
            self._native_failed_at = None
        due = self._sweeps.due(everything=resumed or restarts, polls=self.mode == "polling")
        if self.mode == "native":
            self._anchors.check({watch.folder for watch in due})
        self._plan()
        watches, self._fresh = self._fresh | dict.fromkeys(due), {}
        await self._reconcile(watches)
        self._compare_recent()
        if resumed:
            self.on_resume.notify()
        if rebuilds:
            await asyncio.sleep(_REBUILD_PAUSE)  # a burst of new folders is taken in one go

    def _add(self, watch: Watch) -> Watch:
        self._watches.setdefault(watch.folder, {}).setdefault(watch.name, []).append(watch)
        self._sweeps.add(watch)
        if watch.folder not in self._anchors:
            self._anchors.outdated.add(watch.folder)
            self._wake.set()
        if watch.bulk:
            self._fresh[watch] = None
            self._wake.set()
        else:
            self._compare(watch, list_children(watch))
        return watch

    def _remove(self, watch: Watch) -> None:
        self._sweeps.discard(watch)
        by_name = self._watches[watch.folder]
        by_name[watch.name].remove(watch)
        if not by_name[watch.name]:
            del by_name[watch.name]
        if not by_name:
            del self._watches[watch.folder]
            self._anchors.outdated.add(watch.folder)  # the next round lets go of its OS watch

    def _plan(self) -> None:
        """Bring the OS's watches in line with the wanted folders as they are on disk now."""
        changes = self._anchors.update(self._watches)
        self._compare_soon(changes.moved)
        if self.mode == "polling":
            return
        try:
            if self._source is None:
                self._source = self._open_source()
                self._source.update(self._anchors.real_paths(), set())
                self._health.problem("watcher", None)
            elif changes.added or changes.removed:
                self._source.update(changes.added, changes.removed)
        except OSError as error:
            self._on_refusal(error)
        # A folder may have appeared below an ancestor before the ancestor was watched.
        self._anchors.check(changes.moved)
        if self._anchors.outdated:
            self._wake.set()

    def _open_source(self) -> EventSource:
        """Import only this system's library: the other costs memory, or is not installed."""
        if INOTIFY:
            from agent_hub.watchers.system.inotify_events import InotifyEvents

            return InotifyEvents(self._step, self._on_changes, self._on_loss)
        from agent_hub.watchers.system.file_events import PortableEvents

        return PortableEvents(
            self._step, self._on_changes, self._on_loss, self._on_watched, self._on_refusal
        )

    def _close_source(self) -> None:
        if self._source:
            self._source.close()
            self._source = None

    def _step(self) -> int:
        return FAST_STEP_MS if self._fast else SLOW_STEP_MS

    def _on_loss(self) -> None:
        self._lost = True
        self._wake.set()

    def _on_watched(self, real_paths: set[str]) -> None:
        """Look for what changed in these folders before their watches were in place."""
        folders = [folder for real in real_paths for folder in self._anchors.anchored_at(real)]
        self._anchors.check(folders)
        self._compare_soon(folders)
        self._wake.set()

    def _compare_soon(self, folders: list[str]) -> None:
        for folder in folders:
            for named in self._watches.get(folder, {}).values():
                self._fresh |= dict.fromkeys(named)

    def _on_refusal(self, error: Exception) -> None:
        self._close_source()
        self._native_failed_at = time.monotonic()
        self._wake.set()
        self._health.problem(
            "watcher",
            f"The OS gives no file events ({error}), so folders are polled. On Linux, raise "
            "fs.inotify.max_user_watches and fs.inotify.max_user_instances.",
        )

    def _on_changes(self, changes: Changes) -> None:
        for kind, path in changes:
            if kind != MODIFIED:
                self._anchors.came_or_went(path)
        if self._anchors.outdated:
            self._wake.set()
        for path in {path for _, path in changes}:
            real, _, name = path.rpartition("/")
            for folder in self._anchors.folders_at(real or "/") if is_utf8(name) else ():
                self._report_child(folder, name)

    def _report_child(self, folder: str, name: str, *, bulk: bool = True) -> None:
        by_name = self._watches.get(folder, {})
        watches = [*by_name.get(name, ()), *by_name.get(None, ())]
        signature = signature_of(f"{folder}/{name}") if watches else None
        for watch in sorted(watches, key=lambda watch: watch.bulk):
            if (bulk or not watch.bulk) and (signature is not None or name in watch.known):
                self._report(watch, name, signature)

    async def _reconcile(self, watches: Iterable[Watch]) -> None:
        for number, watch in enumerate(sorted(watches, key=lambda watch: watch.bulk), 1):
            if watch.bulk and not watch.closed:
                what = f"Listing {watch.folder}"
                try:
                    listing = await self._listings.run(watch.folder, what, list_children, watch)
                except Unavailable:  # health names the folder, and the next sweep tries again
                    continue
                for count, name in enumerate(differences(watch, listing), 1):
                    self._report(watch, name, signature_of(os.path.join(watch.folder, name)))
                    if count % _BATCH == 0:
                        await asyncio.sleep(0)
            else:
                self._compare(watch, list_children(watch))
                if number % _BATCH == 0:
                    await asyncio.sleep(0)

    def _compare(self, watch: Watch, listing: dict[str, int]) -> None:
        for name in differences(watch, listing):
            self._report(watch, name, listing.get(name))

    def _compare_recent(self) -> None:
        for watch, name in list(self._recent):
            if watch.closed:
                self._recent.pop((watch, name), None)
            elif (signature := signature_of(f"{watch.folder}/{name}")) != watch.known.get(name):
                self._report(watch, name, signature)

    def _report(self, watch: Watch, name: str, signature: int | None) -> None:
        if FSEVENTS:
            self._recent.pop((watch, name), None)
            if signature is not None and is_recent(f"{watch.folder}/{name}"):
                self._recent[watch, name] = None
                if len(self._recent) > _RECENT_FILES:
                    del self._recent[next(iter(self._recent))]
        call_back(watch, name, signature)
        self.on_change.notify()
