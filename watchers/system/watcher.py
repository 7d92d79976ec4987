"""The one file watcher: an explicit list of folders, none of them recursive.

File events are only hints. They are lost on overflow, right after a `mkdir`, and when a watched
folder is replaced. So each folder is also compared with its last listing, by inode, size and
`mtime_ns`: when it is first watched, when its inode changes, and on a slow timer. Where the OS has
no watches left, that comparison alone does the work, on a faster timer.

On macOS, appends to a file that stays open give no event. So while someone waits for changes, the
files that changed lately are also compared there, on the faster timer.

A folder that does not exist is awaited by watching its nearest ancestor that does.
"""

import asyncio
import contextlib
import functools
import logging
import math
import os
import stat
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.watchers.system.file_events import FSEVENTS, Changes, FileEvents

FAST_STEP_MS, SLOW_STEP_MS = 8, 250
# Seconds between comparisons: of most folders, and of the `bulk` ones.
SWEEP_SECONDS = {False: 5.0, True: 60.0}
POLL_SECONDS = {False: 0.25, True: 1.0}
RETRY_NATIVE_SECONDS = 60.0
# Where appends give no event, this many files that changed within this time are compared.
_RECENT_FILES, _RECENT_SECONDS = 256, 86_400
_REBUILD_PAUSE = 0.02
_TICK_SECONDS = 2.5
_LISTING_LIMITS = Limits(seconds=10, threads_per_key=1, refuse_while_overdue=True)
_BATCH = 200
_NO_INODE = -1
_MODIFIED = 2  # watchfiles.Change.modified

Callback = Callable[[Path], object]
log = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class Watch:
    """One caller's interest in a folder's children, or in the one child `name`."""

    folder: str
    name: str | None
    callback: Callback
    bulk: bool
    _on_close: Callable[["Watch"], None]
    # A hash of each child's inode, size and mtime, as last reported to the callback.
    known: dict[str, int] = field(default_factory=dict)
    closed: bool = False

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._on_close(self)


class FileWatcher:
    def __init__(self, health: Health, *, native: bool = True) -> None:
        self._health, self._want_native = health, native
        self._listings = WorkQueue("listing folders", _LISTING_LIMITS, health, SystemClock())
        # By folder, then by the child's name; None stands for all children.
        self._watches: dict[str, dict[str | None, list[Watch]]] = {}
        self._fresh: dict[Watch, None] = {}
        # The files that changed last, oldest first. It stays empty where appends give events.
        self._recent: dict[tuple[Watch, str], None] = {}
        self._notifier: FileEvents | None = None
        self._retired: list[FileEvents] = []
        # For each wanted folder: the real path and the inode of it, or of its nearest ancestor.
        self._anchors: dict[str, tuple[str, int]] = {}
        # The wanted folders that exist, by their real path, which is the one that events name.
        self._by_real: dict[str, list[str]] = {}
        # The paths whose creation or removal changes the anchors.
        self._anchor_paths: set[str] = set()
        self._replan, self._restart = asyncio.Event(), False
        self._fast = False
        self._native_failed_at: float | None = None
        self._swept = {False: time.monotonic(), True: time.monotonic()}
        self._caught_up_at = 0.0
        # The machine slept, the daemon was frozen or the clock was stepped.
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
        """Gather events every few milliseconds, or rarely, which costs next to no CPU."""
        if fast and not self._fast:
            self._restart = True  # rather than wait out a slow step
            self._swept[False] = -math.inf
            self._replan.set()
        self._fast = fast

    def catch_up(self) -> None:
        """Make sure that an answer is current while events are gathered only rarely."""
        if (not self._fast or self.mode == "polling" or FSEVENTS) and (
            time.monotonic() - self._caught_up_at > 0.02
        ):
            for watch in self._all(bulk=False):
                self._compare(watch, _listing(watch))
            self._caught_up_at = time.monotonic()

    async def run(self) -> None:
        try:
            while True:
                polls = self.mode == "polling" or (FSEVENTS and self._fast)
                pause = POLL_SECONDS[False] if polls else _TICK_SECONDS
                before = time.time()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._replan.wait()
                resumed = not -1 < time.time() - before < pause + 2
                await self._tick(resumed)
        finally:
            for notifier in filter(None, (self._notifier, *self._retired)):
                notifier.stop()

    async def _tick(self, resumed: bool) -> None:
        now = time.monotonic()
        periods = SWEEP_SECONDS if self.mode == "native" else POLL_SECONDS
        due = [bulk for bulk, at in self._swept.items() if resumed or now - at >= periods[bulk]]
        failed_at = self._native_failed_at
        self._restart |= failed_at is not None and now - failed_at > RETRY_NATIVE_SECONDS
        replanned = self._replan.is_set()
        if replanned or due:
            self._replan.clear()
            self._plan()
        self._swept |= dict.fromkeys(due, now)
        watches, self._fresh = self._fresh, {}
        for bulk in due:
            watches |= dict.fromkeys(self._all(bulk=bulk))
        await self._reconcile(watches)
        self._compare_recent()
        if resumed:
            self.on_resume.notify()
        if replanned:
            await asyncio.sleep(_REBUILD_PAUSE)  # a burst of new folders makes one new watcher

    def _add(self, watch: Watch) -> Watch:
        self._watches.setdefault(watch.folder, {}).setdefault(watch.name, []).append(watch)
        if watch.bulk or watch.folder not in self._anchors:
            self._fresh[watch] = None
            self._replan.set()
        if not watch.bulk:
            self._compare(watch, _listing(watch))
        return watch

    def _remove(self, watch: Watch) -> None:
        by_name = self._watches[watch.folder]
        by_name[watch.name].remove(watch)
        if not by_name[watch.name]:
            del by_name[watch.name]
        if not by_name:
            del self._watches[watch.folder]  # the next sweep lets go of its OS watch

    def _all(self, *, bulk: bool) -> list[Watch]:
        return [w for folder in self._watches for w in self._of(folder) if w.bulk is bulk]

    def _of(self, folder: str) -> list[Watch]:
        return [watch for named in self._watches.get(folder, {}).values() for watch in named]

    def _plan(self) -> None:
        """Bring the OS's watches in line with the wanted folders as they are on disk now."""
        if not self._want_native:
            return
        anchors, anchor_paths = {}, set()
        self._by_real = {}
        for folder in self._watches:
            anchor, inode, below = _nearest(folder)
            known = self._anchors.get(folder)
            same = known and known[1] == inode and not self._restart
            real = known[0] if known and same else os.path.realpath(anchor)
            anchors[folder] = (real, inode)
            anchor_paths |= {real, os.path.join(real, below[0])} if below else {real}
            if not below:
                self._by_real.setdefault(real, []).append(folder)
            if known is None or known[1] != inode:
                self._fresh |= dict.fromkeys(self._of(folder))
        changed = set(anchors.values()) != set(self._anchors.values())
        self._anchors, self._anchor_paths = anchors, anchor_paths
        if self._restart or (changed and self._native_failed_at is None):
            self._start_notifier()

    def _start_notifier(self) -> None:
        former, self._restart = self._notifier, False
        self._notifier = None
        reals = {real for real, _ in self._anchors.values()}
        folders = [real for real in reals if _is_utf8(real) and os.access(real, os.R_OK)]
        try:
            self._notifier = FileEvents(folders, self._step, self._on_changes, self._on_failure)
        except (OSError, RuntimeError) as error:
            if not all(map(os.path.isdir, folders)):  # one was just removed, so plan again
                self._notifier, self._restart = former, True
                self._replan.set()
                return
            self._native_failed_at = time.monotonic()
            self._health.problem(
                "watcher",
                f"The OS gives no file events ({error}), so folders are polled. On Linux, raise "
                "fs.inotify.max_user_watches and fs.inotify.max_user_instances.",
            )
        else:
            if self._native_failed_at is not None:
                self._swept = dict.fromkeys(self._swept, -math.inf)
            self._native_failed_at = None
            self._health.problem("watcher", None)
            # A folder may have appeared below an ancestor before the ancestor was watched.
            if any(_nearest(folder)[1] != inode for folder, (_, inode) in self._anchors.items()):
                self._replan.set()
        self._retired = [notifier for notifier in self._retired if notifier.running]
        if former:
            former.retire()
            self._retired.append(former)

    def _step(self) -> int:
        return FAST_STEP_MS if self._fast else SLOW_STEP_MS

    def _on_failure(self, error: Exception) -> None:
        log.info("The file watcher starts again after: %s", error)
        self._swept = dict.fromkeys(self._swept, -math.inf)
        self._restart = True
        self._replan.set()

    def _on_changes(self, changes: Changes) -> None:
        for kind, path in changes:
            # A folder that is removed and made again may get the same inode, but is not watched.
            if kind != _MODIFIED and path in self._anchor_paths:
                for folder in [f for f, (real, _) in self._anchors.items() if real == path]:
                    self._anchors[folder] = (path, _NO_INODE)
                self._restart = True
                self._replan.set()
        for path in {path for _, path in changes}:
            real, _, name = path.rpartition("/")
            for folder in self._by_real.get(real or "/", ()):
                self._report_child(folder, name)

    def _report_child(self, folder: str, name: str, *, bulk: bool = True) -> None:
        by_name = self._watches.get(folder, {})
        watches = [*by_name.get(name, ()), *by_name.get(None, ())]
        signature = _signature(f"{folder}/{name}") if watches else None
        for watch in sorted(watches, key=lambda watch: watch.bulk):
            if (bulk or not watch.bulk) and (signature is not None or name in watch.known):
                self._report(watch, name, signature)

    async def _reconcile(self, watches: Iterable[Watch]) -> None:
        for number, watch in enumerate(sorted(watches, key=lambda watch: watch.bulk), 1):
            if watch.bulk and not watch.closed:
                what = f"Listing {watch.folder}"
                try:
                    listing = await self._listings.run(watch.folder, what, _listing, watch)
                except Unavailable:  # health names the folder, and the next sweep tries again
                    continue
                for count, name in enumerate(_differences(watch, listing), 1):
                    self._report(watch, name, _signature(os.path.join(watch.folder, name)))
                    if count % _BATCH == 0:
                        await asyncio.sleep(0)
            else:
                self._compare(watch, _listing(watch))
                if number % _BATCH == 0:
                    await asyncio.sleep(0)

    def _compare(self, watch: Watch, listing: dict[str, int]) -> None:
        for name in _differences(watch, listing):
            self._report(watch, name, listing.get(name))

    def _compare_recent(self) -> None:
        for watch, name in list(self._recent):
            if watch.closed:
                self._recent.pop((watch, name), None)
            elif (signature := _signature(f"{watch.folder}/{name}")) != watch.known.get(name):
                self._report(watch, name, signature)

    def _report(self, watch: Watch, name: str, signature: int | None) -> None:
        if FSEVENTS:
            self._recent.pop((watch, name), None)
            if signature is not None and _is_recent(f"{watch.folder}/{name}"):
                self._recent[watch, name] = None
                if len(self._recent) > _RECENT_FILES:
                    del self._recent[next(iter(self._recent))]
        _call(watch, name, signature)


def _differences(watch: Watch, listing: dict[str, int]) -> list[str]:
    if listing == watch.known:
        return []
    changed = [name for name, signature in listing.items() if watch.known.get(name) != signature]
    return [*changed, *(name for name in watch.known if name not in listing)]


def _call(watch: Watch, name: str, signature: int | None) -> None:
    if watch.closed:
        return
    if signature is None:
        watch.known.pop(name, None)
    else:
        watch.known[name] = signature
    try:
        watch.callback(_path(watch.folder, name))
    except Exception:
        log.exception("Reading %r failed", os.path.join(watch.folder, name))


@functools.lru_cache(maxsize=1024)
def _path(folder: str, name: str) -> Path:
    """Making a Path costs as much as reading a line, and the same files change again and again."""
    return Path(folder, name)


def _signature(path: str) -> int | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return status.st_ino
    return hash((status.st_ino, status.st_size, status.st_mtime_ns))


def _is_recent(path: str) -> bool:
    """Keep a first listing of old files from crowding out those that are being written."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(status.st_mode) and time.time() - status.st_mtime < _RECENT_SECONDS


def _listing(watch: Watch) -> dict[str, int]:
    try:
        names = [watch.name] if watch.name else sorted(os.listdir(watch.folder))
    except (OSError, ValueError):
        return {}
    signatures = ((name, _signature(f"{watch.folder}/{name}")) for name in names if _is_utf8(name))
    return {name: signature for name, signature in signatures if signature is not None}


def _nearest(folder: str) -> tuple[str, int, list[str]]:
    """Return the folder or its nearest existing ancestor, its inode, and the names below it."""
    below: list[str] = []
    while True:
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(folder)
            if stat.S_ISDIR(status.st_mode):
                return folder, status.st_ino, below
        folder, name = os.path.split(folder)
        below.insert(0, name)


def _is_utf8(name: str) -> bool:
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)
