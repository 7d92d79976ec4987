"""The queue between what happens to sessions and the notifications that tell of it."""

import asyncio
from collections.abc import Awaitable, Callable, Collection

from agent_hub.daemon.control.runs import Run
from agent_hub.daemon.control.runtime import RunState
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.settings import Occasion
from agent_hub.daemon.inbox.questions import Question
from agent_hub.daemon.notifications.rules import Notification, new_collisions, occasion_of, word
from agent_hub.daemon.presence.agent import Agent, Collision
from agent_hub.daemon.presence.sessions import Sessions

MAX_WAITING = 100
# A state shows before the transcript's line that says what it is about.
_TRANSCRIPT_SECONDS = 0.3
# A request is worth little without its call and its id, so it waits for them up to this long.
_CALL_SECONDS = 3.0
_OF_RUN: dict[RunState | None, Occasion] = {
    RunState.FINISHED: "finished",
    RunState.FAILED: "failed",
}


class NotificationQueue:
    def __init__(
        self,
        sessions: Sessions,
        health: Health,
        wanted: Collection[Occasion],
        *,
        deliver: Callable[[Notification], Awaitable[list[str]]],
        is_ours: Callable[[Agent], bool],
        clock: Clock,
        questions: Callable[[], list[Question]] = list,
    ) -> None:
        """`deliver` returns what went wrong. `is_ours` tells whether the hub runs a session."""
        self._sessions, self._health, self._wanted = sessions, health, wanted
        self._deliver, self._is_hub_chat, self._clock = deliver, is_ours, clock
        self._questions = questions
        self._started_at = clock.now()
        self._queue: asyncio.Queue[tuple[float, Occasion, Agent, str | None]]
        self._queue = asyncio.Queue(MAX_WAITING)

    def changed(self, before: Agent | None, after: Agent) -> None:
        occasion = occasion_of(before, after, self._started_at)
        # A hub chat exits right after its turn, so presence may or may not see how that ended.
        if occasion == "waiting" or not self._is_hub_chat(after):
            self._post(occasion, after)
        if fresh := [
            each for each in new_collisions(before, after) if self._is_recent(after, each)
        ]:
            others = sorted({other for each in fresh for other in each.session_ids})
            files = ", ".join(each.path for each in fresh)
            text = f"It and {', '.join(others)} have uncommitted edits in {files}."
            self._post("collision", after, text)

    def run_ended(self, run: Run) -> None:
        if agent := self._sessions.peek(run.session_id):
            self._post(_OF_RUN.get(run.state), agent, run.error or run.text)

    async def run(self) -> None:
        while True:
            at, occasion, agent, text = await self._queue.get()
            await self._clock.sleep(at + _TRANSCRIPT_SECONDS - self._clock.monotonic())
            agent = self._current(agent) or agent
            while occasion == "waiting" and self._current(agent):
                if agent.activity and self._request_of(agent):
                    break
                if self._clock.monotonic() > at + _CALL_SECONDS:
                    break
                await self._clock.sleep(0.05)
                agent = self._current(agent) or agent
            asks = occasion == "waiting" and self._current(agent)
            request = self._request_of(agent) if asks else None
            page = self._health.figures().get("url")
            faults = await self._deliver(word(occasion, agent, text, request=request, page=page))
            self._health.problem("notifications", " ".join(faults) or None)

    def _request_of(self, agent: Agent) -> Question | None:
        """Give the session's oldest request, which is the one that its activity names."""
        names = (agent.session_id, *agent.aliases)
        return next((each for each in self._questions() if each.session_id in names), None)

    def _is_recent(self, agent: Agent, collision: Collision) -> bool:
        """Tell whether an edit since the daemon's start is part of the collision."""
        return any(
            at > self._started_at and path.endswith(collision.path)
            for session_id in (agent.session_id, *collision.session_ids)
            for path, at in self._sessions.edits(session_id).items()
        )

    def _current(self, agent: Agent) -> Agent | None:
        """Give what is known of the session now, unless it has gone on to another state."""
        now = self._sessions.peek(agent.session_id)
        return now if now and (now.lifecycle, now.since) == (agent.lifecycle, agent.since) else None

    def _post(self, occasion: Occasion | None, agent: Agent, text: str | None = None) -> None:
        if occasion is None or occasion not in self._wanted:
            return
        try:
            self._queue.put_nowait((self._clock.monotonic(), occasion, agent, text))
        except asyncio.QueueFull:
            self._health.problem("notifications", "Some were dropped, as the command is too slow.")
