"""One run, from the agent's start to its exit: its turns, its streamed text and how it ends."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from agent_hub.daemon.errors import Conflict, HubError
from agent_hub.daemon.questions import Decision, Need
from agent_hub.daemon.runs import Role, Run
from agent_hub.daemon.runtime import MAX_PASSAGE, Conversation, Launch, RunState, Runtime, TurnEnd
from agent_hub.daemon.text import duration

MAX_QUEUED = 8
# An agent that has not stopped this long after a cancel is ended.
_CANCEL_SECONDS = 5.0


@dataclass(frozen=True, slots=True)
class Errand:
    """What a run is to do."""

    agent: str
    runtime: Runtime
    launch: Launch
    prompt: str
    role: Role | None = None
    seconds: float | None = None


class Driver:
    """It is the `Audience` of its conversation."""

    def __init__(
        self,
        run: Run,
        errand: Errand,
        announce: Callable[..., None],
        ask: Callable[[Need], Awaitable[Decision]],
        check_alone: Callable[[], None],
    ) -> None:
        """`check_alone` raises a HubError if another program has taken the session up."""
        self.run, self.errand = run, errand
        self._announce, self._ask, self._check_alone = announce, ask, check_alone
        self._prompts = deque([errand.prompt])
        self._conversation: Conversation | None = None
        self._deadline: asyncio.Timeout | None = None
        self._cancelled = False
        # The agent takes prompts; and the run is over, stored and announced.
        self.started, self.done = asyncio.Event(), asyncio.Event()
        self.refusal: HubError | None = None
        # It takes no more prompts.
        self.closing = False

    @property
    def pid(self) -> int | None:
        return self._conversation.pid if self._conversation else None

    def queue(self, prompt: str) -> None:
        if self.run.queued >= MAX_QUEUED:
            raise Conflict(f"{MAX_QUEUED} prompts wait for this turn to end, which is the limit.")
        self._prompts.append(prompt)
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

    def hear(self, text: str, *, opens: bool) -> None:
        self.run.text = (text if opens else self.run.text + text)[-MAX_PASSAGE:]
        self._tell("text", text=text, opens=opens)

    async def ask(self, need: Need) -> Decision:
        return await self._ask(need)

    async def drive(self) -> TurnEnd:
        """Run every prompt, and return once the agent's processes are gone."""
        try:
            async with asyncio.timeout(self.errand.seconds) as self._deadline:
                end = await self._turns()
        except TimeoutError:
            limit = f"It reached its time limit of {duration(self.errand.seconds or 0)}."
            end = TurnEnd(RunState.FAILED, limit)
            end = TurnEnd(RunState.CANCELLED) if self._cancelled else end
        except HubError as error:
            self.refusal, end = error, TurnEnd(RunState.FAILED, str(error))
        finally:
            self.closing, self._deadline = True, None
            if self._conversation:
                await self._conversation.close()
        if end.error and self.run.queued:
            end = replace(end, error=f"{end.error} Queued prompts not sent: {self.run.queued}.")
        return end

    async def _turns(self) -> TurnEnd:
        if self._cancelled:
            return TurnEnd(RunState.CANCELLED)
        self._conversation = await self.errand.runtime.start(self.errand.launch)
        while True:
            self._check_alone()  # seconds have passed since the prompt was accepted
            self.started.set()
            prompt = self._prompts.popleft()
            self.run.queued, self.run.text = len(self._prompts), ""
            self._tell("start", prompt=prompt)
            end = await self._conversation.send(prompt, self)
            if end.state is not RunState.FINISHED or self._cancelled or not self._prompts:
                return end
            self._tell("end", state=end.state)

    def _tell(self, kind: str, **fields: Any) -> None:
        self._announce(self.run, kind, **fields)
