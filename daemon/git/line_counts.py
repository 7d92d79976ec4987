"""Keeping the lines added and removed on each Agent up to date.

Nothing is watched or polled. Git is asked when a session appears, edits a file or stops working.
"""

import contextlib
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.presence.agent import Agent, Lifecycle
from agent_hub.daemon.presence.sessions import Sessions

# After each round a project rests, for longer where git is slow.
_LEAST_PAUSE_SECONDS, _PAUSE_PER_SECOND_SPENT = 1.0, 10


class LineCounter:
    def __init__(
        self,
        sessions: Sessions,
        count: Callable[[Agent], Awaitable[object]],
        spawn: Callable[[str, Coroutine[Any, Any, object]], object],
        clock: Clock,
    ) -> None:
        """`count` records a session's base if it has none, and puts its lines on its Agent."""
        self._sessions, self._count, self._spawn, self._clock = sessions, count, spawn, clock
        # The sessions to count, for each project that has a job running.
        self._due: dict[str, set[str]] = {}

    def start(self) -> None:
        self._sessions.on_change(self._changed)
        self._sessions.on_edits(self._count_soon)
        for agent in self._sessions.live():
            self._count_soon(agent.session_id)

    def _changed(self, before: Agent | None, after: Agent) -> None:
        if before is None:
            due = after.lifecycle.live
        else:
            paused = after.lifecycle not in (before.lifecycle, Lifecycle.WORKING)
            due = paused or before.worktree != after.worktree
        if due:
            self._add(after)

    def _count_soon(self, session_id: str) -> None:
        if agent := self._sessions.peek(session_id):
            self._add(agent)

    def _add(self, agent: Agent) -> None:
        if agent.project and agent.worktree:
            if agent.project not in self._due:
                self._due[agent.project] = set()
                self._spawn("counting lines", self._work(agent.project))
            self._due[agent.project].add(agent.session_id)

    async def _work(self, project: str) -> None:
        try:
            while due := self._due[project]:
                self._due[project], started = set(), self._clock.monotonic()
                for agent in filter(None, map(self._sessions.peek, due)):
                    with contextlib.suppress(HubError):  # the Changes view says what is wrong
                        await self._count(agent)
                spent = self._clock.monotonic() - started
                await self._clock.sleep(max(_LEAST_PAUSE_SECONDS, spent * _PAUSE_PER_SECOND_SPENT))
        finally:
            del self._due[project]
