"""Send, interrupt, stop and resume, for any session: a hub chat, a terminal, or an ended one."""

from collections.abc import Awaitable, Callable
from typing import Literal

from pydantic import Field

from agent_hub.daemon.control.actions import SUSPENDED, ActionRules
from agent_hub.daemon.control.delivery import AWAITS_RECORD, WORKING, Delivery, DeliveryQueues
from agent_hub.daemon.control.prompts import PendingPrompt, PendingPrompts, PromptChannel
from agent_hub.daemon.control.record import AgentRecords, reply_in
from agent_hub.daemon.control.runner import Runner
from agent_hub.daemon.control.runs import NextPrompt, Prompt
from agent_hub.daemon.control.runtime import RunState
from agent_hub.daemon.control.screen import visible
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict, HubError, Invalid, Unavailable
from agent_hub.daemon.core.model import Input, Model
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.presence.agent import Action, Agent, Lifecycle
from agent_hub.daemon.presence.evidence import Process
from agent_hub.daemon.presence.sessions import Sessions

_INTERRUPT_SECONDS, _STOP_SECONDS, _RESUME_SECONDS, _RUN_RECORD_SECONDS = 10.0, 15.0, 45.0, 30.0
_POLL_SECONDS = 0.1
_BETWEEN_TURNS = (Lifecycle.IDLE, Lifecycle.FAILED)
_NOT_UP = (
    "has not come up in its new window, where it may be asking something. "
    "Run `tmux attach -t agent-hub` to see it."
)
_VERBS = {Action.SEND: "send to"}


class SendRequest(Input):
    text: Prompt
    command: bool = Field(default=False, description="Mean a leading `/` or `!` as a command.")
    steer: bool = Field(default=False, description="Join the turn under way, if the agent can.")
    as_peer: bool = Field(
        default=False, description="Use the agent's inbox, where it counts as another agent's."
    )


class SentPrompt(Input):
    text: Prompt
    sent_at: float = Field(description="As the answer to `send` gave it.")


class PromptReply(Model):
    state: Literal["queued", "not_sent", "withdrawn", "working", "finished"]
    text: str | None = Field(default=None, description="The agent's last words in that turn.")
    reason: str | None = None


class Controls:
    def __init__(
        self,
        *,
        rules: ActionRules,
        queues: DeliveryQueues,
        prompts: PendingPrompts,
        records: AgentRecords,
        runner: Runner,
        sessions: Sessions,
        agent_of: Callable[[str], Awaitable[Agent]],
        clock: Clock,
    ) -> None:
        self._rules, self._queues, self._prompts, self._records = rules, queues, prompts, records
        self._runner, self._terminals, self._sessions = runner, rules.terminals, sessions
        self._agent_of, self._clock = agent_of, clock
        # By session: the process of a window that `resume` opened, until the session is live there.
        self._windows: dict[str, Process] = {}

    async def wait_for_resume(self, name: str) -> Agent:
        """Give a session once no `resume` of it is under way, so that no run starts beside one."""
        agent = await self._agent_of(name)
        if not agent.lifecycle.live:
            async with self._queues.lock(agent.session_id):
                agent = await self._agent_of(agent.session_id)
                self._check_no_window(agent)
        return agent

    def _check_no_window(self, agent: Agent) -> None:
        process = self._windows.get(agent.session_id)
        if process is None or agent.lifecycle.live:
            return
        if agent.since < (process.ran_at or 0) and self._terminals.is_alive(process):
            raise Conflict(f"{agent.session_id} was resumed, and {_NOT_UP}")
        del self._windows[agent.session_id]

    async def send(self, name: str, request: SendRequest, sender: Agent | None = None) -> Delivery:
        """Give a session a prompt. `sender` is the agent that it comes from, if not the user."""
        agent = await self.wait_for_resume(name)
        if request.command and (sender or request.as_peer):
            raise Invalid("A message from another agent is always text, and can't be a command.")
        if not visible(request.text):
            raise Invalid("text: it must not be blank.")
        text = signed(request.text, sender)
        if request.as_peer or (sender and agent.takes_peer_messages):
            if not agent.takes_peer_messages:
                raise Conflict(f"{agent.session_id} has no inbox for other agents' messages.")
            return await self._queues.send(
                agent.session_id, text, PromptChannel.PEER, command=False
            )
        _require(agent, Action.SEND)
        if not self._rules.in_terminal(agent):
            if not request.command:
                text = self._terminals.as_plain_text(agent.agent, text)
            return await self._send_to_run(agent, text, steer=request.steer)
        control = self._rules.control(agent, Action.SEND)
        way = (
            PromptChannel.STEER
            if request.steer and control and control.steers
            else PromptChannel.TERMINAL
        )
        return await self._queues.send(agent.session_id, text, way, command=request.command)

    async def prompts(self, name: str) -> list[PendingPrompt]:
        """List a session's prompts that are queued or were not sent."""
        return (await self._runner.status((await self._agent_of(name)).session_id)).prompts

    async def send_again(self, name: str, prompt_id: int) -> Delivery:
        """Send a prompt that was not sent, in the way that reaches the session now."""
        agent = await self.wait_for_resume(name)
        # What may take seconds comes first, so that a restart meanwhile finds the prompt stored.
        stored = [each for each in await self._prompts.of(agent.session_id) if each.id == prompt_id]
        arrived = bool(stored) and await self._queues.is_recorded(stored[0])
        prompt = await self._prompts.discard(agent.session_id, prompt_id)
        if arrived:
            return Delivery(
                session_id=agent.session_id, delivery="delivered", sent_at=prompt.created_at
            )
        as_peer = prompt.way is PromptChannel.PEER
        request = SendRequest.model_construct(
            text=prompt.text, command=prompt.command, as_peer=as_peer
        )
        try:
            if prompt.way is PromptChannel.RUN and not self._rules.in_terminal(agent):
                # It was stored as the run was to get it, so a text is escaped already.
                _require(agent, Action.SEND)
                return await self._send_to_run(agent, prompt.text, steer=False)
            return await self.send(agent.session_id, request)
        except HubError as error:
            kept = await self._prompts.add(
                agent.session_id, prompt.text, prompt.way, command=prompt.command
            )
            await self._prompts.mark_not_sent([kept.id], str(error))
            raise

    async def withdraw(self, name: str, prompt_id: int) -> PendingPrompt:
        """Take back a queued prompt, or discard one that was not sent."""
        session_id = (await self._agent_of(name)).session_id
        withdrawn = await self._prompts.withdraw(session_id, prompt_id)
        return withdrawn or await self._runner.discard(session_id, prompt_id)

    async def reply(self, name: str, sent: SentPrompt) -> PromptReply:
        """Say how far a prompt has come, and what the agent has answered."""
        agent = await self._agent_of(name)
        for prompt in await self._prompts.of(agent.session_id):
            if prompt.created_at >= sent.sent_at and prompt.text.endswith(sent.text):
                return PromptReply(state=prompt.state, reason=prompt.reason)
        agent = await self._agent_of(agent.session_id)
        messages = await self._records.from_prompt(
            agent.session_id, sent.text, cursor=None, since=sent.sent_at
        )
        running = (await self._runner.status(agent.session_id)).state is RunState.RUNNING
        busy = running or agent.lifecycle in (Lifecycle.WORKING, Lifecycle.WAITING)
        if not messages:
            return PromptReply(state="working" if running else "withdrawn")
        text, ended = reply_in(messages)
        failure = agent.activity or agent.reason if agent.lifecycle is Lifecycle.FAILED else None
        state: Literal["working", "finished"] = "working" if busy and not ended else "finished"
        return PromptReply(state=state, text=text, reason=None if ended else failure)

    async def interrupt(self, name: str) -> Agent:
        """End a session's turn. One that is between turns is left as it is."""
        session_id = (await self._agent_of(name)).session_id
        async with self._queues.lock(session_id):
            cancelled = await self._cancel_run(session_id)
            last_prompt = await self._records.last_prompt(session_id)
            agent = await self._agent_of(session_id)
            if cancelled or agent.lifecycle in _BETWEEN_TURNS:
                return agent
            _require(agent, Action.INTERRUPT)
            if control := self._rules.control(agent, Action.INTERRUPT):
                await control.interrupt(agent, last_prompt)
            agent = await self._wait(
                session_id,
                lambda now: Action.INTERRUPT not in now.can,
                _INTERRUPT_SECONDS,
                "was interrupted, but its turn goes on. Look at its terminal.",
            )
            if agent.lifecycle is Lifecycle.WAITING:
                raise Conflict(f"{session_id} opened a dialog just then, which is left as it is.")
            return agent

    async def stop(self, name: str) -> Agent:
        """End a session in the way that its agent takes for a clean exit."""
        session_id = (await self._agent_of(name)).session_id
        async with self._queues.lock(session_id):
            if not await self._cancel_run(session_id):
                agent = await self._agent_of(session_id)
                _require(agent, Action.STOP)
                await self._ask_to_exit(agent)
            return await self._wait(
                session_id,
                lambda now: not now.lifecycle.live,
                _STOP_SECONDS,
                "was asked to exit, and still runs. Look at its terminal.",
            )

    async def resume(self, name: str) -> Agent:
        """Open an ended session in a new tmux window, and wait until it is live there."""
        session_id = (await self._agent_of(name)).session_id
        async with self._queues.lock(session_id):
            agent = await self._agent_of(session_id)
            _require(agent, Action.RESUME)
            self._check_no_window(agent)
            if (await self._runner.status(session_id)).state is RunState.RUNNING:
                raise Conflict(f"Can't resume {session_id}. It has just started as a hub chat.")
            resume = await self._sessions.resume(session_id, agent.cwd)
            if resume is None or resume.folder is None:
                raise Conflict(f"Can't resume {session_id}: its folder {agent.cwd} is gone.")
            process = await self._terminals.open_window(resume, agent.title or agent.agent)
            self._windows[session_id] = process
            self._terminals.note_resumed(agent, resume.folder, process)
            agent = await self._wait(
                session_id,
                lambda now: now.lifecycle.live or not self._terminals.is_alive(process),
                _RESUME_SECONDS,
                _NOT_UP,
            )
            del self._windows[session_id]
            if not agent.lifecycle.live:
                raise Conflict(f"The agent exited at once. To see why, run: {resume.shell_line()}")
            return agent

    async def _cancel_run(self, session_id: str) -> bool:
        """Cancel the hub's own run of a session, and tell whether there was one."""
        if (await self._runner.status(session_id)).state is not RunState.RUNNING:
            return False
        await self._runner.cancel(session_id)
        return True

    async def _ask_to_exit(self, agent: Agent) -> None:
        processes = self._sessions.own_processes(agent.session_id)
        if control := self._rules.control(agent, Action.STOP):
            try:
                return await control.stop(agent)
            except Conflict:  # its terminal takes no command now
                if not processes:
                    raise
        if any(self._terminals.is_suspended(process.pid) for process in processes):
            raise Conflict(f"Can't stop {agent.session_id}. {SUSPENDED}")
        if not [process for process in processes if self._terminals.terminate(process)]:
            raise Conflict(
                f"Can't stop {agent.session_id}: no process of its own has the pid and start time "
                "that it reported. Close it in its terminal."
            )

    async def _send_to_run(self, agent: Agent, text: str, *, steer: bool) -> Delivery:
        session_id, sent_at = agent.session_id, self._clock.now()
        cursor = await self._records.end(session_id)
        prompt = NextPrompt.model_construct(prompt=text, steer=steer)
        run = await self._runner.send(session_id, prompt)
        answer = Delivery(session_id=session_id, delivery="queued", sent_at=sent_at)
        if run.queued:
            waiting = [p.id for p in await self.prompts(session_id) if p.text == text]
            answer.reason, answer.prompt_id = WORKING, max(waiting, default=None)
            return answer
        deadline = self._clock.monotonic() + _RUN_RECORD_SECONDS
        while self._clock.monotonic() < deadline:
            status = await self._runner.status(session_id)
            if await self._records.from_prompt(session_id, text, cursor=cursor, since=sent_at):
                return answer.model_copy(update={"delivery": "delivered"})
            if status.state is not RunState.RUNNING:
                raise Conflict(status.error or "The run ended, and its record lacks the prompt.")
            await self._clock.sleep(_POLL_SECONDS)
        return answer.model_copy(update={"reason": AWAITS_RECORD})

    async def _wait(
        self, session_id: str, reached: Callable[[Agent], bool], seconds: float, failure: str
    ) -> Agent:
        deadline = self._clock.monotonic() + seconds
        while not reached(agent := await self._agent_of(session_id)):
            if self._clock.monotonic() > deadline:
                raise Unavailable(f"{session_id} {failure}")
            await self._clock.sleep(_POLL_SECONDS)
        return agent


def signed(text: str, sender: Agent | None) -> str:
    """Start an agent's message with a line that names its sender."""
    if sender is None:
        return text
    title = f' ("{one_line(sender.title, 80)}")' if sender.title else ""
    return f"Message from the agent {sender.session_id}{title}, not from your user:\n\n{text}"


def _require(agent: Agent, action: Action) -> None:
    if action in agent.can:
        return
    why = agent.cannot.get(action, "")
    if action is Action.SEND and agent.takes_peer_messages:
        why += " With `--as-peer` (`as_peer`), it gets the text as another agent's message."
    raise Conflict(f"Can't {_VERBS.get(action, action)} {agent.session_id}. {why}")
