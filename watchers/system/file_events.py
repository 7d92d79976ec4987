"""File events from watchfiles, for systems without inotify. They are gathered on a thread."""

import asyncio
import contextlib
import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Generator
from functools import partial

import watchfiles

from agent_hub.watchers.system.event_source import FSEVENTS, Changes
from agent_hub.watchers.system.files import is_utf8

MAX_TREES = 32
# A watcher answers after this long even if nothing has changed.
_ANSWER_MS = 200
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
    """watchfiles takes a fixed list of folders and a fixed step, so a change replaces its watcher.

    A watcher is known to be in place only at its first answer. Until then the one before it goes
    on, and afterwards `on_watched` gets the added folders, whose first changes gave no event.
    """

    def __init__(
        self,
        step_ms: Callable[[], int],
        on_changes: Callable[[Changes], None],
        on_loss: Callable[[], None],
        on_watched: Callable[[set[str]], None],
        on_refusal: Callable[[Exception], None],
    ) -> None:
        self._step_ms, self._on_changes, self._on_loss = step_ms, on_changes, on_loss
        self._on_watched, self._on_refusal = on_watched, on_refusal
        self._folders: set[str] = set()
        # The folders that were added after the last watcher was started.
        self._added: set[str] = set()
        # The last is the newest. Those before it still hand on what they had gathered.
        self._threads: list[FileEvents] = []
        self._starting = self._outdated = False

    def update(self, added: set[str], removed: set[str]) -> None:
        self._folders = (self._folders - removed) | added
        self._added |= added
        self._outdated = self._starting
        if not self._starting:
            self._start()

    def pace(self) -> None:
        self.update(set(), set())

    def deliver_now(self) -> bool:
        return False

    def close(self) -> None:
        while self._threads:
            self._threads.pop().stop()

    def _start(self) -> None:
        folders = [f for f in self._folders if is_utf8(f) and os.access(f, os.R_OK)]
        added, self._added, self._starting = self._added, set(), True

        def started() -> None:
            self._starting = False
            for former in self._threads[:-1]:
                former.retire()
            self._on_watched(added)
            if self._outdated:
                self.update(set(), set())

        def failed(error: Exception) -> None:
            refused = self._starting and isinstance(error, OSError)
            if refused and all(map(os.path.exists, folders)):  # else one was deleted just now
                self._on_refusal(error)
            else:
                log.info("The file watcher starts again after: %s", error)
                self._on_loss()

        successor = FileEvents(folders, self._step_ms(), self._on_changes, started, failed)
        self._threads = [*(thread for thread in self._threads if thread.running), successor]


class FileEvents:
    def __init__(
        self,
        folders: list[str],
        step_ms: int,
        on_changes: Callable[[Changes], None],
        on_start: Callable[[], None],
        on_failure: Callable[[Exception], None],
    ) -> None:
        """Start watching. The callbacks run on the event loop."""
        self._folders, self._step_ms = frozenset(folders), step_ms
        self._loop = asyncio.get_running_loop()
        self._on_changes, self._on_start, self._on_failure = on_changes, on_start, on_failure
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
        try:
            with contextlib.closing(self._batches()) as batches:
                last = False
                for number, batch in enumerate(batches):
                    if number == 0:
                        self._call(self._on_start)
                    if changes := self._wanted(batch):
                        self._call(partial(self._on_changes, changes))
                    if last:
                        return
                    last = self._retired
        except Exception as error:  # such as a file name that is not UTF-8
            self._call(partial(self._on_failure, error))

    def _batches(self) -> Generator[set[tuple[watchfiles.Change, str]], None, None]:
        recursive = FSEVENTS and len(self._folders) > MAX_TREES
        return watchfiles.watch(
            *(covering_trees(list(self._folders)) if recursive else self._folders),
            watch_filter=None,
            debounce=0,  # this ends the wait one step after the first event
            step=self._step_ms,
            stop_event=self._stop,
            rust_timeout=_ANSWER_MS,
            yield_on_timeout=True,
            debug=False,
            force_polling=False,
            recursive=recursive,
            ignore_permission_denied=False,  # it would hide every other error too
        )

    def _wanted(self, batch: set[tuple[watchfiles.Change, str]]) -> Changes:
        """Keep what concerns the folders and their children, and drop the rest of a tree."""
        return {
            (kind, path)
            for kind, path in batch
            if path in self._folders or (path.rpartition("/")[0] or "/") in self._folders
        }

    def _call(self, callback: Callable[[], None]) -> None:
        """Wait for the loop to take it, so a busy loop makes batches larger, not a queue longer."""

        def call() -> None:
            self._delivered.set()
            if not self._stop.is_set():
                callback()

        self._delivered.clear()
        self._loop.call_soon_threadsafe(call)
        while not self._stop.is_set() and not self._delivered.wait(0.2):
            pass
