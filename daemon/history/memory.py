"""Giving memory back to the system after a backlog or a large page."""

import asyncio
import contextlib

_QUIET_SECONDS = 0.5


class Release:
    """glibc keeps what was freed amid its heaps until it is asked. Other systems need no asking."""

    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None

    def soon(self) -> None:
        """Ask once the work has paused."""
        if self._timer:
            self._timer.cancel()
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(_QUIET_SECONDS, loop.run_in_executor, None, trim)


def trim() -> None:
    import ctypes

    with contextlib.suppress(AttributeError, OSError):
        ctypes.CDLL(None).malloc_trim(0)
