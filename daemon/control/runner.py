"""The sessions that the hub drives: starting one, sending to one, and cancelling its turn.

An agent's process lives for one run, and the next prompt resumes the session in a new one. So an
idle chat costs nothing, and a terminal may take the session up between runs.
"""

import asyncio
import contextlib
import itertools
import os
import time
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from agent_hub.daemon.control import authoring
from agent_hub.daemon.control.driver import Driver, RunPlan
from agent_hub.daemon.control.hosted import HostedProcesses
from agent_hub.daemon.control.prompts import PendingPrompt, PendingPrompts
from agent_hub.daemon.control.run_journal import RunJournal
from agent_hub.daemon.control.run_store import RunStore
from agent_hub.daemon.control.runs import (
    ChatEvent,
    NewChat,
    NextPrompt,
    Role,
    Run,
    RunStatus,
    TaskWish,
)
from agent_hub.daemon.control.runtime import Confinement, Launch, RunState, Runtime, TurnEnd
from agent_hub.daemon.control.trust import Trust
from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.errors import Conflict, HubError, NotFound, Unavailable
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.history.chat import Chat
from agent_hub.daemon.inbox.service import Inbox
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.evidence import Subject
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.sessions import Sessions

CUT_SHORT = "This run was cut short when the hub stopped or restarted."
_NOT_SENT = {
    RunState.CUT_SHORT: "The hub stopped before the agent took it.",
    RunState.FAILED: "The run failed before the agent took it.",
}
_STOPPED = "The run was stopped before the agent took it."


class RunServices(Protocol):
    """What a run needs from the adapters and from other features."""

    def runtime(self, agent: str | None) -> tuple[str, Runtime]:
        """Give an agent's name and runtime, by default the first. Raises for a read-only one."""

    async def role(self, name: str, project: str) -> Role: ...

    async def agent(self, session_id: str) -> Agent: ...

    async def chat(self, session_id: str) -> Chat: ...

    async def project_of(self, cwd: str) -> str: ...

    async def tasks_by(self, session_id: str, project: str) -> list[str]: ...

    async def environment(self) -> dict[str, str]: ...

    def mcp_command(self, *arguments: str) -> list[str]: ...


class Runner:
    def __init__(
        self,
        *,
        store: RunStore,
        prompts: PendingPrompts,
        trust: Trust,
        sessions: Sessions,
        notes: SessionNotes,
        hosted: HostedProcesses,
        bus: Bus,
        inbox: Inbox,
        settings: Settings,
        services: RunServices,
        spawn: Callable[[str, Coroutine[Any, Any, object]], asyncio.Task[None]],
    ) -> None:
        self._store, self._sessions, self._bus, self._inbox = store, sessions, bus, inbox
        self._settings, self._services, self._spawn = settings, services, spawn
        self._prompts, self._trust = prompts, trust
        self._notes, self._hosted, self._drivers = notes, hosted, hosted.drivers
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._numbers = itertools.count(1)
        self._stopping = False
        self.on_end: Listeners[[Run]] = Listeners()

    async def start(self, project: str, wish: NewChat) -> Run:
        role = await self._services.role(wish.role, project) if wish.role else None
        model = wish.model or (role.model if role else None)
        plan = await self._plan(wish.agent, project, wish.prompt, role, model)
        return await self._begin_new(plan)

    async def author(self, project: str, wish: TaskWish) -> Run:
        plan = await self._plan(None, project, wish.prompt, None, wish.model)
        session_id, turns = await self._mint(plan), self._settings.author_max_turns
        tools = ",".join(authoring.HUB_TOOLS)
        launch = replace(
            plan.launch,
            instructions=authoring.INSTRUCTIONS.format(turns=turns, project=project),
            confinement=Confinement(authoring.HUB_TOOLS, turns),
            mcp_command=self._services.mcp_command(
                "--project", project, "--tools", tools, "--session", session_id
            ),
        )
        await self._store.add_author(session_id, project, wish.prompt)
        seconds = self._settings.author_timeout_seconds
        return await self._begin(session_id, replace(plan, launch=launch, seconds=seconds))

    async def send(self, session_id: str, wish: NextPrompt) -> Run:
        if not wish.fork:
            async with self._stored(session_id, wish.prompt) as prompt:
                return await self._deliver(prompt, wish)
        if (driver := self._drivers.get(session_id)) and driver.closing:
            await driver.done.wait()
        return await self._begin_new(await self._sequel(session_id, wish))

    async def send_again(self, session_id: str, prompt_id: int) -> Run:
        prompt = await self._prompts.queue_again(session_id, prompt_id)
        try:
            return await self._deliver(prompt, NextPrompt(prompt=prompt.text))
        except HubError as error:
            await self._prompts.mark_not_sent([prompt.id], str(error))
            raise

    async def discard(self, session_id: str, prompt_id: int) -> PendingPrompt:
        """Withdraw a queued prompt, or delete one that was not sent."""
        driver = self._drivers.get(session_id)
        if driver and (prompt := driver.withdraw(prompt_id)):
            await self._prompts.remove([prompt_id])
            return prompt
        return await self._prompts.discard(session_id, prompt_id)

    async def cancel(self, session_id: str) -> Run:
        """Interrupt the hub's run of a session, and keep its queued prompts as not sent."""
        agent = await self._services.agent(session_id)
        if driver := self._drivers.get(agent.session_id):
            driver.cancel()
            await driver.done.wait()
            return driver.run
        run, _ = await self._last_run(agent)
        if run.state is None or self._held_elsewhere(agent.session_id):
            raise Conflict("The hub is not running this session, so it can't interrupt it.")
        return run

    async def status(self, session_id: str) -> RunStatus:
        agent = await self._services.agent(session_id)
        can_fork, why_not = False, None
        try:
            if driver := self._drivers.get(agent.session_id):
                can_fork = agent.has_transcript
                self._check_queueing(driver.run, None)
            else:
                run, _ = await self._last_run(agent)
                await self._folder(agent, run)
                can_fork = True
                self._check_resuming(run)
        except HubError as error:
            why_not = str(error)
        prompts = await self._prompts.of(agent.session_id)
        replies = await self._store.partial_replies(agent.session_id)
        if driver := self._drivers.get(agent.session_id):
            # What belongs to the turn that is under way is in the run and its events.
            prompts = [p for p in prompts if p.state == "not_sent" or p.id in driver.queued_ids]
            replies = [each for each in replies if each.started_at < driver.journal.opened_at]
        run, _ = await self._last_run(agent)
        return RunStatus(
            **dict(run),
            can_send=not why_not,
            can_fork=can_fork,
            why_not=why_not,
            prompts=prompts,
            partial_replies=replies,
        )

    async def folder(self, agent: Agent) -> str:
        """Give the folder in which a session goes on, or raise why it can't."""
        run, _ = await self._last_run(agent)
        return await self._folder(agent, run)

    async def dismiss_author(self, session_id: str) -> Run:
        if session_id in self._drivers:
            raise Conflict("This agent is still writing its task. Stop it first.")
        run, _ = await self._store.get(session_id)
        if run is None or run.purpose != "author":
            raise NotFound("No agent was asked to write a task in this session.")
        await self._store.dismiss_author(session_id)
        return run

    async def recover(self) -> None:
        """Close the runs that an earlier daemon left open, and tell presence how each ended."""
        await self._store.cut_short(CUT_SHORT)
        await self._prompts.recover(_NOT_SENT[RunState.CUT_SHORT])
        for run in await self._store.of([agent.session_id for agent in self._sessions.recent()]):
            self._annotate(run)

    async def stop(self) -> None:
        """End every run, and wait until their processes are gone."""
        self._stopping = True
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        await self._store.flush()

    @contextlib.asynccontextmanager
    async def _stored(self, session_id: str, text: str) -> AsyncIterator[PendingPrompt]:
        """Store a prompt. If it is refused, its sender still has it, so it is deleted again."""
        prompt = await self._prompts.add(session_id, text)
        try:
            yield prompt
        except HubError:
            await self._prompts.remove([prompt.id])
            raise

    async def _deliver(self, prompt: PendingPrompt, wish: NextPrompt) -> Run:
        session_id = prompt.session_id
        while True:
            driver = self._drivers.get(session_id)
            if driver and driver.closing:
                await driver.done.wait()
            elif driver:
                self._check_queueing(driver.run, wish.model)
                driver.queue(prompt)
                return driver.run
            else:
                plan = await self._sequel(session_id, wish)
                if session_id not in self._drivers:  # else another send came first
                    return await self._begin(session_id, replace(plan, prompt_id=prompt.id))

    async def _last_run(self, agent: Agent) -> tuple[Run, Role | None]:
        run, role = await self._store.get(agent.session_id)
        if driver := self._drivers.get(agent.session_id):
            return driver.run, driver.plan.role
        run = run or Run(session_id=agent.session_id)
        run.sdk_uuid = agent.sdk_uuid
        return run, role

    async def _folder(self, agent: Agent, run: Run) -> str:
        self._services.runtime(agent.agent)
        cwd = run.cwd
        try:
            chat = await self._services.chat(agent.session_id)
        except NotFound:
            if cwd is None:  # else it is ours, and may have been stopped before its first line
                raise
        else:
            if not chat.writable:
                raise Conflict("This chat is read-only, as its agent no longer has the transcript.")
            cwd = cwd or chat.cwd
        if not cwd or not os.path.isdir(cwd):
            raise Conflict(f"This chat can't go on, as its folder is gone: {cwd or 'unknown'}.")
        return cwd

    def _held_elsewhere(self, session_id: str) -> bool:
        agent, driver = self._sessions.peek(session_id), self._drivers.get(session_id)
        if agent is None or not agent.lifecycle.live:
            return False
        if driver and driver.pid:
            # Presence names one process, and our busy one outranks a terminal that is idle.
            others = self._sessions.holders(session_id) - {driver.pid}
            if any((session_id, pid) not in self._hosted.exited for pid in others):
                return True
        return not self._hosted.drives(agent)

    def _check_alone(self, session_id: str) -> None:
        if self._held_elsewhere(session_id):
            raise Conflict(
                "This session is live in a terminal or another program, and only one may write "
                "to it. Go on there, or fork it."
            )

    def _check_resuming(self, run: Run) -> None:
        self._check_alone(run.session_id)
        if run.purpose == "author":
            raise Conflict("This session may only write a task. Fork it to go on as a chat.")

    def _check_queueing(self, run: Run, model: str | None) -> None:
        self._check_resuming(run)
        if model and model != run.model:
            raise Conflict("The model can't change during a run. Send again when it has ended.")

    async def _sequel(self, session_id: str, wish: NextPrompt) -> RunPlan:
        agent = await self._services.agent(session_id)
        run, role = await self._last_run(agent)
        cwd = await self._folder(agent, run)
        model = wish.model or run.model
        plan = await self._plan(agent.agent, cwd, wish.prompt, role, model, agent.sdk_uuid)
        launch = plan.launch
        if not wish.fork:
            self._check_resuming(run)
            launch = replace(
                launch,
                sdk_uuid=agent.sdk_uuid or launch.sdk_uuid,
                may_lack_history=run.state not in (None, RunState.FINISHED),
            )
        return replace(plan, launch=launch)

    async def _plan(
        self,
        agent: str | None,
        cwd: str,
        prompt: str,
        role: Role | None,
        model: str | None,
        history: str | None = None,
    ) -> RunPlan:
        agent, runtime = self._services.runtime(agent)
        if not os.path.isdir(cwd):
            raise Conflict(f"The project's folder is gone: {cwd}.")
        project = await self._services.project_of(cwd)
        launch = Launch(
            sdk_uuid=str(uuid.uuid4()),
            cwd=cwd,
            env=await self._services.environment(),
            mcp_command=self._services.mcp_command(),
            history=history,
            trusted=bool(await self._trust.of(project, runtime, history)),
            model=model or None,
            instructions=role.text if role else "",
            approved_tools=role.hub_tools if role else (),
        )
        return RunPlan(agent, runtime, launch, prompt, role)

    async def _mint(self, plan: RunPlan) -> str:
        self._check_room()
        subject = Subject(plan.agent, plan.launch.sdk_uuid)
        return (await self._sessions.identities.identify(subject, time.time())).session_id

    def _check_room(self) -> None:
        if self._stopping:
            raise Unavailable("The hub is stopping.")
        if len(self._drivers) >= self._settings.max_chats:
            raise Conflict(
                f"The hub runs {len(self._drivers)} chats, which is the limit (`max_chats`). "
                "Wait for one to finish, or cancel one."
            )

    async def _begin_new(self, plan: RunPlan) -> Run:
        session_id = await self._mint(plan)
        async with self._stored(session_id, plan.prompt) as prompt:
            return await self._begin(session_id, replace(plan, prompt_id=prompt.id))

    async def _begin(self, session_id: str, plan: RunPlan) -> Run:
        self._check_room()
        run = Run(
            session_id=session_id,
            sdk_uuid=plan.launch.sdk_uuid,
            cwd=plan.launch.cwd,
            purpose="author" if plan.launch.confinement else "chat",
            state=RunState.RUNNING,
            role=plan.role.name if plan.role else None,
            model=plan.launch.model,
        )
        self._annotate(run)
        ask = partial(self._inbox.ask, session_id, plan.agent)
        check = partial(self._check_alone, session_id)
        journal = RunJournal(session_id, self._store, self._prompts)
        driver = Driver(run, plan, self._announce, ask, check, journal)
        self._drivers[session_id] = driver
        # The run is no child of the request, whose client may leave.
        self._tasks[session_id] = self._spawn(f"chat {session_id}", self._drive(driver))
        await driver.started.wait()
        if driver.refusal:
            raise driver.refusal
        return run

    async def _drive(self, driver: Driver) -> None:
        run = driver.run
        end = TurnEnd(RunState.FAILED, "The run failed in the hub. Its log has the cause.")
        try:
            await self._store.save(run, driver.plan.role)
            end = await driver.drive()
        except HubError as error:
            driver.refusal, end = error, TurnEnd(RunState.FAILED, str(error))
        except asyncio.CancelledError:
            end = TurnEnd(RunState.CUT_SHORT, CUT_SHORT)
            raise
        finally:
            try:
                await self._conclude(driver, end)
            finally:
                del self._drivers[run.session_id], self._tasks[run.session_id]
                self._hosted.exited.append((run.session_id, driver.pid))
                self._announce(run, "end", state=run.state, error=run.error, task=run.task)
                self.on_end.notify(run)
                driver.started.set()
                driver.done.set()

    async def _conclude(self, driver: Driver, end: TurnEnd) -> None:
        run = driver.run
        driver.closing, run.state, run.error, run.queued = True, end.state, end.error, 0
        await driver.journal.close(driver.unsent_ids, _NOT_SENT.get(end.state, _STOPPED))
        run.ended_at = time.time()
        if end.context_window:
            self._notes.report_window(run.session_id, end.context_window)
        if run.purpose == "author" and run.state is not RunState.CUT_SHORT:
            try:
                tasks = await self._services.tasks_by(run.session_id, driver.plan.launch.cwd)
            except HubError as error:
                authoring.conclude_blind(run, str(error))
            else:
                authoring.conclude(run, tasks)
        await self._store.conclude(run, driver.plan.role)
        self._annotate(run)

    def _annotate(self, run: Run) -> None:
        self._notes.annotate(run.session_id, hosted=True, role=run.role, reason=run.error)

    def _announce(self, run: Run, kind: Any, **fields: Any) -> None:
        run.seq = next(self._numbers)
        event = ChatEvent(
            type=kind, session_id=run.session_id, seq=run.seq, purpose=run.purpose, **fields
        )
        self._bus.publish(event)
