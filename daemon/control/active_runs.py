"""The runs under way: each has a task that drives it, and then stores and announces its end."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial

from agent_hub.daemon.control import authoring
from agent_hub.daemon.control.driver import Driver
from agent_hub.daemon.control.hosted import HostedProcesses
from agent_hub.daemon.control.planner import RunPlan
from agent_hub.daemon.control.prompts import PendingPrompts
from agent_hub.daemon.control.run_journal import RunJournal
from agent_hub.daemon.control.run_store import RunStore
from agent_hub.daemon.control.runs import ChatEvent, Run
from agent_hub.daemon.control.runtime import Conversation, RunState, TurnEnd, abilities_of
from agent_hub.daemon.control.services import RunServices
from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict, HubError, Unavailable
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.inbox.service import Inbox
from agent_hub.daemon.presence.evidence import Subject
from agent_hub.daemon.presence.identity import is_name
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.sessions import Sessions

CUT_SHORT = "This run was cut short when the hub stopped or restarted."
_NOT_SENT = {
    RunState.CUT_SHORT: "The hub stopped before the agent took it.",
    RunState.FAILED: "The run failed before the agent took it.",
}
_STOPPED = "The run was stopped before the agent took it."
# Gets a new session's hub id and the agent's own, before its first prompt. It may refuse the start.
OnNamed = Callable[[str, str], Awaitable[None]]


class ActiveRuns:
    def __init__(
        self,
        *,
        store: RunStore,
        prompts: PendingPrompts,
        sessions: Sessions,
        notes: SessionNotes,
        hosted: HostedProcesses,
        bus: Bus,
        inbox: Inbox,
        services: RunServices,
        supervisor: Supervisor,
        clock: Clock,
        limit: int,
    ) -> None:
        self._store, self._prompts, self._sessions, self._notes = store, prompts, sessions, notes
        self._hosted, self._drivers, self._bus, self._inbox = hosted, hosted.drivers, bus, inbox
        self._services, self._supervisor, self._clock = services, supervisor, clock
        self._limit = limit
        self._tasks: dict[str, asyncio.Task[None]] = {}
        # How many new sessions are starting, and so have no id and no driver yet.
        self._starting = 0
        self._numbers = itertools.count(1)
        self._stopping = False
        self.on_end: Listeners[[Run]] = Listeners()

    def driver(self, session_id: str) -> Driver | None:
        return self._drivers.get(session_id)

    async def start(self, plan: RunPlan, named: OnNamed | None = None) -> Run:
        """Run a new session. An agent that chooses its id starts before the session is stored."""
        async with self._new_conversation(plan) as conversation:
            own_id = conversation.sdk_uuid if conversation else plan.launch.sdk_uuid
            session_id = await self._identify(plan, own_id)
            if named:
                await named(session_id, own_id)
            plan = replace(plan, launch=replace(plan.launch, sdk_uuid=own_id))
            if plan.launch.confinement:
                await self._store.add_author(
                    session_id, plan.launch.cwd, plan.prompt, self._clock.now()
                )
            else:
                prompt = await self._prompts.add(session_id, plan.prompt)
                plan = replace(plan, prompt_id=prompt.id)
            driver = self._begin(session_id, plan, conversation)
        return await _once_started(driver)

    async def resume(self, session_id: str, plan: RunPlan) -> Run:
        self._check_room()
        return await _once_started(self._begin(session_id, plan, None))

    async def recover(self) -> None:
        """Close the runs that an earlier daemon left open, and tell presence how each ended."""
        await self._store.cut_short(CUT_SHORT, self._clock.now())
        await self._prompts.recover(_NOT_SENT[RunState.CUT_SHORT])
        for run in await self._store.of([agent.session_id for agent in self._sessions.recent()]):
            self._annotate(run)

    async def stop(self) -> None:
        """End every run, and wait until their processes are gone."""
        self._stopping = True
        for task in self._tasks.values():
            task.cancel()
        try:
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        finally:  # also when the shutdown stops waiting for an agent that is stuck
            await self._store.flush()

    def held_elsewhere(self, session_id: str) -> bool:
        agent, driver = self._sessions.peek(session_id), self._drivers.get(session_id)
        if agent is None or not agent.lifecycle.live:
            return False
        if driver and driver.pid:
            # Presence names one process, and our busy one outranks a terminal that is idle.
            others = self._sessions.holders(session_id) - driver.pids
            if any((session_id, pid) not in self._hosted.exited for pid in others):
                return True
        return not self._hosted.drives(agent)

    def check_alone(self, session_id: str) -> None:
        if self.held_elsewhere(session_id):
            raise Conflict(
                "This session is live in a terminal or another program, and only one may write "
                "to it. Go on there, or fork it."
            )

    def _check_room(self) -> None:
        if self._stopping:
            raise Unavailable("The hub is stopping.")
        if (running := len(self._drivers) + self._starting) >= self._limit:
            raise Conflict(
                f"The hub runs {running} chats, which is the limit (`max_chats`). "
                "Wait for one to finish, or cancel one."
            )

    @contextlib.asynccontextmanager
    async def _new_conversation(self, plan: RunPlan) -> AsyncIterator[Conversation | None]:
        """Hold a place, and start an agent that chooses its id. It is ended if the block fails."""
        self._check_room()
        self._starting += 1
        conversation = None
        try:
            if abilities_of(plan.runtime).choose_id:
                conversation = await plan.runtime.start(plan.launch)
            yield conversation
        except BaseException:
            if conversation:
                await conversation.close()
            raise
        finally:
            self._starting -= 1

    async def _identify(self, plan: RunPlan, own_id: str) -> str:
        """Give the hub id of a new session. Presence may have seen it first, and named it."""
        if not is_name(own_id) or own_id == plan.launch.history:
            raise Unavailable(f"The agent {plan.agent} gave the new session no usable id.")
        identify, now = self._sessions.identities.identify, self._clock.now()
        identity = await identify(Subject(plan.agent, own_id), now)
        if plan.launch.confinement and own_id != plan.launch.sdk_uuid:
            # Its MCP server knows it by the proposed id.
            await identify(Subject(plan.agent, own_id, record_id=plan.launch.sdk_uuid), now)
        return identity.session_id

    def _begin(self, session_id: str, plan: RunPlan, conversation: Conversation | None) -> Driver:
        if self._stopping:
            raise Unavailable("The hub is stopping.")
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
        driver = self._drivers[session_id] = Driver(
            run,
            plan,
            announce=partial(self._announce, run),
            ask=partial(self._inbox.ask, session_id, plan.agent),
            check_alone=partial(self.check_alone, session_id),
            journal=RunJournal(session_id, self._store, self._prompts, self._clock),
            clock=self._clock,
            conversation=conversation,
        )
        # The run is no child of the request, whose client may leave.
        self._tasks[session_id] = self._supervisor.spawn(f"chat {session_id}", self._drive(driver))
        return driver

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
                self._hosted.exited.extend((run.session_id, pid) for pid in driver.pids or [None])
                event = driver.event("end", state=run.state or end.state)
                event.error, event.task = run.error, run.task
                self._announce(run, event)
                self.on_end.notify(run)
                driver.started.set()
                driver.done.set()

    async def _conclude(self, driver: Driver, end: TurnEnd) -> None:
        run = driver.run
        await driver.close()  # in case the run failed before it was driven
        driver.closing, run.state, run.error, run.queued = True, end.state, end.error, 0
        await driver.journal.close(driver.unsent_ids, _NOT_SENT.get(end.state, _STOPPED))
        run.ended_at = self._clock.now()
        if end.context_window:
            self._notes.report_window(run.session_id, end.context_window)
        if run.purpose == "author" and run.state is not RunState.CUT_SHORT:
            try:
                tasks = await self._services.tasks_by(run.session_id, driver.plan.launch.cwd)
            except HubError as error:
                authoring.conclude_without_board(run, str(error))
            else:
                authoring.conclude(run, tasks)
        await self._store.conclude(run, driver.plan.role)
        self._annotate(run)

    def _annotate(self, run: Run) -> None:
        self._notes.annotate(run.session_id, hosted=True, role=run.role, reason=run.error)

    def _announce(self, run: Run, event: ChatEvent) -> None:
        run.seq = event.seq = next(self._numbers)
        self._bus.publish(event)


async def _once_started(driver: Driver) -> Run:
    await driver.started.wait()
    if driver.refusal:
        raise driver.refusal
    return driver.run
