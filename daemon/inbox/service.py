"""The inbox: every request that waits for the user, from hub chats and from terminals.

A hub chat waits for the inbox alone. A terminal shows its own dialog while its hook waits here,
and the hook is not told when the dialog is answered. So a terminal's item lives only as long as
the wait that presence shows for its session. That also keeps a hook from holding back a dialog:
Claude Code 2.1.358 shows a background subagent's only after the hook returns, so a hook whose
session does not wait is soon let go.

An agent whose protocol reports its dialogs says itself when each closes, so its items depend on
neither presence nor a hook.

A session that waits and has no hook waiting is listed too, as an item for its terminal.

Nothing is stored. A hook outlives a restart of the daemon and asks again, and its item has the same
id as before, because the id is a digest of the request.
"""

import asyncio
import hashlib
import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict, NotFound, Unavailable
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.inbox.open_calls import OpenCalls
from agent_hub.daemon.inbox.questions import (
    Decision,
    Need,
    Question,
    QuestionKind,
    QuestionState,
    Reply,
    decide,
    needs_answer,
)
from agent_hub.daemon.presence.agent import Agent, WaitingFor
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.rule_input import SKEW_SECONDS
from agent_hub.daemon.presence.sessions import Sessions

MAX_ITEMS = 200
_MAX_CLOSED = 500
# How long a hook is held for its session to show a wait. A subagent's may be holding it back.
_HOLD_SECONDS, _SUBAGENT_HOLD_SECONDS = 5.0, 1.0
# How long a session that waits is given for its hook to arrive.
HOOK_SECONDS = 1.5
_NO_HOOK = "Its agent is not waiting for the hub, so answer it in its terminal."
_HOOK_HINT = (
    " To answer later requests from the hub, run `agent-hub hooks install --answer` "
    "if you have not, and start the agent again."
)
_WHY_LATE = {
    QuestionState.ALLOWED: "it was answered already",
    QuestionState.DENIED: "it was refused already",
    QuestionState.WITHDRAWN: "it was answered in the terminal, or the agent stopped waiting",
}


@dataclass(eq=False, slots=True)
class _Item:
    question: Question
    in_terminal: bool
    # None as a result leaves the request to the terminal.
    decision: asyncio.Future[Decision | None] = field(default_factory=asyncio.Future)
    listed: bool = False
    # The `since` of the wait that it belongs to.
    wait: float | None = None
    # An item that no hook brought is known only by the session's activity at that time.
    activity_key: tuple[str | None] | None = None


class Inbox:
    def __init__(
        self,
        sessions: Sessions,
        notes: SessionNotes,
        bus: Bus,
        calls: OpenCalls,
        supervisor: Supervisor,
        clock: Clock,
        is_hosted: Callable[[Agent], bool],
        agents_with_hook: Collection[str] = (),
    ) -> None:
        """`is_hosted` tells a hub chat, which asks by itself and has no terminal."""
        self._agents_with_hook = agents_with_hook
        self._clock, self._started_at = clock, clock.now()
        self.stopping = False
        self._with_several: set[str] = set()
        self._sessions, self._bus, self._calls = sessions, bus, calls
        self._spawn = supervisor.spawn
        self._items: dict[str, _Item] = {}
        self._closed: dict[str, QuestionState] = {}
        # By session: the `since` of a wait that has no item, and the task that will give it one.
        self._awaiting_hook: dict[str, tuple[float, asyncio.Task[None]]] = {}
        self._notes, self._is_hosted = notes, is_hosted

    def start(self) -> None:
        self._sessions.on_change(lambda _, agent: self.review(agent.session_id))
        for agent in self._sessions.live():
            self.review(agent.session_id)

    def questions(self) -> list[Question]:
        """List the open items, oldest first."""
        listed = (item.question for item in self._items.values() if item.listed)
        return sorted(listed, key=lambda question: question.asked_at)

    def answer(self, question_id: str, reply: Reply) -> Question:
        item = self._items.get(question_id)
        if item is None or not item.listed:
            if state := self._closed.get(question_id):
                raise Conflict(f"This answer is too late: {_WHY_LATE[state]}.")
            raise NotFound(f"No open question has the id {one_line(question_id, 80)}.")
        if item.decision.done():
            raise Conflict(item.question.why_not or _WHY_LATE[QuestionState.WITHDRAWN])
        decision = decide(item.question, reply)
        item.decision.set_result(decision)
        self._close(item, QuestionState.ALLOWED if decision.allow else QuestionState.DENIED)
        return item.question

    async def ask(self, session_id: str, agent: str, need: Need) -> Decision:
        """Wait for the user on behalf of a hub chat."""
        try:
            item = self._add(session_id, agent, need, self._clock.now(), in_terminal=False)
        except Unavailable as error:
            return Decision(allow=False, message=str(error))
        self._list(item)
        try:
            # Only the hub's stop leaves it undecided. A denial would be taken for the user's, so
            # this waits for the stop to cancel the run.
            return await item.decision or await asyncio.Future[Decision]()
        finally:
            self._close(item)

    async def ask_beside_terminal(
        self, session_id: str, agent: str, need: Need, asked_at: float
    ) -> Decision | None:
        """Wait for the user on behalf of a hook. None leaves the request to the terminal."""
        if self.stopping:
            return None
        item = self._add(session_id, agent, need, asked_at, in_terminal=True)
        if asked_at < self._started_at:  # the terminal may have answered while no daemon ran
            self._spawn("inbox", self._close_if_over(item))
        hold = _SUBAGENT_HOLD_SECONDS if need.subagent else _HOLD_SECONDS
        timer = self._clock.call_later(hold, lambda: self._release_hook(item))
        self.review(session_id)
        try:
            return await item.decision
        except asyncio.CancelledError:  # the hook is gone
            self._close(item)
            raise
        finally:
            timer.cancel()

    async def ask_beside_dialog(
        self, agent: Agent, need: Need, *, key: str, asked_at: float
    ) -> Decision | None:
        """Implement `OpenDialog`."""
        if self.stopping or len(self._items) >= MAX_ITEMS:
            return None
        item = self._add(agent.session_id, agent.agent, need, asked_at, in_terminal=False, key=key)
        self.review(agent.session_id)
        self._list(item)
        try:
            return await item.decision
        finally:
            self._close(item)

    def review(self, session_id: str) -> None:
        """Bring a session's items in line with its presence."""
        agent = self._sessions.peek(session_id)
        if agent is None:
            return
        items = [item for item in self._of(agent) if item.in_terminal]
        hooked = any(item.activity_key is None for item in self._of(agent))
        for item in items:
            if _is_over(item, agent) or (hooked and item.activity_key):
                self._close(item)
            elif needs_answer(agent) and (item.listed or _may_open(item, agent)):
                item.wait = agent.since
                self._list(item)
        self._expect_hook(agent)

    def review_transcript(self, session_id: str) -> None:
        """Look for answered items behind which others are queued, as the wait then goes on."""
        agent = self._sessions.peek(session_id)
        items = [item for item in self._of(agent) if item.in_terminal] if agent else []
        for item in items if len(items) > 1 else ():
            self._spawn("inbox", self._close_if_over(item))

    def close(self) -> None:
        """Let every waiting hook go, with no decision."""
        self.stopping = True
        for item in list(self._items.values()):
            self._close(item)

    def _of(self, agent: Agent) -> list[_Item]:
        names = (agent.session_id, *agent.aliases)
        return [item for item in self._items.values() if item.question.session_id in names]

    def _add(
        self,
        session_id: str,
        agent: str,
        need: Need,
        asked_at: float,
        *,
        in_terminal: bool,
        key: str = "",
    ) -> _Item:
        if len(self._items) >= MAX_ITEMS:
            raise Unavailable(f"The inbox has {MAX_ITEMS} open items, which is the limit.")
        request = f"{session_id} {key or asked_at!r} {need.model_dump_json()}"
        digest = hashlib.sha256(request.encode()).hexdigest()[:16]
        taken = digest in self._items or digest in self._closed
        question = Question(
            **dict(need),
            id=secrets.token_hex(8) if taken else digest,
            session_id=session_id,
            agent=agent,
            machine=self._sessions.agent_builder.machine,
            asked_at=asked_at,
        )
        item = self._items[question.id] = _Item(question, in_terminal)
        return item

    def _list(self, item: _Item) -> None:
        if not item.listed:
            item.listed = True
            self._bus.publish(item.question)
            self._set_activity(item.question.session_id)

    def _set_activity(self, session_id: str) -> None:
        """Make a session with several requests name the oldest, which is the first to answer.

        Presence names the newest call that a hook reported, or the first in the transcript.
        """
        own = [q for q in self.questions() if q.session_id == session_id and q.answerable]
        if len(own) > 1:
            self._with_several.add(session_id)
        if session_id in self._with_several:
            self._notes.annotate(session_id, activity=own[0].summary if own else None)
        if not own:
            self._with_several.discard(session_id)

    def _close(self, item: _Item, state: QuestionState = QuestionState.WITHDRAWN) -> None:
        question = item.question
        if self._items.pop(question.id, None) is None:
            return
        if not item.decision.done():
            item.decision.set_result(None)
        question.state = state
        if item.listed:
            self._closed[question.id] = state
            if len(self._closed) > _MAX_CLOSED:
                del self._closed[next(iter(self._closed))]
            self._bus.publish(question)
            self._set_activity(question.session_id)
        if agent := self._sessions.peek(question.session_id):
            self._expect_hook(agent)

    async def _close_if_over(self, item: _Item) -> None:
        if await self._calls.is_over(item.question):
            self._close(item)

    def _release_hook(self, item: _Item) -> None:
        """Let the hook go. If a dialog follows, the item still tells what it is about."""
        if item.listed:
            return
        if item.question.subagent and not item.decision.done():
            _leave_to_terminal(item)
            self._clock.call_later(_HOLD_SECONDS, lambda: self._release_hook(item))
        else:
            self._close(item)

    def _expect_hook(self, agent: Agent) -> None:
        unlisted = needs_answer(agent) and not (self._of(agent) or self._is_hosted(agent))
        since = agent.since if unlisted else None
        awaited, task = self._awaiting_hook.get(agent.session_id, (None, None))
        if since == awaited:
            return
        if task:
            task.cancel()
            del self._awaiting_hook[agent.session_id]
        if since is not None:
            task = self._spawn("inbox", self._list_without_hook(agent))
            self._awaiting_hook[agent.session_id] = (since, task)

    async def _list_without_hook(self, agent: Agent) -> None:
        """List a wait from presence alone, and add its call later: reading may take seconds."""
        await self._clock.sleep(HOOK_SECONDS)
        del self._awaiting_hook[agent.session_id]
        agent = self._sessions.peek(agent.session_id) or agent
        if self._of(agent) or len(self._items) >= MAX_ITEMS:
            return
        asks = agent.waiting_for is WaitingFor.QUESTION
        kind = QuestionKind.QUESTION if asks else QuestionKind.PERMISSION
        need = Need(kind=kind, summary=agent.activity or agent.reason)
        item = self._add(agent.session_id, agent.agent, need, agent.since, in_terminal=True)
        item.wait, item.activity_key = agent.since, (agent.activity,)
        _leave_to_terminal(item)
        if agent.agent in self._agents_with_hook:
            item.question.why_not = _NO_HOOK + _HOOK_HINT
        self._list(item)
        call, question = await self._calls.pending(agent.session_id), item.question
        if call and question.state is QuestionState.OPEN:
            question.tool_name, question.tool_input = call.tool_name, call.tool_input
            question.asks, question.plan = call.asks, call.plan
            question.kind = kind if asks else call.kind
            question.summary = agent.activity or call.summary
            self._bus.publish(question)


def _leave_to_terminal(item: _Item) -> None:
    item.decision.set_result(None)
    item.question.answerable, item.question.why_not = False, _NO_HOOK


def _may_open(item: _Item, agent: Agent) -> bool:
    """A wait that began well after the request is another request's."""
    return item.decision.done() or agent.since <= item.question.asked_at + SKEW_SECONDS


def _is_over(item: _Item, agent: Agent) -> bool:
    if not item.listed:
        return False
    if not needs_answer(agent) or item.activity_key not in (None, (agent.activity,)):
        return True
    # Presence may have shown the wait before this one when the hook arrived.
    return agent.since != item.wait and agent.since > item.question.asked_at
