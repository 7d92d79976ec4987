"""What one other hub last said of its agents and requests. Nothing here judges a session."""

import itertools
from collections import deque
from dataclasses import dataclass, field

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.inbox.questions import Question, QuestionState
from agent_hub.daemon.machines.model import Hello
from agent_hub.daemon.machines.remote_events import RemoteEvents
from agent_hub.daemon.machines.translation import MachineState, translate
from agent_hub.daemon.presence.agent import Agent, Lifecycle

MAX_AGENTS, MAX_QUESTIONS, MAX_PROJECTS = 5000, 200, 2000
# Of the JSON of all that one mirror holds.
MAX_BYTES = 32 * 1024 * 1024
_MAX_MARKS = 200
# How many sessions are checked for their age as each new one comes.
_SWEPT = 8
_TOO_MANY = "it has more sessions or requests than this hub keeps for a machine"


@dataclass(slots=True)
class _Session:
    said: Agent
    shown: Agent
    size: int
    # When each lifecycle began, on the other machine's clock.
    marks: deque[tuple[float, Lifecycle]] = field(default_factory=lambda: deque(maxlen=_MAX_MARKS))


@dataclass(slots=True)
class _Request:
    said: Question
    shown: Question
    size: int


class Mirror:
    """`take_agent`, `take_question` and `pass_on` raise ValueError for what can't be shown."""

    def __init__(
        self,
        machine_state: MachineState,
        remote_events: RemoteEvents,
        clock: Clock,
        keep_seconds: float,
    ) -> None:
        self.machine_state, self._remote_events, self._clock = machine_state, remote_events, clock
        self._keep_seconds = keep_seconds
        # Both by the ids that they have here.
        self._sessions: dict[str, _Session] = {}
        self._requests: dict[str, _Request] = {}
        self._size = 0
        self._projects: list[str] = []
        # False while the same hub is shown under another name. It then announces nothing.
        self.visible = True

    def agents(self) -> list[Agent]:
        """List the live sessions, and those that finished lately."""
        horizon = self._clock.now() - self._keep_seconds
        shown = (session.shown for session in self._sessions.values())
        return [agent for agent in shown if agent.lifecycle.live or agent.since > horizon]

    def agent(self, id: str) -> Agent | None:
        if session := self._sessions.get(id):
            return session.shown
        return next((s.shown for s in self._sessions.values() if id in s.shown.aliases), None)

    def marks(self, id: str) -> list[tuple[float, Lifecycle]]:
        marks = self._sessions[id].marks if id in self._sessions else ()
        return [(at + self.machine_state.offset, lifecycle) for at, lifecycle in marks]

    def questions(self) -> list[Question]:
        return [request.shown for request in self._requests.values()]

    def projects(self) -> list[str]:
        """List the roots that the hub last named, and those of its sessions."""
        used = (agent.project for agent in self.agents() if agent.project)
        return list(dict.fromkeys((*self._projects, *used)))

    def note_projects(self, roots: list[str]) -> None:
        self._projects = [root for root in roots[:MAX_PROJECTS] if len(root) < 4200]

    def replace(self, hello: Hello, size: int) -> list[ValueError]:
        """Take all that a hub has now, and announce only what differs.

        One entry that can't be shown does not hide the others. The list says what was passed over.
        """
        share = size // (len(hello.agents) + len(hello.questions) or 1)
        asked = {question.id for question in hello.questions}
        self._withdraw([each for each in self._requests.values() if each.said.id not in asked])
        named = {id for agent in hello.agents for id in (agent.session_id, *agent.aliases)}
        gone = [s for s in self._sessions.values() if s.said.session_id not in named]
        for session in gone:
            self._drop(session.shown.session_id)
        if self.visible and any(session.shown.lifecycle.live for session in gone):
            self._remote_events.on_vanished.notify()
        faults = []
        if len(hello.agents) > MAX_AGENTS or len(hello.questions) > MAX_QUESTIONS:
            faults.append(ValueError(_TOO_MANY))
        entries: list[Agent | Question]
        entries = [*hello.agents[:MAX_AGENTS], *hello.questions[:MAX_QUESTIONS]]
        for entry in entries:
            try:
                if isinstance(entry, Agent):
                    self.take_agent(entry, share)
                else:
                    self.take_question(entry, share)
            except ValueError as fault:
                faults.append(fault)
        return faults

    def take_agent(self, said: Agent, size: int) -> None:
        shown = translate(said, self.machine_state)
        before = self._sessions.get(shown.session_id)
        if before and before.said == said:
            return
        if before is None:
            self._drop_finished()
        self._require_room(size, before is None and len(self._sessions) >= MAX_AGENTS)
        for id in (shown.session_id, *shown.aliases):
            dropped = self._drop(id)
            before = before or dropped
        session = self._sessions[shown.session_id] = _Session(said, shown, size)
        self._size += size
        if before:
            session.marks = before.marks
        if not session.marks or session.marks[-1][1] is not said.lifecycle:
            session.marks.append((said.since, said.lifecycle))
        if self.visible:
            self._remote_events.bus.publish(shown)
            self._remote_events.on_change.notify(before.shown if before else None, shown)

    def take_question(self, said: Question, size: int) -> None:
        shown = translate(said, self.machine_state)
        before = self._requests.get(shown.id)
        if before and before.said == said:
            return
        if said.state is QuestionState.OPEN:
            self._require_room(size, before is None and len(self._requests) >= MAX_QUESTIONS)
            self._requests[shown.id] = _Request(said, shown, size)
            self._size += size
        elif before:
            del self._requests[shown.id]
        self._size -= before.size if before else 0
        self._publish(shown)

    def pass_on(self, event: Event) -> None:
        """Announce an event of which nothing is kept, such as a chat's text."""
        self._publish(translate(event, self.machine_state))

    def restate(self, machine_state: MachineState) -> None:
        """Show everything anew, as the machine came, went, or changed its clock."""
        if machine_state == self.machine_state:
            return
        self.machine_state = machine_state
        for session in self._sessions.values():
            session.shown = translate(session.said, machine_state)
        for request in self._requests.values():
            request.shown = translate(request.said, machine_state)
        self._announce_all()

    def set_visible(self, visible: bool) -> None:
        if visible == self.visible:
            return
        if not visible:
            for request in self._requests.values():
                self._publish(_withdrawn(request.shown))
        self.visible = visible
        if visible:
            self._announce_all()
        elif self._sessions:
            self._remote_events.on_vanished.notify()

    def _announce_all(self) -> None:
        for event in (*self.agents(), *self.questions()):
            self._publish(event)

    def _publish(self, event: Event) -> None:
        if self.visible:
            self._remote_events.bus.publish(event)

    def _withdraw(self, requests: list[_Request]) -> None:
        for request in requests:
            del self._requests[request.shown.id]
            self._size -= request.size
            self._publish(_withdrawn(request.shown))

    def _drop(self, id: str) -> _Session | None:
        if session := self._sessions.pop(id, None):
            self._size -= session.size
        return session

    def _drop_finished(self) -> None:
        """A session moves to the end at each change, so those that are due stand near the start."""
        horizon = self._clock.now() - self._keep_seconds
        for id, session in list(itertools.islice(self._sessions.items(), _SWEPT)):
            if session.shown.lifecycle.live:
                self._sessions[id] = self._sessions.pop(id)
            elif session.shown.since <= horizon or len(self._sessions) >= MAX_AGENTS:
                self._drop(id)

    def _require_room(self, size: int, too_many: bool) -> None:
        if too_many or self._size + size > MAX_BYTES:
            raise ValueError(_TOO_MANY)


def _withdrawn(question: Question) -> Question:
    return question.model_copy(update={"state": QuestionState.WITHDRAWN})
