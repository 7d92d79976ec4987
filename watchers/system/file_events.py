"""File events from watchfiles, for systems without inotify. They are gathered on a thread."""

import asyncio
import contextlib
import logging
import os
import threading
from collections import Counter
from collections.abc import Callable

# `watchfiles.awatch` can't tell when its watch is in place, which reconciling needs to know.
from watchfiles._rust_notify import RustNotify

from agent_hub.watchers.system.event_source import FSEVENTS, Changes
from agent_hub.watchers.system.files import is_utf8

MAX_TREES = 32
log = logging.getLogger(__name__)


def covering_trees(folders: list[str]) -> list[str]:
    """Return few folders whose trees hold all of these. Parents replace the deepest ones."""
    trees = {tuple(folder.rstrip("/").split("/")) for folder in folders}
    while True:
        trees = {tree for tree in trees if not any(tree[:n] in trees for n in range(len(tree)))}
        if len(trees) <= MAX_TREES:
            return sorted("/".join(tree) or "/" for tree in trees)
        depth = max(map(len, trees)) - 1
        # Only a parent that several share saves anything, so a lone folder stays as it is.
        while not (shared := _shared_parents(trees, depth)):
            depth -= 1
        trees |= shared


def _shared_parents(trees: set[tuple[str, ...]], depth: int) -> set[tuple[str, ...]]:
    parents = Counter(tree[:depth] for tree in trees if len(tree) > depth)
    return {parent for parent, count in parents.items() if count > 1}


class PortableEvents:
    """watchfiles takes a fixed list of folders, so each change of the list replaces its watcher."""

    def __init__(
        self,
        step_ms: Callable[[], int],
        on_changes: Callable[[Changes], None],
        on_loss: Callable[[], None],
    ) -> None:
        self._step_ms, self._on_changes, self._on_loss = step_ms, on_changes, on_loss
        self._folders: set[str] = set()
        # The last is the current one. Those before it still hand on what they had gathered.
        self._threads: list[FileEvents] = []

    def update(self, added: set[str], removed: set[str]) -> None:
        self._folders = (self._folders - removed) | added
        while True:
            folders = [f for f in self._folders if is_utf8(f) and os.access(f, os.R_OK)]
            try:
                successor = FileEvents(folders, self._step_ms, self._on_changes, self._failed)
                break
            except (OSError, RuntimeError):
                # The error is expected if a folder was deleted just now.
                if all(map(os.path.exists, folders)):
                    raise
        for thread in self._threads:
            thread.retire()
        self._threads = [*(thread for thread in self._threads if thread.running), successor]

    def hurry(self) -> None:
        # If there is no room for a successor, the current thread speeds up after its step.
        with contextlib.suppress(OSError, RuntimeError):
            self.update(set(), set())

    def deliver_now(self) -> bool:
        return False

    def close(self) -> None:
        for thread in self._threads:
            thread.stop()

    def _failed(self, error: Exception) -> None:
        log.info("The file watcher starts again after: %s", error)
        self._on_loss()


class FileEvents:
    def __init__(
        self,
        folders: list[str],
        step_ms: Callable[[], int],
        on_changes: Callable[[Changes], None],
        on_failure: Callable[[Exception], None],
    ) -> None:
        """Start watching, or raise OSError or RuntimeError. The callbacks run on the event loop."""
        self._folders, recursive = frozenset(folders), FSEVENTS and len(folders) > MAX_TREES
        roots = covering_trees(folders) if recursive else folders
        # `ignore_permission_denied` stays off, as it hides every other error too.
        self._notify = RustNotify(roots, False, False, 0, recursive, False)
        self._loop = asyncio.get_running_loop()
        self._step_ms, self._on_changes, self._on_failure = step_ms, on_changes, on_failure
        self._retired = False
        self._stop = threading.Event()
        self._delivered = threading.Event()
        self._thread = threading.Thread(target=self._run, name="file events", daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def retire(self) -> None:
        """Hand on the events that have come, then stop. Call it once a successor watches."""
        self._retired = True

    def stop(self) -> None:
        self._stop.set()
        self._delivered.set()
        self._thread.join()

    def _run(self) -> None:
        with self._notify:
            last = False
            while not last:
                last, step = self._retired, self._step_ms()
                try:
                    # A debounce of 0 ends the wait one step after the first event.
                    changes = self._notify.watch(0, step, 1 if last else step * 10, self._stop)
                except Exception as error:  # such as a file name that is not UTF-8
                    self._loop.call_soon_threadsafe(self._on_failure, error)
                    return
                if self._stop.is_set():
                    return
                if not isinstance(changes, str) and (changes := self._wanted(changes)):
                    # One batch at a time: a busy loop makes batches larger, not a queue longer.
                    self._delivered.clear()
                    self._loop.call_soon_threadsafe(self._deliver, changes)
                    while not self._delivered.wait(0.2) and not self._stop.is_set():
                        pass

    def _wanted(self, changes: Changes) -> Changes:
        """Keep what concerns the folders and their children, and drop the rest of a tree."""
        return {
            (kind, path)
            for kind, path in changes
            if path in self._folders or (path.rpartition("/")[0] or "/") in self._folders
        }

    def _deliver(self, changes: Changes) -> None:
        self._delivered.set()
        self._on_changes(changes)
