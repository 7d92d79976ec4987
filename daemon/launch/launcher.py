"""Starts an agent. The steps are: reserve the task, make the worktree, claim, and start.

If a step fails, or the hub is killed between two, those before it are undone.
"""

import contextlib
import os
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from agent_hub.daemon.control.controls import signed
from agent_hub.daemon.control.runner import Runner
from agent_hub.daemon.control.runs import NewChat, Run
from agent_hub.daemon.control.services import RunServices
from agent_hub.daemon.core.actor import Caller, Executor, Source
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict, HubError, Invalid
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.launch import wording
from agent_hub.daemon.launch.attempts import AttemptStore, StartAttempt
from agent_hub.daemon.launch.claims import StartClaims
from agent_hub.daemon.launch.model import StartChoices, StartRequest
from agent_hub.daemon.launch.ports import AgentCommands, Assignment, StartWindows
from agent_hub.daemon.launch.startup import StartupMonitor
from agent_hub.daemon.launch.workspace import Workspaces
from agent_hub.daemon.presence.agent import Agent, Terminal
from agent_hub.daemon.presence.evidence import Subject
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.sessions import Sessions

_INTERRUPTED = "The hub stopped before the agent had started"


@dataclass(frozen=True, slots=True)
class StartOrigin:
    """Who asks for a start, and in which folder."""

    project: str
    # The project's root, or one of its worktrees.
    folder: str
    source: Source
    # The agent that asks, if it is not the user.
    sender: Agent | None = None


@dataclass(slots=True)
class Started:
    session_id: str
    # Of a hub chat.
    run: Run | None = None
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Launcher:
    attempts: AttemptStore
    claims: StartClaims
    workspaces: Workspaces
    commands: AgentCommands
    windows: StartWindows
    startups: StartupMonitor
    runner: Runner
    services: RunServices
    sessions: Sessions
    notes: SessionNotes
    supervisor: Supervisor
    health: Health
    clock: Clock

    async def choices(self, project: str, agent: str | None) -> StartChoices:
        worktrees, no_worktree, command = self.workspaces.worktrees, None, None
        try:
            await worktrees.plan(project, project, "agent")
            command = await worktrees.setup_command(project)
        except HubError as error:
            no_worktree = str(error)
        return StartChoices(
            agents=await self.commands.choices(),
            no_worktree=no_worktree,
            worktrees=await worktrees.existing(project),
            setup_command=command,
            trusted=await self.workspaces.trusted(project, agent),
        )

    async def start(
        self, origin: StartOrigin, request: StartRequest, *, may_be_command: bool = False
    ) -> Started:
        """With `may_be_command`, a hub chat runs a prompt such as `/review` as its command."""
        if request.headless and not (request.prompt or request.task):
            raise Invalid("A headless agent needs a prompt or a task.")
        if request.version and not request.task:
            raise Invalid("`version` is the version of a task, so it needs `task`.")
        if not os.path.isdir(origin.folder):
            raise Conflict(f"The project's folder is gone: {origin.folder}.")
        if request.headless:
            agent = self.services.runtime(request.agent)[0]
        else:
            agent = await self.commands.choose(request.agent)
        role = await self.services.role(request.role, origin.project) if request.role else None
        attempt = StartAttempt(
            id=uuid.uuid4().hex, project=origin.project, folder=origin.folder, agent=agent
        )
        async with contextlib.AsyncExitStack() as reservation:
            prompt, title = request.prompt, None
            if request.task:
                reserving = self.claims.reserved(attempt, request.task, request.version)
                task = await reservation.enter_async_context(reserving)
                apart = request.worktree or origin.folder != origin.project
                prompt = wording.task_prompt(task, prompt, own_worktree=apart)
                title = one_line(f"{task.id}: {task.title}", 120)
            prompt = prompt and signed(prompt, origin.sender)
            attempt.prompted = bool(prompt)
            if prompt and not request.headless:
                self.commands.check_prompt(prompt, role)
            elif prompt and not may_be_command:
                prompt = self.commands.as_chat_prompt(agent, prompt)
            model = request.model or (role.model if role else None)
            name = wording.branch_name(title or request.prompt or "")
            assignment = Assignment(prompt, role, model, title, name)
            try:
                return await self._carry_out(attempt, origin, request, assignment)
            except Exception as error:
                if (left := await self._undo(attempt, str(error))) and isinstance(error, HubError):
                    error.args = (f"{error} {left}",)
                raise

    async def recover(self) -> None:
        """Go on with each start whose window an earlier run of the hub opened. Undo the others."""
        for attempt in await self.attempts.all():
            self.supervisor.spawn("unfinished start", self._recover(attempt))

    async def _carry_out(
        self,
        attempt: StartAttempt,
        origin: StartOrigin,
        request: StartRequest,
        assignment: Assignment,
    ) -> Started:
        notices, run = [], None
        if request.worktree:
            notices = await self.workspaces.prepare(attempt, assignment.name, setup=request.setup)

        async def claim(session_id: str, sdk_uuid: str | None) -> None:
            attempt.session_id, attempt.sdk_uuid = session_id, sdk_uuid
            await self.attempts.save(attempt)
            executor = Executor(
                session_id=session_id,
                sdk_uuid=sdk_uuid,
                agent=attempt.agent,
                adapter=self.commands.label(attempt.agent),
            )
            await self.claims.claim(attempt, Caller(origin.source, executor))

        question = None
        if request.headless:
            assert assignment.prompt
            chat = NewChat.model_construct(
                prompt=assignment.prompt,
                role=request.role,
                model=request.model,
                agent=attempt.agent,
            )
            run = await self.runner.start(attempt.folder, chat, claim)
        else:
            terminal = await self._open(attempt, assignment, claim)
            if question := await self.startups.follow(attempt, terminal, patient=False):
                notices.append(question)
                self.supervisor.spawn("start that waits", self._keep_following(attempt, terminal))
        if not question:
            await self.attempts.delete(attempt)
        assert attempt.session_id
        return Started(attempt.session_id, run, notices)

    async def _open(
        self,
        attempt: StartAttempt,
        assignment: Assignment,
        claim: Callable[[str, str | None], Awaitable[None]],
    ) -> Terminal:
        command = await self.commands.command(attempt.agent, attempt.folder, assignment)
        subject = Subject(attempt.agent, command.sdk_uuid)
        identity = await self.sessions.identities.identify(subject, self.clock.now())
        await claim(identity.session_id, command.sdk_uuid)
        self.notes.annotate(
            identity.session_id, role=assignment.role.name if assignment.role else None
        )
        return await self.windows.open(attempt.id, command, attempt.folder, assignment.name)

    async def _recover(self, attempt: StartAttempt) -> None:
        if terminal := await self.windows.find(attempt.id):
            await self._keep_following(attempt, terminal)
        elif self.startups.has_worked(attempt):
            await self.attempts.delete(attempt)
        else:
            await self._undo_unattended(attempt, _INTERRUPTED)

    async def _keep_following(self, attempt: StartAttempt, terminal: Terminal) -> None:
        try:
            await self.startups.follow(attempt, terminal, patient=True)
        except HubError as error:
            await self._undo_unattended(attempt, str(error))
        else:
            await self.attempts.delete(attempt)

    async def _undo_unattended(self, attempt: StartAttempt, why: str) -> None:
        """Nobody waits for this start's answer, so what is left of it shows in health."""
        if left := await self._undo(attempt, why):
            self.health.problem(f"start in {attempt.folder}", f"An agent did not start. {left}")

    async def _undo(self, attempt: StartAttempt, why: str) -> str:
        """Take every step back, and say what had to stay. What fails is tried at a restart."""
        steps: list[Callable[[], Awaitable[str | None]]] = [
            lambda: self.startups.abandon(attempt, why),
            lambda: self.claims.undo(attempt),
            lambda: self.workspaces.discard(attempt),
        ]
        left, failed = [], False
        for step in steps if attempt.session_id or attempt.worktree else ():
            try:
                left.append(await step())
            except HubError as error:
                left.append(f"The hub could not undo all of the start: {error}")
                failed = True
        if not failed:
            await self.attempts.delete(attempt)
        return " ".join(filter(None, left))
