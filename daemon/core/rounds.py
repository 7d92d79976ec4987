"""The one timer of the checks that no event prompts, such as comparing folders with the disk.

They share a wake-up, and they come more rarely while nothing happens, so an idle daemon sleeps.
"""

import asyncio

from agent_hub.daemon.core.clock import Clock, wait_for_event
from agent_hub.daemon.core.listeners import Listeners

BUSY_SECONDS, IDLE_SECONDS = 5.0, 60.0
# The first round after a quiet spell waits for the change or the request that ended the spell.
_YIELD_SECONDS = 0.5


class Rounds:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._active_at = clock.monotonic()
        self._activity = asyncio.Event()
        self.on_round: Listeners[[]] = Listeners()

    def note_activity(self) -> None:
        """A file has changed or a request has come, so rounds are frequent again."""
        self._active_at = self._clock.monotonic()
        self._activity.set()

    async def wait_next(self) -> None:
        due = asyncio.Event()
        stop_listening = self.on_round(due.set)
        try:
            await due.wait()
        finally:
            stop_listening()

    async def run(self) -> None:
        """Each pause is three times as long as the quiet before it, within the two limits."""
        while True:
            started = self._clock.monotonic()
            pause = min(3 * (started - self._active_at), IDLE_SECONDS)
            self._activity.clear()
            if pause <= BUSY_SECONDS:
                await self._clock.sleep(BUSY_SECONDS)
            elif await wait_for_event(self._clock, self._activity, pause):
                left = started + BUSY_SECONDS - self._clock.monotonic()
                await self._clock.sleep(max(left, _YIELD_SECONDS))
            self.on_round.notify()
