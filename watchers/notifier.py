"""The OS's file events for a fixed list of folders, gathered on a thread."""

import asyncio
import threading
from collections.abc import Callable

# `watchfiles.awatch` can't tell when its watch is in place, which reconciling needs to know.
from watchfiles._rust_notify import RustNotify

Changes = set[tuple[int, str]]


class Notifier:
    def __init__(
        self,
        folders: list[str],
        step_ms: Callable[[], int],
        on_changes: Callable[[Changes], None],
        on_failure: Callable[[Exception], None],
    ) -> None:
        """Start watching, or raise OSError or RuntimeError. The callbacks run on the event loop."""
        # Not recursive. `ignore_permission_denied` stays off, as it hides every other error too.
        self._notify = RustNotify(folders, False, False, 0, False, False)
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
                if not isinstance(changes, str):
                    # One batch at a time: a busy loop makes batches larger, not a queue longer.
                    self._delivered.clear()
                    self._loop.call_soon_threadsafe(self._deliver, changes)
                    while not self._delivered.wait(0.2) and not self._stop.is_set():
                        pass

    def _deliver(self, changes: Changes) -> None:
        self._delivered.set()
        self._on_changes(changes)
