"""The port through which runs reach the adapters and other features."""

from typing import Protocol

from agent_hub.daemon.control.runs import Role
from agent_hub.daemon.control.runtime import Runtime
from agent_hub.daemon.history.model import Chat
from agent_hub.daemon.presence.agent import Agent


class RunServices(Protocol):
    """What a run needs from the adapters and from other features."""

    def runtime(self, agent: str | None) -> tuple[str, Runtime]:
        """Give an agent's name and runtime, by default the first. Raises for a read-only one."""

    async def role(self, name: str, project: str) -> Role: ...

    async def roles(self, project: str | None) -> list[Role]: ...

    async def agent(self, session_id: str) -> Agent: ...

    async def chat(self, session_id: str) -> Chat: ...

    async def project_of(self, cwd: str) -> str: ...

    async def tasks_by(self, session_id: str, project: str) -> list[str]: ...

    async def environment(self) -> dict[str, str]: ...

    def mcp_command(self, *arguments: str) -> list[str]: ...
