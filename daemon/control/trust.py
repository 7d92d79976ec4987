"""Whether a project's own hooks, MCP servers and settings may run in the hub's chats."""

from pydantic import Field

from agent_hub.daemon.control.runtime import Runtime, TrustRecord
from agent_hub.daemon.core.model import Input, Model
from agent_hub.daemon.store.database import Database


class TrustAnswer(Input):
    trusted: bool | None = Field(description="Null takes an earlier answer back.")


class ProjectTrust(Model):
    project: str
    trusted: bool | None = Field(
        description="Null if neither the hub nor the agent has the user's answer. Unless it is "
        "true, a chat runs without the project's hooks, MCP servers and settings."
    )


class Trust:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def of(self, project: str, runtime: Runtime, history: str | None = None) -> bool | None:
        """Tell whether a chat runs with the project's settings. None leaves that to the user."""
        given = await self.given(project, runtime, history)
        # An agent with no record of trust can't run without the project's settings.
        return True if given is None and not isinstance(runtime, TrustRecord) else given

    async def given(
        self, project: str, runtime: Runtime | None, history: str | None = None
    ) -> bool | None:
        """Give the answer that the user gave in the hub, or else in the agent itself."""
        row = await self._db.row("SELECT trusted FROM project_trust WHERE project = ?", (project,))
        if row:
            return bool(row["trusted"])
        if not isinstance(runtime, TrustRecord):
            return None
        return await runtime.trusts(project, history) or None

    async def answer(self, project: str, trusted: bool | None) -> None:
        if trusted is None:
            await self._db.write("DELETE FROM project_trust WHERE project = ?", (project,))
        else:
            await self._db.write(
                "INSERT OR REPLACE INTO project_trust VALUES (?, ?)", (project, trusted)
            )
