"""The queue between what happens to sessions and the notifications that tell of it."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from functools import partial

from agent_hub.daemon.control.runs import Run
from agent_hub.daemon.control.runtime import RunState
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.settings import Occasion
from agent_hub.daemon.inbox.questions import Question
from agent_hub.daemon.notifications.rules import Notification, new_collisions, occasion_of, word
from agent_hub.daemon.presence.agent import Agent, Collision

MAX_WAITING = 100
# A state shows before the transcript's line that says what it is about.
_TRANSCRIPT_SECONDS = 0.3
# A request is worth little without its call and its id, so it waits for them up to this long.
_CALL_SECONDS = 3.0
_OF_RUN: dict[RunState | None, Occasion] = {
    RunState.FINISHED: "finished",
    RunState.FAILED: "failed",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Channel:
    """One way in which notifications reach the user."""

    # What health calls it.
    name: str
    wanted: Collection[Occasion]
    # Sends one, and lists what went wrong.
    deliver: Callable[[Notification], Awaitable[list[str]]]
    # The address of the page that its links open.
    page: Callable[[], str | None]
    with_text: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Subjects:
    """The sessions and requests that notifications are about."""

    peek: Callable[[str], Agent | None]
    questions: Callable[[], list[Question]]
    # When a session last edited each of its files.
    edits: Callable[[str], dict[str, float]]
    is_hub_chat: Callable[[Agent], bool]


class NotificationQueue:
    """Each channel has its own, so that a slow one delays no other."""

    def __init__(self, channel: Channel, subjects: Subjects, health: Health, clock: Clock) -> None:
        self.channel = channel
        self._subjects, self._health, self._clock = subjects, health, clock
        self._started_at = clock.now()
        self._queue: asyncio.Queue[Callable[[], Awaitable[object]]] = asyncio.Queue(MAX_WAITING)

    def changed(self, before: Agent | None, after: Agent) -> None:
        occasion = occasion_of(before, after, self._started_at)
        # A hub chat exits right after its turn, so presence may or may not see how that ended.
        if occasion == "waiting" or not self._subjects.is_hub_chat(after):
            self._post(occasion, after)
        if fresh := [
            each for each in new_collisions(before, after) if self._is_recent(after, each)
        ]:
            others = sorted({other for each in fresh for other in each.session_ids})
            files = ", ".join(each.path for each in fresh)
            text = f"It and {', '.join(others)} have uncommitted edits in {files}."
            self._post("collision", after, text)

    def run_ended(self, run: Run) -> None:
        if agent := self._subjects.peek(run.session_id):
            self._post(_OF_RUN.get(run.state), agent, run.error or run.text)

    def announce(self, notification: Notification) -> None:
        if notification.event in self.channel.wanted:
            self._put(partial(self.send, notification))

    async def run(self) -> None:
        while True:
            job = await self._queue.get()
            await job()

    async def send(self, notification: Notification) -> list[str]:
        """Deliver one now, and list what went wrong. Health shows that until the next one."""
        if notification.url is None:
            notification = notification.model_copy(update={"url": self.channel.page()})
        faults = await self.channel.deliver(notification)
        self._health.problem(self.channel.name, " ".join(dict.fromkeys(faults)) or None)
        return faults

    def word(
        self, occasion: Occasion, agent: Agent, text: str | None, request: Question | None
    ) -> Notification:
        page, with_text = self.channel.page(), self.channel.with_text
        return word(occasion, agent, text, request=request, page=page, with_text=with_text)

    async def _tell(self, at: float, occasion: Occasion, agent: Agent, text: str | None) -> None:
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
        await self.send(self.word(occasion, agent, text, request))

    def _request_of(self, agent: Agent) -> Question | None:
        """Give the session's oldest request, which is the one that its activity names."""
        names = (agent.session_id, *agent.aliases)
        asked = self._subjects.questions()
        return next((each for each in asked if each.session_id in names), None)

    def _is_recent(self, agent: Agent, collision: Collision) -> bool:
        """Tell whether an edit since the daemon's start is part of the collision."""
        return any(
            at > self._started_at and path.endswith(collision.path)
            for session_id in (agent.session_id, *collision.session_ids)
            for path, at in self._subjects.edits(session_id).items()
        )

    def _current(self, agent: Agent) -> Agent | None:
        """Give what is known of the session now, unless it has gone on to another state."""
        now = self._subjects.peek(agent.session_id)
        return now if now and (now.lifecycle, now.since) == (agent.lifecycle, agent.since) else None

    def _post(self, occasion: Occasion | None, agent: Agent, text: str | None = None) -> None:
        if occasion is not None and occasion in self.channel.wanted:
            self._put(partial(self._tell, self._clock.monotonic(), occasion, agent, text))

    def _put(self, job: Callable[[], Awaitable[object]]) -> None:
        try:
            self._queue.put_nowait(job)
        except asyncio.QueueFull:
            self._health.problem(self.channel.name, "Some were dropped, as sending is too slow.")
