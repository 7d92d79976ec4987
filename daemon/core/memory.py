"""Keeping the daemon small after a backlog or a large page."""

import asyncio
import contextlib
import ctypes

_QUIET_SECONDS = 0.5
_M_ARENA_MAX = -8


class MemoryTrimmer:
    """glibc keeps what was freed amid its heaps until it is asked. Other systems need no asking."""

    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None

    def soon(self) -> None:
        """Ask once the work has paused."""
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, self._ask)

    def _ask(self) -> None:
        with contextlib.suppress(RuntimeError):  # the daemon is stopping, and its threads have gone
            asyncio.get_running_loop().run_in_executor(None, trim)


def share_one_heap() -> None:
    """Have new threads use the main heap. glibc would give each its own, and never empty it."""
    with contextlib.suppress(AttributeError, OSError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    with contextlib.suppress(AttributeError, OSError):
        ctypes.CDLL(None).malloc_trim(0)
