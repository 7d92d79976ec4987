"""One other hub: keeping its link connected, and knowing whether it answers."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable

from pydantic import ValidationError

from agent_hub.daemon.board.model import BoardChange, TaskChange
from agent_hub.daemon.control.prompts import PromptsChanged
from agent_hub.daemon.control.runs import ChatEvent
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.clock import Clock, Timer, deadline, wait_for_event
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import explain
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.model import TranscriptNotice
from agent_hub.daemon.inbox.questions import Question
from agent_hub.daemon.ledger.model import LedgerEvent
from agent_hub.daemon.machines import older_hub
from agent_hub.daemon.machines.link import (
    MAX_EVENT_BYTES,
    PULSE_SECONDS,
    SILENCE_SECONDS,
    Link,
    LinkDown,
    LinkEvent,
)
from agent_hub.daemon.machines.mirror import Mirror
from agent_hub.daemon.machines.model import Hello, Machine, Pulse, SshTarget
from agent_hub.daemon.machines.names import remote_path
from agent_hub.daemon.machines.offset import ClockOffset
from agent_hub.daemon.machines.remote_events import RemoteEvents
from agent_hub.daemon.machines.translation import MachineState
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.trace.model import TraceNotice

CONNECT_SECONDS, GIVE_UP_SECONDS = 30.0, 15.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0
# A request for a silent machine shortens the pause to this, so polling starts few links.
_HURRIED_PAUSE = 2.0
# If it was this hub that stood still, the events that wait to be read get their turn first.
_GRACE_SECONDS = 0.1
# A larger event would overflow the queue of every client of the stream.
_MAX_CHANGE_BYTES = 2 * 1024 * 1024
_PASSED_ON: dict[str, type[Event]] = {
    model.event_name: model
    for model in (
        *(BoardChange, ChatEvent, LedgerEvent, PromptsChanged),
        *(TaskChange, TraceNotice, TranscriptNotice),
    )
}
_SILENT = "Its hub has stopped answering. The machine may be asleep, or the network down."
_LIMITS = {Access.PRESENCE: "shares presence only", Access.READ: "can only be read from here"}


class RemoteHub:
    def __init__(
        self,
        name: str,
        link: Link,
        ssh: SshTarget | None,
        *,
        remote_events: RemoteEvents,
        clock: Clock,
        supervisor: Supervisor,
        keep_seconds: float,
        on_hello: Callable[["RemoteHub"], None],
    ) -> None:
        """`on_hello` is called once the hub's id is known, before its sessions are shown."""
        self.name, self.link, self.ssh, self.clock = name, link, ssh, clock
        self._remote_events, self._supervisor, self._on_hello = remote_events, supervisor, on_hello
        self.mirror = Mirror(MachineState(name), remote_events, clock, keep_seconds)
        self.offset = ClockOffset()
        self.facts = Machine(name=name, link=link.kind, ssh=ssh, problem="It is being connected.")
        # The ids of the hub's latest starts, the newest last.
        self.hub_ids: deque[str] = deque(maxlen=8)
        # Exactly one of the two is set.
        self.answering, self.silent = asyncio.Event(), asyncio.Event()
        self.silent.set()
        # The first attempt to connect is over.
        self.tried = asyncio.Event()
        self._retry = asyncio.Event()
        self.is_older = False
        self._fault: str | None = None
        # The last sign of life, on the monotonic clock and on the wall clock. Only the second goes
        # on while this machine sleeps.
        self._heard_at: float | None = None
        self._heard_on_wall: float | None = None
        self._timer: Timer | None = None
        self._connection: asyncio.Task[None] | None = None

    async def run(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            started = self.clock.monotonic()
            problem = await self._connect()
            self._note_silence(problem)
            self.tried.set()
            if self._heard_at and self._heard_at - started > SILENCE_SECONDS:
                pause = _FIRST_PAUSE
            self._retry.clear()
            await self.clock.sleep(least := min(pause, _HURRIED_PAUSE))
            await wait_for_event(self.clock, self._retry, pause - least)
            pause = min(pause * 2, _LONGEST_PAUSE)

    def retry_now(self) -> None:
        self._retry.set()

    def show_as(self, same_as: str | None) -> None:
        """Name the machine under which this hub is shown already, if there is one."""
        self.mirror.set_visible(same_as is None)
        self._update(same_as=same_as)

    def leave(self) -> None:
        """Take the machine out of the view, and fail the requests that wait for it."""
        self.mirror.set_visible(False)
        self._note_silence("It was removed.", removed=True)
        self.tried.set()

    async def _connect(self) -> str:
        """Follow one connection to its end, and say what ended it."""
        self._set_timer(CONNECT_SECONDS, self._give_up)
        connection = self._connection = asyncio.create_task(self._follow())
        try:
            await asyncio.wait([connection])
            if connection.cancelled():
                return _SILENT
            connection.result()
            return "The link has closed."
        except HubError as error:
            return one_line(str(error), 1000)
        finally:
            connection.cancel()
            await asyncio.wait([connection])
            self._set_timer(None, self._give_up)

    async def _follow(self) -> None:
        probing, greeted = None, False
        try:
            async with contextlib.aclosing(self.link.events()) as events:
                async for event in events:
                    if event.name == Hello.event_name:
                        self.is_older, greeted = False, True
                        self._greet(self._read_hello(event), len(event.data))
                    elif event.name == "snapshot" and not greeted:
                        self.is_older = greeted = True
                        self._greet(await older_hub.hello_of(self.link), len(event.data))
                        probing = self._supervisor.spawn(f"probing {self.name}", self._probe())
                    elif greeted:
                        self._note_life()
                        self._take(event)
        finally:
            if probing:
                probing.cancel()

    def _read_hello(self, event: LinkEvent) -> Hello:
        try:
            return Hello.model_validate_json(_bounded(event))
        except ValueError as error:
            raise LinkDown(_describe(event.name, error)) from None

    def _greet(self, hello: Hello, size: int) -> None:
        if hello.hub not in self.hub_ids:
            self.hub_ids.append(hello.hub)
        self._on_hello(self)
        self.offset.note(hello.now, self.clock.now(), self.clock.monotonic())
        self._fault = None
        access = Access.CONTROL if hello.access is Access.LOCAL else hello.access
        facts = {"version": one_line(hello.version), "access": access}
        if self.facts.reachable:
            self._update(**facts)
        else:
            self.facts = self.facts.model_copy(update=facts)
        # After a silence the new verdicts come first, so that no old one is shown as current.
        if self._heard_at is None:
            self._note_life()
        if faults := self.mirror.replace(hello, size):
            self._fault = _describe(Hello.event_name, faults[0])
        self.mirror.note_projects([remote_path(root, self.name) for root in hello.projects])
        self._note_life()
        self._update(problem=self._advice())
        self.tried.set()

    def _take(self, event: LinkEvent) -> None:
        """One bad event is passed over. It shows as the machine's problem until its next hello."""
        try:
            data = _bounded(event)
            if event.name == Pulse.event_name:
                now = Pulse.model_validate_json(data).now
                self.offset.note(now, self.clock.now(), self.clock.monotonic())
                if (self.offset.seconds or 0) != self.mirror.machine_state.offset:
                    self._update()
            elif event.name == Agent.event_name:
                self.mirror.take_agent(Agent.model_validate_json(data), len(data))
            elif event.name == Question.event_name:
                self.mirror.take_question(Question.model_validate_json(data), len(data))
            elif model := _PASSED_ON.get(event.name):
                self.mirror.pass_on(model.model_validate_json(data))
        except ValueError as error:
            self._fault = self._fault or _describe(event.name, error)
            self._update(problem=self._advice())

    async def _probe(self) -> None:
        while True:
            await self.clock.sleep(PULSE_SECONDS)
            with contextlib.suppress(LinkDown, TimeoutError):
                async with deadline(self.clock, GIVE_UP_SECONDS):
                    await self.link.request(older_hub.PROBE)
                self._note_life()

    def _note_life(self) -> None:
        self._heard_at, self._heard_on_wall = self.clock.monotonic(), self.clock.now()
        self._set_timer(SILENCE_SECONDS, self._doubt)
        if not self.facts.reachable:
            self._update(reachable=True, heard_at=None, problem=self._advice())

    def _doubt(self) -> None:
        def conclude() -> None:
            self._note_silence(_SILENT)
            self._set_timer(GIVE_UP_SECONDS - SILENCE_SECONDS, self._give_up)

        self._set_timer(_GRACE_SECONDS, conclude)

    def _give_up(self) -> None:
        if self._connection:
            self._connection.cancel()

    def _note_silence(self, problem: str, *, removed: bool = False) -> None:
        heard_at = self._heard_on_wall
        self._update(reachable=False, heard_at=heard_at, problem=problem, removed=removed)

    def _set_timer(self, seconds: float | None, callback: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None if seconds is None else self.clock.call_later(seconds, callback)

    def _advice(self) -> str | None:
        return older_hub.upgrade_advice(self.name) if self.is_older else self._fault

    def _update(self, **changes: object) -> None:
        before, facts = self.facts, self.facts.model_copy(update=changes)
        self.facts = facts
        (self.answering if facts.reachable else self.silent).set()
        (self.silent if facts.reachable else self.answering).clear()
        if facts != before:
            self._remote_events.bus.publish(facts)
        limit = _LIMITS.get(facts.access, "does not allow that")
        why_limited = f"The machine {self.name} {limit}. Its owner can allow more."
        self.mirror.restate(
            MachineState(
                machine=self.name,
                offset=self.offset.seconds or 0,
                access=facts.access,
                why_limited=older_hub.upgrade_advice(self.name) if self.is_older else why_limited,
                reachable=facts.reachable,
                heard_at=facts.heard_at,
                has_ssh=self.ssh is not None,
            )
        )


def _bounded(event: LinkEvent) -> bytes:
    limit = MAX_EVENT_BYTES if event.name == Hello.event_name else _MAX_CHANGE_BYTES
    if len(event.data) > limit:
        raise ValueError(f"it is over {limit:,} bytes")
    return event.data


def _describe(name: str, error: ValueError) -> str:
    why = explain(error) if isinstance(error, ValidationError) else str(error)
    return one_line(f"Something in its hub's `{name}` event can't be used: {why}.", 300)
