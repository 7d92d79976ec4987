"""A clock that only moves when a test moves it."""

import asyncio
from dataclasses import dataclass
from typing import Any


@dataclass(eq=False)
class FakeTimer:
    due: float
    callback: Any
    pending: list

    def cancel(self):
        if self in self.pending:
            self.pending.remove(self)


class FakeClock:
    def __init__(self, start=1_800_000_000.0):
        self._start, self._elapsed, self._timers = start, 0.0, []

    def now(self):
        return self._start + self._elapsed

    def monotonic(self):
        return self._elapsed

    def call_later(self, seconds, callback):
        self._timers.append(FakeTimer(self._elapsed + max(seconds, 0), callback, self._timers))
        return self._timers[-1]

    async def sleep(self, seconds):
        woken = asyncio.Event()
        timer = self.call_later(seconds, woken.set)
        try:
            await woken.wait()
        finally:
            timer.cancel()

    async def advance(self, seconds=0.0):
        """Fire the timers that fall due, in order, and let the tasks that they wake run."""
        end = self._elapsed + seconds
        while True:
            for _ in range(20):
                await asyncio.sleep(0)
            timer = min(self._timers, key=lambda timer: timer.due, default=None)
            if timer is None or timer.due > end:
                break
            timer.cancel()
            self._elapsed = timer.due
            timer.callback()
        self._elapsed = end
