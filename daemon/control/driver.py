"""One run, from the agent's start to its exit: its turns, its streamed text and how it ends."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from agent_hub.daemon.control.prompts import PendingPrompt
from agent_hub.daemon.control.run_journal import RunJournal
from agent_hub.daemon.control.runs import Role, Run
from agent_hub.daemon.control.runtime import (
    MAX_PASSAGE,
    Conversation,
    Launch,
    RunState,
    Runtime,
    TurnEnd,
)
from agent_hub.daemon.core.errors import Conflict, HubError
from agent_hub.daemon.core.text import duration
from agent_hub.daemon.inbox.questions import Decision, Need

MAX_QUEUED = 8
# An agent that has not stopped this long after a cancel is ended.
_CANCEL_SECONDS = 5.0


@dataclass(frozen=True, slots=True)
class RunPlan:
    """What a run is to do."""

    agent: str
    runtime: Runtime
    launch: Launch
    prompt: str
    role: Role | None = None
    seconds: float | None = None
    # The stored copy of `prompt`. A task author has none, as it can't be sent a prompt again.
    prompt_id: int | None = None


class Driver:
    """It is the `Audience` of its conversation."""

    def __init__(
        self,
        run: Run,
        plan: RunPlan,
        announce: Callable[..., None],
        ask: Callable[[Need], Awaitable[Decision]],
        check_alone: Callable[[], None],
        journal: RunJournal,
    ) -> None:
        """`check_alone` raises a HubError if another program has taken the session up."""
        self.run, self.plan = run, plan
        self._announce, self._ask, self._check_alone = announce, ask, check_alone
        self.journal = journal
        self._queued: deque[PendingPrompt] = deque()
        # The id of this turn's prompt, until the agent confirms that it has it.
        self._unconfirmed = plan.prompt_id
        self._conversation: Conversation | None = None
        self._deadline: asyncio.Timeout | None = None
        self._cancelled = False
        # `started` is set once the agent takes prompts, and `done` once the run's end is stored.
        self.started, self.done = asyncio.Event(), asyncio.Event()
        self.refusal: HubError | None = None
        # It takes no more prompts.
        self.closing = False

    @property
    def pid(self) -> int | None:
        return self._conversation.pid if self._conversation else None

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

    def cancel(self) -> None:
        if self.closing:
            return
        self._cancelled = self.closing = True
        if self._conversation:
            self._conversation.cancel()
        if self._deadline and not self._deadline.expired():
            patience = _CANCEL_SECONDS if self._conversation else 0
            self._deadline.reschedule(asyncio.get_running_loop().time() + patience)

    def prompt_taken(self) -> None:
        if self._unconfirmed:
            self.journal.prompt_taken(self._unconfirmed)
        self._unconfirmed = None

    def passage_recorded(self) -> None:
        self.journal.passage_ended()

    def hear(self, text: str, *, opens: bool) -> None:
        self.prompt_taken()
        if opens:
            self.journal.passage_ended()
        self.run.text = (text if opens else self.run.text + text)[-MAX_PASSAGE:]
        self.journal.passage_grew(self.run.text)
        self._tell("text", text=text, opens=opens)

    async def ask(self, need: Need) -> Decision:
        self.prompt_taken()
        return await self._ask(need)

    async def drive(self) -> TurnEnd:
        """Run every prompt, and return once the agent's processes are gone."""
        writing = asyncio.create_task(self.journal.write_until_cancelled())
        try:
            async with asyncio.timeout(self.plan.seconds) as self._deadline:
                end = await self._turns()
        except TimeoutError:
            limit = f"It reached its time limit of {duration(self.plan.seconds or 0)}."
            end = TurnEnd(RunState.FAILED, limit)
            end = TurnEnd(RunState.CANCELLED) if self._cancelled else end
        except HubError as error:
            self.refusal, end = error, TurnEnd(RunState.FAILED, str(error))
        finally:
            self.closing, self._deadline = True, None
            try:
                if self._conversation:
                    await self._conversation.close()
            finally:
                writing.cancel()
                await asyncio.wait([writing])
        if end.error and self.run.queued:
            end = replace(end, error=f"{end.error} Queued prompts not sent: {self.run.queued}.")
        return end

    async def _turns(self) -> TurnEnd:
        if self._cancelled:
            return TurnEnd(RunState.CANCELLED)
        self._conversation = await self.plan.runtime.start(self.plan.launch)
        prompt = self.plan.prompt
        while True:
            self._check_alone()  # seconds have passed since the prompt was accepted
            self.started.set()
            self.run.queued, self.run.text = len(self._queued), ""
            self._tell("start", prompt=prompt)
            end = await self._conversation.send(prompt, self)
            if end.state is not RunState.FINISHED:
                return end
            self.prompt_taken()
            self.passage_recorded()
            if self._cancelled or not self._queued:
                return end
            following = self._queued.popleft()
            prompt, self._unconfirmed = following.text, following.id
            self._tell("end", state=end.state)

    def _tell(self, kind: str, **fields: Any) -> None:
        self._announce(self.run, kind, **fields)
