"""Stores a run's progress as it happens, so that a kill of the daemon loses no text."""

import asyncio
import contextlib

from agent_hub.daemon.control.prompts import PendingPrompts
from agent_hub.daemon.control.run_store import RunStore
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Unavailable

# Streamed text is written at most this often.
_PAUSE_SECONDS = 0.2


class RunJournal:
    def __init__(
        self, session_id: str, runs: RunStore, prompts: PendingPrompts, clock: Clock
    ) -> None:
        self._session_id, self._runs, self._prompts = session_id, runs, prompts
        self._clock, self.opened_at = clock, clock.now()
        self._taken: set[int] = set()
        # The passages to write, by their start. An empty one is to be deleted.
        self._passages: dict[float, str] = {}
        self._passage_start: float | None = None
        self._changed = asyncio.Event()

    def prompt_taken(self, prompt_id: int) -> None:
        self._taken.add(prompt_id)
        self._changed.set()

    async def prompt_steered(self, prompt_id: int) -> None:
        """Write at once, as the run may have ended while the agent took the prompt."""
        self._taken.add(prompt_id)
        await self._write()

    def passage_grew(self, text: str) -> None:
        """Take the whole text of the passage that is being streamed."""
        self._passage_start = self._passage_start or self._clock.now()
        self._passages[self._passage_start] = text
        self._changed.set()

    def passage_ended(self) -> None:
        """Drop the passage, which the agent's transcript now has."""
        if self._passage_start:
            self.passage_grew("")
        self._passage_start = None

    async def write_until_cancelled(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            await self._write()
            await self._clock.sleep(_PAUSE_SECONDS)

    async def close(self, unsent: list[int], reason: str) -> None:
        await self._write()
        if unsent:
            with contextlib.suppress(Unavailable):  # the next start of the daemon marks them
                await self._prompts.mark_not_sent(unsent, reason)

    async def _write(self) -> None:
        """Write what has changed. On a full disk it is kept for the next write."""
        with contextlib.suppress(Unavailable):
            if taken := set(self._taken):
                await self._prompts.remove(taken)
                self._taken -= taken
            for start, text in list(self._passages.items()):
                await self._runs.save_partial_reply(self._session_id, start, text)
                if self._passages.get(start) == text:
                    del self._passages[start]
