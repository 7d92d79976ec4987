"""Who did something: the person who wanted it, and the agent that carried it out."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from agent_hub.daemon.core.model import Model

Source = Literal["web", "http", "cli", "mcp", "git", "file", "hub"]


class Actor(Model):
    """One party, in the shape that coding-os uses. An agent's `id` is its session's hub id."""

    type: Literal["human", "agent", "system", "unknown"]
    id: str | None
    label: str


class Executor(Model):
    """The session that carried an operation out, as it was at that moment."""

    session_id: str
    sdk_uuid: str | None = None
    agent: str | None = None
    adapter: str | None = Field(default=None, description="The adapter's label.")
    model: str | None = None


@dataclass(frozen=True, slots=True)
class Caller:
    """Who asks for an operation. With neither `executor` nor `role` set, nobody knows."""

    source: Source
    executor: Executor | None = None
    role: Literal["human", "system"] | None = None

    @property
    def session_id(self) -> str | None:
        return self.executor.session_id if self.executor else None

    @property
    def is_person(self) -> bool:
        return self.role == "human"

    @property
    def is_agent(self) -> bool:
        """Whatever speaks MCP is an agent, even if the hub can't tell which."""
        return self.executor is not None or (self.source == "mcp" and self.role is None)

    @property
    def actor(self) -> Actor:
        if self.executor:
            return Actor(type="agent", id=self.session_id, label=self.executor.agent or "agent")
        if self.role == "human":
            return Actor(type="human", id="human", label="user")
        if self.role == "system":
            return Actor(type="system", id="ses-system-reclaim", label="system")
        return Actor(type="unknown", id=None, label="unknown")

    @property
    def initiator(self) -> Actor | None:
        """A session acts for the person whose hub this is. The hub's own acts have no initiator."""
        return Caller(self.source, role="human").actor if self.executor or self.is_person else None


THE_HUB = Caller("hub", role="system")
