"""One run, from the agent's start to its exit: its turns, its streamed text and how it ends."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Literal

from agent_hub.daemon.control.planner import RunPlan
from agent_hub.daemon.control.prompts import PendingPrompt
from agent_hub.daemon.control.run_journal import RunJournal
from agent_hub.daemon.control.runs import ChatEvent, Run
from agent_hub.daemon.control.runtime import (
    MAX_PASSAGE,
    Conversation,
    RunState,
    Steerable,
    TurnEnd,
    TurnListener,
    abilities_of,
    pids_of,
    sdk_uuid_of,
)
from agent_hub.daemon.core.clock import Clock, Timer
from agent_hub.daemon.core.errors import Conflict, HubError, Unavailable
from agent_hub.daemon.core.text import duration
from agent_hub.daemon.inbox.questions import Decision, Need

MAX_QUEUED = 8
# An agent that has not stopped this long after a cancel is ended.
_CANCEL_SECONDS = 5.0


class Driver(TurnListener):
    def __init__(
        self,
        run: Run,
        plan: RunPlan,
        *,
        announce: Callable[[ChatEvent], None],
        ask: Callable[[Need], Awaitable[Decision]],
        check_alone: Callable[[], None],
        journal: RunJournal,
        clock: Clock,
        conversation: Conversation | None = None,
    ) -> None:
        """`check_alone` raises a HubError if another program has taken the session up.

        Without a `conversation` that has started already, the driver starts one.
        """
        self.run, self.plan = run, plan
        self._announce, self._ask, self._check_alone = announce, ask, check_alone
        self.journal, self._clock = journal, clock
        self._queued: deque[PendingPrompt] = deque()
        # The id of this turn's prompt, until the agent confirms that it has it.
        self._unconfirmed = plan.prompt_id
        self._conversation, self._closed = conversation, False
        self._timers: list[Timer] = []
        self._deadline: asyncio.Timeout | None = None
        self._cancelled = False
        # `started` is set once the agent takes prompts, and `done` once the run's end is stored.
        self.started, self.done = asyncio.Event(), asyncio.Event()
        self.refusal: HubError | None = None
        # Once this is true, the run takes no more prompts.
        self.closing = False

    @property
    def pid(self) -> int | None:
        return self._conversation.pid if self._conversation else None

    @property
    def pids(self) -> set[int]:
        return pids_of(self._conversation) if self._conversation else set()

    @property
    def queued_ids(self) -> list[int]:
        return [prompt.id for prompt in self._queued]

    @property
    def unsent_ids(self) -> list[int]:
        return [self._unconfirmed, *self.queued_ids] if self._unconfirmed else self.queued_ids

    def withdraw(self, prompt_id: int) -> PendingPrompt | None:
        """Take a prompt out of the queue, if it is still there."""
        prompt = next((each for each in self._queued if each.id == prompt_id), None)
        if prompt:
            self._queued.remove(prompt)
            self.run.queued = len(self._queued)
        return prompt

    def queue(self, prompt: PendingPrompt) -> None:
        if self.run.queued >= MAX_QUEUED:
            raise Conflict(f"{MAX_QUEUED} prompts wait for this turn to end, which is the limit.")
        self._queued.append(prompt)
        self.run.queued += 1

    async def steer(self, prompt: PendingPrompt) -> None:
        """Add a prompt to the turn under way."""
        if not abilities_of(self.plan.runtime).steer:
            raise Conflict(
                f"The agent {self.plan.agent} takes no prompt in the middle of a turn. "
                "Send it without `steer`, and it waits for the turn's end."
            )
        if not (self.started.is_set() and isinstance(self._conversation, Steerable)):
            raise Conflict("The turn has not begun yet, so there is nothing to steer. Send again.")
        await self._conversation.steer(prompt.text)
        await self.journal.prompt_steered(prompt.id)

    def cancel(self) -> None:
        if self.closing:
            return
        self._cancelled = self.closing = True
        if self._conversation and self.started.is_set():
            self._conversation.cancel()
            self._timers.append(self._clock.call_later(_CANCEL_SECONDS, self._expire))
        else:
            self._expire()

    def prompt_taken(self) -> None:
        if self._unconfirmed:
            self.journal.prompt_taken(self._unconfirmed)
        self._unconfirmed = None

    def passage_recorded(self) -> None:
        self.journal.passage_ended()

    def text_streamed(self, text: str, *, opens: bool) -> None:
        self.prompt_taken()
        if opens:
            self.journal.passage_ended()
        self.run.text = (text if opens else self.run.text + text)[-MAX_PASSAGE:]
        self.journal.passage_grew(self.run.text)
        self._announce(self.event("text", text=text, opens=opens))

    async def ask(self, need: Need) -> Decision:
        self.prompt_taken()
        return await self._ask(need)

    async def drive(self) -> TurnEnd:
        """Run every prompt, and return once the agent's processes are gone."""
        writing = asyncio.create_task(self.journal.write_until_cancelled())
        if self.plan.seconds is not None:
            self._timers.append(self._clock.call_later(self.plan.seconds, self._expire))
        try:
            async with asyncio.timeout(None) as self._deadline:  # noqa: TID251 (set by the clock)
                end = await self._turns()
        except TimeoutError:
            limit = f"It reached its time limit of {duration(self.plan.seconds or 0)}."
            end = TurnEnd(RunState.FAILED, limit)
            end = TurnEnd(RunState.CANCELLED) if self._cancelled else end
        except HubError as error:
            self.refusal, end = error, TurnEnd(RunState.FAILED, str(error))
        finally:
            self.closing, self._deadline = True, None
            for timer in self._timers:
                timer.cancel()
            try:
                await self.close()
            finally:
                writing.cancel()
                await asyncio.wait([writing])
        if end.error and self.run.queued:
            end = replace(end, error=f"{end.error} Queued prompts not sent: {self.run.queued}.")
        return end

    async def close(self) -> None:
        """End the agent, once."""
        if self._conversation and not self._closed:
            self._closed = True
            await self._conversation.close()

    def event(
        self,
        kind: Literal["start", "text", "end"],
        *,
        state: RunState = RunState.RUNNING,
        prompt: str | None = None,
        text: str = "",
        opens: bool = False,
    ) -> ChatEvent:
        """Make an event of this run. It gets its `seq` when it is announced."""
        return ChatEvent(
            type=kind,
            session_id=self.run.session_id,
            seq=0,
            purpose=self.run.purpose,
            state=state,
            prompt=prompt,
            text=text,
            opens=opens,
        )

    def _expire(self) -> None:
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)

    async def _turns(self) -> TurnEnd:
        if self._cancelled:
            return TurnEnd(RunState.CANCELLED)
        launch = self.plan.launch
        self._conversation = self._conversation or await self.plan.runtime.start(launch)
        if sdk_uuid_of(self._conversation, launch) != launch.sdk_uuid:
            raise Unavailable(
                f"The agent {self.plan.agent} opened another session in place of this one, so "
                "nothing was sent. Start a new chat."
            )
        if self._cancelled:
            return TurnEnd(RunState.CANCELLED)
        prompt = self.plan.prompt
        while True:
            self._check_alone()  # seconds have passed since the prompt was accepted
            self.started.set()
            self.run.queued, self.run.text = len(self._queued), ""
            self._announce(self.event("start", prompt=prompt))
            end = await self._conversation.send(prompt, self)
            if end.state is not RunState.FINISHED:
                return end
            self.prompt_taken()
            self.passage_recorded()
            if self._cancelled or not self._queued:
                return end
            following = self._queued.popleft()
            prompt, self._unconfirmed = following.text, following.id
            self._announce(self.event("end", state=end.state))
