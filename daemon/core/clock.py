"""Time, as the core reads it and waits for it. Tests pass a clock that they move by hand."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Protocol


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock(Protocol):
    def now(self) -> float:
        """Give the time in epoch seconds. It can jump, so durations use `monotonic`."""

    def monotonic(self) -> float: ...

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer: ...

    async def sleep(self, seconds: float) -> None: ...


class SystemClock:
    def now(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        return asyncio.get_running_loop().call_later(seconds, callback)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


@contextlib.asynccontextmanager
async def deadline(clock: Clock, seconds: float | None) -> AsyncIterator[None]:
    """Like `asyncio.timeout`, but by the given clock. None means no deadline."""
    async with asyncio.timeout(None) as scope:
        timer = None if seconds is None else clock.call_later(seconds, lambda: scope.reschedule(0))
        try:
            yield
        finally:
            if timer:
                timer.cancel()


async def wait_for_event(clock: Clock, event: asyncio.Event, seconds: float | None) -> bool:
    """Wait until the event is set or the time is over, and tell whether it is set."""
    with contextlib.suppress(TimeoutError):
        async with deadline(clock, seconds):
            await event.wait()
    return event.is_set()


async def wait_until(
    clock: Clock, condition: Callable[[], Awaitable[bool]], seconds: float, *, pause: float
) -> bool:
    """Ask again and again about something that no event announces. Tell whether it came in time."""
    end = clock.monotonic() + seconds
    while clock.monotonic() < end:
        if await condition():
            return True
        await clock.sleep(pause)
    return False
