"""Making the trace of any session, and reading only what is new when it is asked for again."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from agent_hub.daemon.core.clock import Clock, Timer
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.daemon.history.chat import ToolCategory, Window
from agent_hub.daemon.history.model import ChatPage
from agent_hub.daemon.presence.agent import Agent, WaitingFor
from agent_hub.daemon.presence.timeline import Mark
from agent_hub.daemon.trace import events
from agent_hub.daemon.trace.activity import SessionActivity
from agent_hub.daemon.trace.model import EventLog, Trace
from agent_hub.daemon.trace.steps import Delegation, SessionContext, assemble_trace

MAX_FOLLOWED = 4
MAX_SUBAGENTS = 200
FOLLOW_SECONDS = 60.0
TRACE_LIMITS = Limits(seconds=30, threads=8)
_PAGE = 200

# (a session's id, which messages, a subagent's id or "")
ReadChat = Callable[[str, Window, str], Awaitable[ChatPage]]


@dataclass(slots=True)
class _Thread:
    """The main conversation or a subagent's, as far as it has been read."""

    activity: SessionActivity = field(default_factory=SessionActivity)
    after: str | None = None
    # The call that started the subagent.
    call_id: str | None = None


@dataclass(slots=True)
class _Followed:
    main: _Thread = field(default_factory=_Thread)
    subagents: dict[str, _Thread] = field(default_factory=dict)
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)
    expiry: Timer | None = None


class Traces:
    def __init__(
        self, read: ReadChat, queue: WorkQueue, clock: Clock, tools: Mapping[str, ToolCategory]
    ) -> None:
        self._tools = tools
        self._read, self._queue, self._clock = read, queue, clock
        self._followed: dict[str, _Followed] = {}

    async def trace(
        self, agent: Agent, log: EventLog, limit: int, marks: Sequence[Mark] = ()
    ) -> Trace:
        followed, notes = self._follow(agent.session_id), list(log.notes)
        async with followed.reading:
            try:
                page = await self._advance(agent.session_id, followed.main, "")
            except HubError as error:
                followed.main, followed.subagents = _Thread(), {}
                notes.append(str(error))
            else:
                notes += await self._advance_subagents(agent.session_id, followed, page)
            context = SessionContext(
                session_id=agent.session_id,
                cwd=agent.cwd,
                live=agent.lifecycle.live,
                now=self._clock.now(),
                blocked=agent.waiting_for is WaitingFor.PERMISSION,
                notes=notes,
                marks=marks,
            )
            activity = followed.main.activity
            delegations = [Delegation(t.call_id, t.activity) for t in followed.subagents.values()]
            return await self._queue.run(
                agent.session_id,
                f"Making the trace of {agent.session_id}",
                lambda: assemble_trace(
                    activity,
                    events.in_order(log.lines),
                    context,
                    delegations=delegations,
                    limit=limit,
                    tools=self._tools,
                ),
            )

    def drop(self, session_id: str) -> None:
        if (followed := self._followed.pop(session_id, None)) and followed.expiry:
            followed.expiry.cancel()

    def _follow(self, session_id: str) -> _Followed:
        followed = self._followed.get(session_id) or _Followed()
        self.drop(session_id)
        if len(self._followed) == MAX_FOLLOWED:
            self.drop(next(iter(self._followed)))
        self._followed[session_id] = followed
        followed.expiry = self._clock.call_later(FOLLOW_SECONDS, lambda: self.drop(session_id))
        return followed

    async def _advance(self, session_id: str, thread: _Thread, subagent: str) -> ChatPage:
        while True:
            window = Window(limit=_PAGE, oldest=True, after=thread.after)
            page = await self._read(session_id, window, subagent)
            if page.reset or thread.after is None:
                thread.activity = SessionActivity()
            what, thread.after = f"Making the trace of {session_id}", None
            # If this fails or is cancelled, `after` stays None and the next read starts over.
            await self._queue.run(session_id, what, thread.activity.add, page.messages)
            thread.after = page.after
            if not page.has_newer:
                return page

    async def _advance_subagents(
        self, session_id: str, followed: _Followed, page: ChatPage
    ) -> list[str]:
        """Read the subagents that have made a call since the last time, or had not ended then."""
        notes, subagents = [], page.subagents[-MAX_SUBAGENTS:]
        if len(page.subagents) > MAX_SUBAGENTS:
            notes.append(
                f"Only the edits and waits of the newest {MAX_SUBAGENTS} subagents are counted."
            )
        followed.subagents = {s.id: followed.subagents.get(s.id) or _Thread() for s in subagents}
        for subagent in subagents:
            thread = followed.subagents[subagent.id]
            thread.call_id = subagent.call_id
            if (
                thread.activity.stopped_at is None
                or len(thread.activity.uses) != subagent.tool_calls
            ):
                try:
                    await self._advance(session_id, thread, subagent.id)
                except HubError as error:
                    notes.append(str(error))
        return notes
