"""What a caller may ask of the board. HTTP, the CLI and MCP all send these."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from agent_hub.daemon.board.limits import MAX_BODY
from agent_hub.daemon.board.model import KINDS, PRIORITIES, TaskStatus
from agent_hub.daemon.core.model import Input


def status_name(value: Any) -> Any:
    """Spell `In Progress` and `in-progress` as `in_progress`."""
    return re.sub(r"[\s-]+", "_", value.strip().lower()) if isinstance(value, str) else value


def _one_of(choices: tuple[str, ...]) -> AfterValidator:
    def check(value: str) -> str:
        for choice in choices:
            if choice.lower() == value.strip().lower():
                return choice
        raise ValueError(f"it must be one of {', '.join(choices)}")

    return AfterValidator(check)


def _not_blank(value: str) -> str:
    if not value.strip():
        raise ValueError("it must not be blank")
    return value


def _appetite(value: str) -> str:
    if not re.fullmatch(r"[0-9]{1,6}(m|h|d|w|cy)", value := value.strip().lower()):
        raise ValueError("it must be a number and one of m, h, d, w or cy, such as 2h")
    return value


Line = Annotated[str, StringConstraints(max_length=1000)]
Words = Annotated[Line, AfterValidator(_not_blank)]
Lines = Annotated[list[Words], Field(max_length=100)]
Prose = Annotated[str, StringConstraints(max_length=MAX_BODY)]
Status = Annotated[TaskStatus, BeforeValidator(status_name)]
Kind = Annotated[str, _one_of(KINDS), Field(description=", ".join(KINDS))]
Priority = Annotated[str, _one_of(PRIORITIES), Field(description="P0 (first) to P3")]
Appetite = Annotated[str, AfterValidator(_appetite), Field(description="Such as 30m, 2h or 1d")]


class Attributed(Input):
    agent_session: Line | None = Field(
        default=None, description="The session to credit. Leave it out: the hub finds the caller."
    )


class NewTask(Attributed):
    title: Words
    swimlane: Line | None = None
    kind: Kind = "feature"
    priority: Priority = "P2"
    appetite: Appetite = "1d"
    epic: Line | None = None
    labels: Lines = Field(default_factory=list)
    status: Status = TaskStatus.ICEBOX
    ready: bool = Field(default=False, description="Any agent may take it as its next task.")
    depends_on: Lines = Field(default_factory=list)
    blocked_by: Lines = Field(default_factory=list)
    references: Lines = Field(default_factory=list)
    external_ref: Line | None = None
    assignee: Line | None = None
    outcome: Prose | None = Field(default=None, description="What is true once it is done.")
    read_first: Lines = Field(default_factory=list, description="Paths to read before starting.")
    repro: Prose | None = Field(default=None, description="The steps that show a bug.")
    acceptance: Prose | Lines | None = Field(default=None, description="Given, When, Then.")
    body: Prose | None = Field(default=None, description="Any further Markdown.")


class TaskEdit(Attributed):
    """Only the fields that are sent change. Null clears a field that may be empty."""

    version: Line | None = Field(
        default=None, description="The version that was read. If the file has changed since: 409."
    )
    title: Words | None = None
    swimlane: Line | None = None
    kind: Kind | None = None
    priority: Priority | None = None
    appetite: Appetite | None = None
    epic: Line | None = None
    labels: Lines | None = None
    ready: bool | None = Field(default=None, description="Add or remove the label `ready`.")
    depends_on: Lines | None = None
    blocked_by: Lines | None = None
    references: Lines | None = None
    external_ref: Line | None = None
    assignee: Line | None = None
    body: Prose | None = Field(
        default=None, description="The new Markdown. A title or work log that it lacks is kept."
    )
    description: Prose | None = Field(
        default=None, description="Like `body`, but it never replaces the title or the work log."
    )

    @model_validator(mode="before")
    @classmethod
    def _no_status(cls, sent: Any) -> Any:
        if isinstance(sent, dict) and "status" in sent:
            raise ValueError("status is changed by a move: POST /api/board/move, or cos_task_move")
        return sent


class TaskRef(Attributed):
    task_id: Line


class SeenTask(TaskRef):
    """A task as the caller saw it. If it has changed since, the request is refused."""

    version: Line | None = Field(
        default=None, description="The version that was read. If the file has changed since: 409."
    )
    seen_owner: Line | None = Field(
        default=None, description="Its owner's id as read, or '' for none. If that changed: 409."
    )


class TaskMove(SeenTask):
    to: Status
    reason: Line | None = None
    bypass_wip: bool = Field(default=False, description="Skip the limits on work in progress.")
    force: bool = Field(default=False, description="Skip every rule. History notes it.")


class HistoryFilter(Input):
    limit: int = Field(default=200, ge=1, le=10_000)
    include_commits: bool = True


class NextClaim(Attributed):
    swimlane: Line | None = None


class LogEntry(TaskRef):
    summary: Annotated[str, StringConstraints(max_length=10_000), AfterValidator(_not_blank)] = (
        Field(description="One line. The file keeps 120 characters of it, and history all.")
    )
