"""Machines as the API shows them, and what hubs tell each other over a link."""

from typing import Annotated, Literal

from pydantic import Field

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import Input, Model
from agent_hub.daemon.core.settings import MachineName
from agent_hub.daemon.inbox.questions import Question
from agent_hub.daemon.presence.agent import Agent

Argument = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00-\x1f\x7f]+$")]


class SshTarget(Input):
    """How `ssh` reaches a machine."""

    destination: Argument
    config: Argument | None = Field(default=None, description="A file for `ssh -F`.")
    command: Argument | None = Field(default=None, description="The path of `agent-hub` there.")
    agent_socket: Argument | None = Field(
        default=None, description="The SSH_AUTH_SOCK to try first."
    )


class NewMachine(Input):
    name: MachineName
    ssh: SshTarget
    keep: bool = Field(default=False, description="Add it even if it does not answer now.")


class Machine(Event):
    """Another machine. As a `machine` event, it tells of any change to these facts."""

    event_name = "machine"

    name: str
    link: str = Field(description="`ssh` or `nats`.")
    reachable: bool = False
    version: str | None = None
    access: Access = Field(default=Access.PRESENCE, description="What it lets this hub do.")
    problem: str | None = Field(default=None, description="What is wrong, and what to do.")
    heard_at: float | None = Field(
        default=None, description="While it is not reachable: when it last answered."
    )
    same_as: str | None = Field(
        default=None, description="The machine under whose name the same hub is shown already."
    )
    ssh: SshTarget | None = None
    removed: bool = False


class MachineList(Model):
    machine: str = Field(description="This hub's own name.")
    machines: list[Machine]


class Pulse(Event):
    """A sign of life, with the time on the sender's clock."""

    event_name = "pulse"

    now: float


class Hello(Event):
    """The first event on a link. It replaces all that was known of the hub, and may come again."""

    event_name = "hello"

    hub: str = Field(max_length=64, description="A random id, new at each start of the daemon.")
    version: str = Field(max_length=64)
    now: float
    access: Access
    agents: list[Agent] = Field(default_factory=list, description="Live or lately finished.")
    questions: list[Question] = Field(default_factory=list)
    projects: list[str] = Field(default_factory=list)


class Sender(Model):
    """The agent from inside which a request comes."""

    session_id: str = Field(max_length=300, pattern=r"^[A-Za-z0-9][\w.@-]*$")
    agent: str = Field(max_length=160, pattern=r"^[\w.-]+$")
    title: str | None = Field(default=None, max_length=200)


class Origin(Model):
    """Who is behind a request that comes over a link, as the hub that sent it found."""

    role: Literal["human", "agent", "unknown"] = "unknown"
    sender: Sender | None = None
    source: Literal["web", "http", "cli", "mcp", "git"] = "http"
    may_start: bool = Field(default=False, description="At home, the agent may start sessions.")
    key: str | None = Field(default=None, max_length=200, description="The same for a repeat.")
    begin_by: float | None = Field(
        default=None, description="On the clock of the hub that acts. Later, it is refused."
    )
