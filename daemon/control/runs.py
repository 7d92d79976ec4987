"""A run is the hub driving a session, from a prompt until the agent has nothing left to do."""

from typing import Annotated, Literal

from pydantic import Field

from agent_hub.daemon.control.prompts import PendingPrompt
from agent_hub.daemon.control.runtime import RunState
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import Input, Model

Prompt = Annotated[str, Field(max_length=200_000, pattern=r"\S")]
Name = Annotated[str, Field(max_length=200)]
# One of the adapter's, or any id that the agent takes. Empty means the user's own default.
ModelId = Annotated[str, Field(max_length=200, pattern=r"^([A-Za-z0-9][!-~]*)?$")]


class NewChat(Input):
    prompt: Prompt
    role: Name | None = None
    model: ModelId | None = None
    agent: Name | None = Field(default=None, description="By default, the first that can chat.")


class NextPrompt(Input):
    prompt: Prompt
    model: ModelId | None = None
    fork: bool = Field(default=False, description="Go on in a copy, which has new ids.")
    steer: bool = Field(
        default=False, description="Join the turn under way, instead of waiting for its end."
    )


class AuthorRequest(Input):
    prompt: Prompt
    model: ModelId | None = None


class Run(Model):
    """The hub's latest run of a session."""

    session_id: str
    sdk_uuid: str | None = None
    cwd: str | None = None
    purpose: Literal["chat", "author"] = "chat"
    state: RunState | None = Field(default=None, description="Null if the hub never ran it.")
    error: str | None = Field(default=None, description="Why it failed or was cut short.")
    ended_at: float | None = None
    role: str | None = None
    model: str | None = None
    task: str | None = Field(default=None, description="The task that an author wrote.")
    queued: int = Field(default=0, description="Prompts that wait for the turn to end.")
    text: str = Field(default="", description="The passage that is being streamed, so far.")
    seq: int = Field(default=0, description="Of the last `chat` event that `text` includes.")


class PartialReply(Model):
    """Text that had streamed when a run was stopped, and that the transcript may lack."""

    started_at: float
    text: str


class AuthorRun(Run):
    project: str
    prompt: str
    started_at: float


class AuthorRunList(Model):
    runs: list[AuthorRun]


class RunStatus(Run):
    can_send: bool
    can_fork: bool
    why_not: str | None = Field(default=None, description="Why a plain send would be refused.")
    prompts: list[PendingPrompt] = Field(default_factory=list, description="Queued or not sent.")
    partial_replies: list[PartialReply] = Field(default_factory=list)


class ChatEvent(Event):
    """The `chat` event. Each turn is a `start`, any number of `text`, and an `end`."""

    event_name = "chat"

    type: Literal["start", "text", "end"]
    session_id: str
    seq: int = Field(description="Rises within one run of the daemon.")
    purpose: Literal["chat", "author"] = "chat"
    state: RunState = RunState.RUNNING
    text: str = Field(default="", description="Of `text`: what to append.")
    opens: bool = Field(default=False, description="Of `text`: it starts a new passage.")
    prompt: str | None = Field(default=None, description="Of `start`.")
    error: str | None = None
    task: str | None = None


class Role(Model):
    name: str
    source: Literal["built-in", "user", "project"]
    description: str | None = None
    model: ModelId | None = None
    hub_tools: list[str] = Field(default_factory=list)
    text: str = Field(default="", description="What joins the system prompt.")
    error: str | None = Field(default=None, description="Why its file can't be used.")


class RoleList(Model):
    roles: list[str]
    details: list[Role]
