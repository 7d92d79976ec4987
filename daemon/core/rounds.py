"""The one timer of the checks that no event prompts, such as comparing folders with the disk.

They share a wake-up, and they come more rarely while nothing happens, so an idle daemon sleeps.
"""

import asyncio

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.slowing_timer import SlowingTimer

BUSY_SECONDS, IDLE_SECONDS = 5.0, 60.0


class Rounds:
    def __init__(self, clock: Clock) -> None:
        self._timer = SlowingTimer(clock, self._run_round, BUSY_SECONDS, IDLE_SECONDS)
        self.on_round: Listeners[[]] = Listeners()

    def note_activity(self) -> None:
        """The daemon has started, a file has changed or a request has come."""
        self._timer.note_activity()

    def close(self) -> None:
        self._timer.close()

    async def wait_next(self) -> None:
        due = asyncio.Event()
        stop_listening = self.on_round(due.set)
        try:
            await due.wait()
        finally:
            stop_listening()

    def _run_round(self) -> bool:
        self.on_round.notify()
        return True
