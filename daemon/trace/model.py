"""A trace as the API gives it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field

from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import Model
from agent_hub.daemon.history.chat import ToolCategory

Phase = Literal["setup", "plan", "execute", "verify", "close", "other"]
# `waiting` is for the user. `unfinished` has no result, and its turn or its session is over.
# `denied` never ran, and `stopped` was cut short as it ran.
Status = Literal["ok", "failed", "denied", "stopped", "running", "waiting", "unfinished"]


@dataclass(slots=True)
class EventLog:
    """The lines of a session's trace files, and what could not be read of them."""

    lines: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Step(Model):
    ts: float | None
    label: str
    role: str = Field(description="`user`, the agent's role at the time, or else `assistant`.")
    phase: Phase
    kind: Literal["prompt", "reply", "tool", "notice", "event"]
    status: Status = "ok"
    uuid: str | None = Field(default=None, description="The message that the step leads to.")


class Call(Model):
    id: str
    uuid: str | None = Field(description="The message that made the call.")
    name: str
    category: ToolCategory
    summary: str = Field(description="The main argument, on one line.")
    status: Status
    started_at: float | None
    seconds: float | None = Field(description="How long it ran, if it did and that is known.")
    waited_seconds: float = Field(description="How long it is known to have waited for the user.")
    called_at: float | None = Field(description="When the agent made the call.")
    ended_at: float | None = Field(description="When it ended, or now while it goes on.")
    waits: list[tuple[float, float]] = Field(
        description="From when to when it, or its subagent, waited for the user."
    )
    parallel: int | None = Field(
        description="Calls that overlap share this number. Their `seconds` are upper bounds."
    )


class ToolTime(Model):
    name: str
    category: ToolCategory
    calls: int
    failed: int
    seconds: float | None = Field(description="Time in which at least one of its calls ran.")


class ChangedFile(Model):
    path: str = Field(description="Relative to the session's folder, if it lies inside.")
    edits: int
    uuid: str | None = Field(
        description="The message of its last edit, or of the call that delegated it."
    )


class Summary(Model):
    started_at: float | None
    ended_at: float | None = Field(description="The time of the newest message or event.")
    wall_seconds: float | None
    turns: int
    steps: int
    calls: int
    failed_calls: int
    tool_seconds: float = Field(description="Time in which at least one tool ran.")
    waiting_seconds: float = Field(description="Time blocked on a question or a permission.")
    idle_seconds: float = Field(description="Time from the end of a turn to the next prompt.")
    slowest: Call | None


class Trace(Model):
    """The lists hold the newest `limit` items, oldest first. The totals cover the whole session."""

    session_id: str
    steps: list[Step]
    summary: Summary
    tools: list[ToolTime] = Field(description="By time, the most first.")
    calls: list[Call]
    files: list[ChangedFile]
    notes: list[str] = Field(description="What could not be read, and why.")


class RawTrace(Model):
    session_id: str
    events: list[dict[str, Any]] = Field(description="As written. A bad line is `{raw}`.")
    total: int


class TraceNotice(Event):
    """A session's trace file has grown."""

    event_name = "trace"

    session_id: str
