"""The steps that start the daemon, in the order of their adding, and those that stop it."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

from agent_hub.daemon.core.clock import Clock, deadline
from agent_hub.daemon.core.supervisor import Supervisor

# A plain or an async function. Its result is ignored.
Step = Callable[[], object]

# The web server and the database stop after these steps, and all must be over within 5 s.
STOP_SECONDS = 3.0
log = logging.getLogger(__name__)


class Lifetime:
    def __init__(self, supervisor: Supervisor, clock: Clock) -> None:
        self._supervisor, self._clock = supervisor, clock
        self._start_steps: list[Step] = []
        self._stop_steps: list[Step] = []

    def step(self, step: Step) -> None:
        """Run this to its end before the next step."""
        self._start_steps.append(step)

    def first(self, step: Step) -> None:
        """Run this before all the steps that were added so far."""
        self._start_steps.insert(0, step)

    def loop(self, name: str, loop: Callable[[], Awaitable[None]]) -> None:
        """Start a loop. If it fails, that shows in health under `name`, and it starts again."""
        self.step(partial(self._supervisor.run, name, loop))

    def core_loop(self, name: str, loop: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Start a loop whose failure ends the daemon."""
        self.step(lambda: self._supervisor.run_core(name, loop()))

    def on_stop(self, step: Step) -> None:
        """Run this at shutdown, beside the others, while loops and the database still work."""
        self._stop_steps.append(step)

    async def start(self) -> None:
        for step in self._start_steps:
            await _run(step)

    async def stop(self) -> None:
        await asyncio.gather(*map(self._run_stop_step, self._stop_steps))

    async def _run_stop_step(self, step: Step) -> None:
        try:
            async with deadline(self._clock, STOP_SECONDS):
                await _run(step)
        except Exception as error:
            log.error("%s failed to stop: %r", getattr(step, "__qualname__", "A part"), error)


async def _run(step: Step) -> None:
    if inspect.iscoroutine(result := step()):
        await result
