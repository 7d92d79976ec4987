"""Running each agent's presence source, from the start or from when its folder appears."""

import asyncio
import contextlib
from functools import partial

from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.watchers.adapters import PRESENCE, Adapters

# How long a source's first look at its files may hold up the start, or a request.
_FIRST_LOOK_SECONDS = 2.0


class PresenceSources:
    def __init__(self, adapters: Adapters, supervisor: Supervisor) -> None:
        self._adapters, self._supervisor = adapters, supervisor
        self._first_looks: list[asyncio.Event] = []

    def start(self) -> None:
        for agent in self._adapters.present:
            self._start(agent)
        self._adapters.on_present(self._start)

    async def wait_ready(self) -> None:
        """Wait until each source that was started has reported what is there."""
        if not (awaited := list(self._first_looks)):
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_LOOK_SECONDS):
                for ready in awaited:
                    await ready.wait()
        self._first_looks = [ready for ready in self._first_looks if ready not in awaited]

    def _start(self, agent: str) -> None:
        if source := self._adapters.working_part(agent, PRESENCE):
            self._first_looks.append(ready := asyncio.Event())
            self._supervisor.run(f"{agent} presence", partial(source.run, ready.set))
