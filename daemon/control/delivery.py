"""The queues of prompts for sessions in terminals.

A prompt waits in the store until the session is between turns and its terminal takes it. It is
marked as handed over before the first byte leaves, and deleted once the agent's record shows it.
A marked prompt is never handed over again, so a restart in between sends nothing twice.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Literal

from pydantic import Field

from agent_hub.daemon.control.actions import ActionRules
from agent_hub.daemon.control.prompts import (
    PendingPrompt,
    PendingPrompts,
    PromptChannel,
    PromptsChanged,
)
from agent_hub.daemon.control.record import BY_TIME, AgentRecords
from agent_hub.daemon.control.terminal import NotNow, OutgoingPrompt, TerminalControl
from agent_hub.daemon.core.clock import Clock, deadline, wait_for_event
from agent_hub.daemon.core.errors import Conflict, HubError
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import Model
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.presence.agent import Action, Agent, Lifecycle, WaitingFor
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.sessions import Sessions

MAX_QUEUED = 50
# Nothing announces that a half-typed line has gone, so a terminal is looked at this often.
_RETRY_SECONDS = 0.5
_RECORD_POLL_SECONDS = 0.1
_CURSOR_SECONDS = 0.25
# After these times without a record of the prompt: its keys are pressed again if it is still in the
# input box, its sender is told that it is queued, and it counts as not sent.
_RESUBMIT_SECONDS, _ANSWER_SECONDS, _RECORD_SECONDS = 1.5, 10.0, 45.0
WORKING = "It waits for the turn under way to end."
AWAITS_RECORD = "It was handed to the agent, whose record does not show it yet."
_BEHIND = "It waits behind an earlier prompt."
_ENDED = "The session ended before it took this."
_NO_RECORD = (
    "It was handed to the agent, but its record does not show it. Look at its terminal, where it "
    "may still wait for Enter or for your approval."
)
_DIALOGS = {
    WaitingFor.PERMISSION: "The agent waits for a permission. Answer that first.",
    WaitingFor.QUESTION: "The agent waits for the answer to a question. Answer that first.",
}
_OTHER_DIALOG = "A dialog is open in its terminal. Close that first."


class _AgentBusy(NotNow):
    """A turn or a dialog is in the way. Its end comes as an event, so the queue need not poll."""


class Delivery(Model):
    """What became of a prompt."""

    session_id: str
    delivery: Literal["delivered", "queued"] = Field(
        description="`delivered` means that the agent's own record shows it."
    )
    reason: str | None = Field(default=None, description="Why it is queued.")
    prompt_id: int | None = Field(default=None, description="Of a queued one, to withdraw it.")
    as_peer: bool = Field(default=False, description="It goes as another agent's message.")
    sent_at: float = 0.0


class DeliveryQueues:
    def __init__(
        self,
        *,
        prompts: PendingPrompts,
        records: AgentRecords,
        rules: ActionRules,
        sessions: Sessions,
        notes: SessionNotes,
        catch_up: Callable[[], Awaitable[None]],
        supervisor: Supervisor,
        clock: Clock,
    ) -> None:
        self._prompts, self._records, self._rules = prompts, records, rules
        self._sessions, self._notes, self._catch_up = sessions, notes, catch_up
        self._supervisor, self._clock = supervisor, clock
        # Each queue that has prompts has a task, and an event that wakes it.
        self._wakes: dict[tuple[str, PromptChannel], asyncio.Event] = {}
        # By prompt: its sender, who waits to hear why it is queued, or None once it is delivered.
        self._senders: dict[int, asyncio.Future[str | None]] = {}
        self._locks: dict[str, asyncio.Lock] = {}

    async def recover(self) -> None:
        """Go on with the queues that an earlier daemon left."""
        for session_id, way in {(p.session_id, p.way) for p in await self._prompts.for_terminals()}:
            self._wake(session_id, way)
            await self._count(session_id)

    def lock(self, session_id: str) -> asyncio.Lock:
        """Give the lock that whatever acts on a session's terminal holds."""
        return self._locks.setdefault(session_id, asyncio.Lock())

    def note_event(self, event: Event) -> None:
        if isinstance(event, PromptsChanged):
            self._supervisor.spawn("counting prompts", self._count(event.session_id))
        elif isinstance(event, Agent):
            for (session_id, _), wake in self._wakes.items():
                if session_id in (event.session_id, *event.aliases):
                    wake.set()

    async def send(
        self, session_id: str, text: str, way: PromptChannel, *, command: bool
    ) -> Delivery:
        if len(await self._queued(session_id, way)) >= MAX_QUEUED:
            raise Conflict(f"{MAX_QUEUED} prompts wait for this session. Withdraw some first.")
        prompt = await self._prompts.add(session_id, text, way, command=command)
        try:
            return await self._outcome(prompt)
        except HubError:
            await self._prompts.remove([prompt.id])  # its sender still has it
            raise

    async def _outcome(self, prompt: PendingPrompt) -> Delivery:
        """Wait until a stored prompt is delivered or has to wait. Raises if it fails."""
        sender = self._senders[prompt.id] = asyncio.get_running_loop().create_future()
        self._wake(prompt.session_id, prompt.way)
        try:
            async with deadline(self._clock, _ANSWER_SECONDS):
                reason = await sender
        except TimeoutError:
            reason = await self._reason_now(prompt)
        finally:
            del self._senders[prompt.id]
        return Delivery(
            session_id=prompt.session_id,
            delivery="queued" if reason else "delivered",
            reason=reason,
            prompt_id=prompt.id if reason else None,
            as_peer=prompt.way is PromptChannel.PEER,
            sent_at=prompt.created_at,
        )

    async def _reason_now(self, prompt: PendingPrompt) -> str | None:
        for stored in await self._prompts.of(prompt.session_id):
            if stored.id == prompt.id:
                return stored.reason or _BEHIND
        if await self.is_recorded(prompt.model_copy(update={"handed_at": prompt.created_at})):
            return None
        raise Conflict("The prompt was withdrawn.")

    async def is_recorded(self, prompt: PendingPrompt) -> bool:
        return prompt.handed_at is not None and bool(
            await self._records.from_prompt(
                prompt.session_id, prompt.text, cursor=prompt.record_cursor, since=prompt.handed_at
            )
        )

    def _wake(self, session_id: str, way: PromptChannel) -> None:
        if (session_id, way) not in self._wakes:
            self._wakes[session_id, way] = asyncio.Event()
            self._supervisor.run(f"prompts for {session_id}", lambda: self._drain(session_id, way))
        self._wakes[session_id, way].set()

    async def _drain(self, session_id: str, way: PromptChannel) -> None:
        wake = self._wakes[session_id, way]
        while True:
            wake.clear()
            queued = await self._queued(session_id, way)
            if not queued and not wake.is_set():
                del self._wakes[session_id, way]
                return
            if not queued:
                continue
            first = queued[0]
            try:
                await self._deliver(first)
            except NotNow as obstacle:
                for prompt in queued:
                    await self._hold(prompt, str(obstacle))
                seconds = None if isinstance(obstacle, _AgentBusy) else _RETRY_SECONDS
                await wait_for_event(self._clock, wake, seconds)
            except HubError as error:
                await self._prompts.mark_not_sent([first.id], str(error))
                if (sender := self._senders.get(first.id)) and not sender.done():
                    sender.set_exception(error)

    async def _deliver(self, prompt: PendingPrompt) -> None:
        """Hand a prompt over, unless that was done before a restart, and wait for its record."""
        if prompt.handed_at is None:
            async with self.lock(prompt.session_id):
                prompt = await self._hand_over(prompt)
        started = self._clock.monotonic() - max(self._clock.now() - (prompt.handed_at or 0), 0)
        may_resubmit = prompt.way is not PromptChannel.PEER
        while not await self.is_recorded(prompt):
            waited = self._clock.monotonic() - started
            agent = self._sessions.peek(prompt.session_id)
            if prompt.command and await self._took_command(agent):
                break
            if waited > _RECORD_SECONDS:
                raise Conflict(_NO_RECORD)
            if may_resubmit and waited > _RESUBMIT_SECONDS:
                may_resubmit = False
                await self._submit_again(prompt)
            await self._clock.sleep(max(_RECORD_POLL_SECONDS, waited / 10))
        await self._prompts.remove([prompt.id])
        self._tell(prompt, None)

    async def _took_command(self, agent: Agent | None) -> bool:
        """A command that ends the session or opens a dialog shows in its status, not its record."""
        if agent is None or not agent.lifecycle.live or agent.waiting_for is WaitingFor.DIALOG:
            return True
        control = self._rules.control(agent, Action.SEND)
        return control is not None and await control.took_command(agent)

    async def _submit_again(self, prompt: PendingPrompt) -> None:
        with contextlib.suppress(HubError):
            async with self.lock(prompt.session_id):
                await self._catch_up()
                agent = self._ready(prompt)
                if control := self._rules.control(agent, Action.SEND):
                    await control.submit_again(agent, _outgoing(prompt))

    async def _hand_over(self, prompt: PendingPrompt) -> PendingPrompt:
        await self._catch_up()
        agent = self._ready(prompt)
        inbox = self._rules.peer_inbox(agent) if prompt.way is PromptChannel.PEER else None
        control = (
            None if prompt.way is PromptChannel.PEER else self._rules.control(agent, Action.SEND)
        )
        if control:
            await control.check(agent)
        elif not inbox:
            raise NotNow(agent.cannot.get(Action.SEND, "It takes no message from another agent."))
        cursor = await self._record_end(prompt.session_id, control)
        marked = await self._prompts.mark_handed(prompt.id, cursor, AWAITS_RECORD)
        if marked is None:
            raise NotNow("It was withdrawn.")
        try:
            await self._catch_up()
            if (now := self._ready(prompt)).pid != agent.pid:
                raise NotNow("The session has just moved to another process.")
            if control:
                await control.send(now, _outgoing(prompt))
            elif inbox:
                await inbox.post(now, prompt.text)
        except NotNow as obstacle:
            await self._prompts.explain(prompt.id, str(obstacle))
            # Marking the prompt and explaining it each wake the queue. Without the pause below, it
            # would try again at once, without end.
            self._tell(prompt, str(obstacle))
            await self._clock.sleep(_RETRY_SECONDS)
            raise
        return marked

    async def _record_end(self, session_id: str, control: TerminalControl | None) -> str | None:
        """Give the record's end, unless that takes long and the prompt's time will do instead."""
        reading = self._supervisor.complete("reading a record", self._records.end(session_id))
        seconds = _CURSOR_SECONDS if control and control.record_has_times else None
        with contextlib.suppress(TimeoutError):
            async with deadline(self._clock, seconds):
                return await reading
        return BY_TIME

    def _ready(self, prompt: PendingPrompt) -> Agent:
        """Give the session if it is in a state to take the prompt, or raise why it is not."""
        agent = self._sessions.peek(prompt.session_id)
        if agent is None or not self._rules.in_terminal(agent):
            raise Conflict(_ENDED)
        if agent.lifecycle is Lifecycle.WAITING:
            raise _AgentBusy(_DIALOGS.get(agent.waiting_for or WaitingFor.DIALOG, _OTHER_DIALOG))
        if agent.lifecycle is Lifecycle.WORKING and prompt.way is not PromptChannel.STEER:
            raise _AgentBusy(WORKING)
        # Its process may have become uncertain since the prompt was queued.
        if prompt.way is not PromptChannel.PEER and (why := agent.cannot.get(Action.SEND)):
            raise NotNow(why)
        return agent

    async def _hold(self, prompt: PendingPrompt, reason: str) -> None:
        if prompt.reason != reason:
            await self._prompts.explain(prompt.id, reason)
        self._tell(prompt, reason)

    def _tell(self, prompt: PendingPrompt, reason: str | None) -> None:
        if (sender := self._senders.get(prompt.id)) and not sender.done():
            sender.set_result(reason)

    async def _queued(self, session_id: str, way: PromptChannel) -> list[PendingPrompt]:
        prompts = await self._prompts.of(session_id)
        return [prompt for prompt in prompts if prompt.way is way and prompt.state == "queued"]

    async def _count(self, session_id: str) -> None:
        states = [
            p.state for p in await self._prompts.of(session_id) if p.way is not PromptChannel.RUN
        ]
        self._notes.annotate(
            session_id,
            queued_prompts=states.count("queued"),
            unsent_prompts=states.count("not_sent"),
        )


def _outgoing(prompt: PendingPrompt) -> OutgoingPrompt:
    return OutgoingPrompt(
        prompt.text, command=prompt.command, steer=prompt.way is PromptChannel.STEER
    )
