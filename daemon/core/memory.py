"""Keeping the daemon small after a backlog or a large page."""

import asyncio
import contextlib
import ctypes

_QUIET_SECONDS = 0.5
_M_ARENA_MAX = -8  # from malloc.h


class MemoryTrimmer:
    """Has glibc return freed memory to the OS, which other C libraries do by themselves."""

    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None

    def soon(self) -> None:
        """Trim once the work has paused."""
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, self._trim_in_thread)

    def _trim_in_thread(self) -> None:
        with contextlib.suppress(RuntimeError):  # the daemon is stopping, and its threads have gone
            asyncio.get_running_loop().run_in_executor(None, trim)


def trim() -> None:
    with contextlib.suppress(AttributeError, OSError):
        ctypes.CDLL(None).malloc_trim(0)


def use_one_heap() -> None:
    """Call this before any thread starts.

    glibc gives each thread its own heap, and `trim` releases the free end of only the main one.
    The others keep 20 MiB after a backlog. Python's threads take turns anyway, so they lose little.
    """
    with contextlib.suppress(AttributeError, OSError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
