"""The sessions that the hub drives: starting one, sending to one, and cancelling its turn.

An agent's process lives for one run, and the next prompt resumes the session in a new one. So an
idle chat costs nothing, and a terminal may take the session up between runs.
"""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace

from agent_hub.daemon.control.active_runs import ActiveRuns, OnNamed
from agent_hub.daemon.control.planner import RunPlan, RunPlanner
from agent_hub.daemon.control.prompts import PendingPrompt, PendingPrompts
from agent_hub.daemon.control.run_store import RunStore
from agent_hub.daemon.control.runs import AuthorRequest, NewChat, NextPrompt, Role, Run, RunStatus
from agent_hub.daemon.control.services import RunServices
from agent_hub.daemon.core.errors import Conflict, HubError, NotFound
from agent_hub.daemon.presence.agent import Agent


class Runner:
    def __init__(
        self,
        *,
        planner: RunPlanner,
        active: ActiveRuns,
        store: RunStore,
        prompts: PendingPrompts,
        services: RunServices,
    ) -> None:
        self._planner, self._active, self._services = planner, active, services
        self._store, self._prompts = store, prompts
        self.on_end, self.recover, self.stop = active.on_end, active.recover, active.stop

    async def start(self, folder: str, request: NewChat, named: OnNamed | None = None) -> Run:
        """`folder` is a project's root or one of its worktrees."""
        return await self._active.start(await self._planner.new_chat(folder, request), named)

    async def author(self, project: str, request: AuthorRequest) -> Run:
        return await self._active.start(await self._planner.author(project, request))

    async def send(self, session_id: str, request: NextPrompt) -> Run:
        if not request.fork:
            async with self._stored(session_id, request.prompt) as prompt:
                return await self._deliver(prompt, request)
        if (driver := self._active.driver(session_id)) and driver.closing:
            await driver.done.wait()
        return await self._active.start(await self._continuation(session_id, request))

    async def discard(self, session_id: str, prompt_id: int) -> PendingPrompt:
        """Withdraw a queued prompt, or delete one that was not sent."""
        driver = self._active.driver(session_id)
        if driver and (prompt := driver.withdraw(prompt_id)):
            await self._prompts.remove([prompt_id])
            return prompt
        return await self._prompts.discard(session_id, prompt_id)

    async def cancel(self, session_id: str) -> Run:
        """Interrupt the hub's run of a session, and keep its queued prompts as not sent."""
        agent = await self._services.agent(session_id)
        if driver := self._active.driver(agent.session_id):
            driver.cancel()
            await driver.done.wait()
            return driver.run
        run, _ = await self._last_run(agent)
        if run.state is None or self._active.held_elsewhere(agent.session_id):
            raise Conflict("The hub is not running this session, so it can't interrupt it.")
        return run

    async def status(self, session_id: str) -> RunStatus:
        agent = await self._services.agent(session_id)
        can_fork, why_not = False, None
        try:
            if driver := self._active.driver(agent.session_id):
                can_fork = agent.has_transcript and self._planner.can_fork(agent)
                self._check_queueing(driver.run, None)
            else:
                run, _ = await self._last_run(agent)
                await self._planner.folder(agent, run)
                can_fork = self._planner.can_fork(agent)
                self._check_resuming(run)
        except HubError as error:
            why_not = str(error)
        prompts = await self._prompts.of(agent.session_id)
        replies = await self._store.partial_replies(agent.session_id)
        if driver := self._active.driver(agent.session_id):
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
        return await self._planner.folder(agent, run)

    async def dismiss_author(self, session_id: str) -> Run:
        if self._active.driver(session_id):
            raise Conflict("This agent is still writing its task. Stop it first.")
        run, _ = await self._store.get(session_id)
        if run is None or run.purpose != "author":
            raise NotFound("No agent was asked to write a task in this session.")
        await self._store.dismiss_author(session_id)
        return run

    @contextlib.asynccontextmanager
    async def _stored(self, session_id: str, text: str) -> AsyncIterator[PendingPrompt]:
        """Store a prompt. If it is refused, its sender still has it, so it is deleted again."""
        prompt = await self._prompts.add(session_id, text)
        try:
            yield prompt
        except HubError:
            await self._prompts.remove([prompt.id])
            raise

    async def _deliver(self, prompt: PendingPrompt, request: NextPrompt) -> Run:
        session_id = prompt.session_id
        while True:
            driver = self._active.driver(session_id)
            if driver and driver.closing:
                await driver.done.wait()
            elif driver:
                self._check_queueing(driver.run, request.model)
                if request.steer:
                    await driver.steer(prompt)
                else:
                    driver.queue(prompt)
                return driver.run
            else:
                plan = await self._continuation(session_id, request)
                if not self._active.driver(session_id):  # else another send came first
                    return await self._active.resume(session_id, replace(plan, prompt_id=prompt.id))

    async def _last_run(self, agent: Agent) -> tuple[Run, Role | None]:
        run, role = await self._store.get(agent.session_id)
        if driver := self._active.driver(agent.session_id):
            return driver.run, driver.plan.role
        run = run or Run(session_id=agent.session_id)
        run.sdk_uuid = agent.sdk_uuid
        return run, role

    def _check_resuming(self, run: Run) -> None:
        self._active.check_alone(run.session_id)
        if run.purpose == "author":
            raise Conflict("This session may only write a task. Fork it to go on as a chat.")

    def _check_queueing(self, run: Run, model: str | None) -> None:
        self._check_resuming(run)
        if model and model != run.model:
            raise Conflict("The model can't change during a run. Send again when it has ended.")

    async def _continuation(self, session_id: str, request: NextPrompt) -> RunPlan:
        agent = await self._services.agent(session_id)
        run, role = await self._last_run(agent)
        plan = await self._planner.continuation(agent, run, role, request)
        if not request.fork:
            self._check_resuming(run)
        return plan
