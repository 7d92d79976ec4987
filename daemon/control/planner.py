"""Works out what a run is to do, and refuses what its agent or its folder does not allow."""

import os
import uuid
from dataclasses import dataclass, replace

from agent_hub.daemon.control import authoring
from agent_hub.daemon.control.runs import AuthorRequest, NewChat, NextPrompt, Role, Run
from agent_hub.daemon.control.runtime import Confinement, Launch, RunState, Runtime, abilities_of
from agent_hub.daemon.control.services import RunServices
from agent_hub.daemon.control.trust import Trust
from agent_hub.daemon.core.errors import Conflict, NotFound
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.presence.agent import Agent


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


class RunPlanner:
    def __init__(self, services: RunServices, trust: Trust, settings: Settings) -> None:
        self._services, self._trust, self._settings = services, trust, settings

    async def new_chat(self, folder: str, request: NewChat) -> RunPlan:
        project = await self._services.project_of(folder)
        role = await self._services.role(request.role, project) if request.role else None
        model = request.model or (role.model if role else None)
        return await self._plan(request.agent, folder, request.prompt, role, model)

    async def author(self, project: str, request: AuthorRequest) -> RunPlan:
        """Plan a confined session. Its MCP server credits the task to the proposed id."""
        plan = await self._plan(None, project, request.prompt, None, request.model)
        if not abilities_of(plan.runtime).confine:
            raise Conflict(
                f"The agent {plan.agent} can't be kept to reading, so it may not write a task "
                "unattended. Ask it in a chat instead."
            )
        turns, tools = self._settings.author_max_turns, ",".join(authoring.HUB_TOOLS)
        launch = replace(
            plan.launch,
            instructions=authoring.INSTRUCTIONS.format(turns=turns, project=project),
            confinement=Confinement(authoring.HUB_TOOLS, turns),
            mcp_command=self._services.mcp_command(
                "--project", project, "--tools", tools, "--session", plan.launch.sdk_uuid
            ),
        )
        return replace(plan, launch=launch, seconds=self._settings.author_timeout_seconds)

    async def continuation(
        self, agent: Agent, last: Run, role: Role | None, request: NextPrompt
    ) -> RunPlan:
        """Plan to resume a session, or to fork it, with the role and model of its last run."""
        cwd, model = await self.folder(agent, last), request.model or last.model
        plan = await self._plan(agent.agent, cwd, request.prompt, role, model, agent.sdk_uuid)
        if request.fork:
            if not self.can_fork(agent):
                raise Conflict(f"The agent {agent.agent} can't fork a session. Start a new chat.")
            return plan
        launch = replace(
            plan.launch,
            sdk_uuid=agent.sdk_uuid or plan.launch.sdk_uuid,
            may_lack_history=last.state not in (None, RunState.FINISHED),
        )
        return replace(plan, launch=launch)

    def can_fork(self, agent: Agent) -> bool:
        return abilities_of(self._services.runtime(agent.agent)[1]).fork

    async def folder(self, agent: Agent, run: Run) -> str:
        """Give the folder in which a session goes on, or raise why it can't."""
        self._services.runtime(agent.agent)
        cwd = run.cwd
        try:
            chat = await self._services.chat(agent.session_id)
        except NotFound:
            # Only a session of the hub's own may lack a transcript: it can be stopped before its
            # first line.
            if cwd is None:
                raise
        else:
            if chat.archived:
                raise Conflict(
                    "This chat is read-only, as its agent no longer has the transcript. To put it "
                    f"back, run `agent-hub export {chat.session_id} --restore`."
                )
            if not chat.writable:
                raise Conflict("This chat is read-only, as its agent no longer has the transcript.")
            cwd = cwd or chat.cwd
        if not cwd or not os.path.isdir(cwd):
            raise Conflict(f"This chat can't go on, as its folder is gone: {cwd or 'unknown'}.")
        return cwd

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
