"""What a run needs from the adapters, the role files, the history and the board."""

import sys

from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.control.runs import Role
from agent_hub.daemon.control.runtime import Runtime
from agent_hub.daemon.core.errors import Conflict, Invalid
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.model import Chat
from agent_hub.daemon.history.retention import ForgottenSession
from agent_hub.daemon.history.service import History
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.identity import is_name
from agent_hub.watchers.adapters import RUNTIME, Adapters
from agent_hub.watchers.formats.role_files import RoleFiles
from agent_hub.watchers.git.place import locate
from agent_hub.watchers.system.home import Home
from agent_hub.watchers.system.shell import user_environment


class AgentRunServices:
    def __init__(
        self, home: Home, adapters: Adapters, history: History, boards: Boards, work: WorkQueue
    ) -> None:
        self._work = work
        self._home, self._adapters, self._history, self._boards = home, adapters, history, boards

    def runtime(self, agent: str | None) -> tuple[str, Runtime]:
        manifests = {manifest.id: manifest for manifest in self._adapters.manifests()}
        able = [name for name, each in manifests.items() if each.runtime]
        agent = agent or min(
            able, key=lambda name: name not in self._adapters.present, default=None
        )
        if agent is None or agent not in manifests:
            raise Invalid(f"No adapter can run the agent {one_line(str(agent), 80)}.")
        if manifests[agent].runtime is None:
            raise Conflict(
                f"{manifests[agent].label} chats are read-only here: its adapter can't start or "
                "continue one. Use its own terminal."
            )
        return agent, self._adapters.part(agent, RUNTIME)

    async def role(self, name: str, project: str) -> Role:
        files = RoleFiles(self._home.roles)
        return await self._work.run(
            project, f"Reading the roles of {project}", files.get, name, project
        )

    async def roles(self, project: str | None) -> list[Role]:
        files = RoleFiles(self._home.roles)
        return await self._work.run(project or "", "Reading the roles", files.all, project)

    async def agent(self, session_id: str) -> Agent:
        return await self._history.agent(session_id)

    async def chat(self, session_id: str) -> Chat:
        return await self._history.chat(session_id)

    async def project_of(self, cwd: str) -> str:
        place = await self._work.run(cwd, f"Finding the project of {cwd}", locate, cwd)
        return place.project if place else cwd

    async def tasks_by(self, session_id: str, project: str) -> list[str]:
        return [task.id for task in (await self._boards.of(project)).created_by(session_id)]

    async def forget_chats(self, gone: list[ForgottenSession]) -> None:
        """Delete the transcripts that the hub wrote for an agent whose own it can't read."""
        kept = {each.id for each in self._adapters.manifests() if each.hub_keeps_chats}
        for agent, sdk_uuid, _ in gone:
            if agent in kept and is_name(sdk_uuid):
                path = self._home.chats / agent / f"{sdk_uuid}.jsonl"
                await self._work.run(agent, f"Deleting {path}", path.unlink, True)

    async def environment(self) -> dict[str, str]:
        env = await user_environment()
        if "AGENT_HUB_HOME" in env:  # it may be relative to the daemon's folder
            env["AGENT_HUB_HOME"] = str(self._home.root)
        return env

    def mcp_command(self, *arguments: str) -> list[str]:
        # -P keeps the project's own modules from standing in for ours.
        return [sys.executable, "-P", "-m", "agent_hub.api", "mcp", *arguments]
