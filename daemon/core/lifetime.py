"""The steps that start the daemon, in the order of their adding, and those that stop it."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

from agent_hub.daemon.core.supervisor import Supervisor

# A plain or an async function. Its result is ignored.
Step = Callable[[], object]

_STOP_SECONDS = 8.0
log = logging.getLogger(__name__)


class Lifetime:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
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
        steps = (asyncio.wait_for(_run(step), _STOP_SECONDS) for step in self._stop_steps)
        for outcome in await asyncio.gather(*steps, return_exceptions=True):
            if isinstance(outcome, BaseException):
                log.error("A part failed to stop: %r", outcome)


async def _run(step: Step) -> None:
    if inspect.iscoroutine(result := step()):
        await result
