"""A task, its history and the board, as every surface shows them."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import ConfigDict, Field

from agent_hub.daemon.core.actor import Actor, Executor, Source
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import Model, Priced
from agent_hub.daemon.presence.agent import Lifecycle


class TaskStatus(StrEnum):
    """In the order of the board's columns."""

    ICEBOX = "icebox"
    EMERGENCY = "emergency"
    IN_PROGRESS = "in_progress"
    TESTING = "testing"
    COMPLETE = "complete"
    BLOCKED = "blocked"
    ARCHIVE = "archive"

    @property
    def held(self) -> bool:
        """Whether a task in this status has an owner."""
        return self in (TaskStatus.IN_PROGRESS, TaskStatus.TESTING)


KINDS = ("feature", "bug", "chore", "spike", "docs", "refactor", "test", "security")
PRIORITIES = ("P0", "P1", "P2", "P3")
READY = "ready"


class TaskFault(Model):
    """Why a task's file can't be used. The hub never writes to such a file."""

    message: str
    line: int | None = None


class Owner(Model):
    """The session that holds a task, and what becomes of the task if that session is gone."""

    session_id: str
    agent: str | None = None
    lifecycle: Lifecycle
    note: str | None = Field(default=None, description="Set once the owner is gone: what follows.")
    orphaned: bool = Field(default=False, description="It waits for a person to release it.")
    release_at: float | None = Field(default=None, description="If the daemon runs until then.")
    releasable: bool = Field(default=False, description="Whether the release route accepts it.")


class Task(Priced):
    """A task's frontmatter, and what the hub knows besides."""

    id: str
    title: str
    swimlane: str | None = None
    kind: str | None = None
    epic: str | None = None
    labels: list[str] = Field(default_factory=list)
    status: TaskStatus = TaskStatus.ICEBOX
    priority: str = "P2"
    appetite: str = "1d"
    created: str | None = None
    started: str | None = None
    completed: str | None = None
    agent_session: str | None = None
    depends_on: list[str] = Field(default_factory=list)
    blocked_by: list[str] = Field(default_factory=list)
    references: list[str] = Field(default_factory=list)
    external_ref: str | None = None
    assignee: str | None = None

    project: str
    path: str = Field(description="The file, from the project's root.")
    version: str = Field(description="Changes with the file. An edit names the one it is based on.")
    error: TaskFault | None = None
    owner: Owner | None = None
    origin_session: str | None = Field(default=None, description="The chat that created it.")
    overdue: str | None = Field(default=None, description="The time limit that it has passed.")


class TaskChange(Task, Event):
    """The data of a `task` event."""

    event_name = "task"

    removed: bool = False


class BoardChange(Event):
    """The data of a `board` event: fetch this project's list again."""

    event_name = "board"

    project: str


class WorkLogEntry(Model):
    date: str | None
    author: str | None
    text: str


class TaskCommit(Model):
    sha: str
    subject: str | None = None
    files: list[str] = Field(default_factory=list)
    at: float | None = None
    agent_session: str | None = None


class LastWords(Model):
    """The last reply of the session from which a task was released."""

    session_id: str
    text: str | None


class TaskDetail(Task):
    body: str = Field(description="All of the file after the frontmatter.")
    description: str = Field(description="The body without its title and its work log.")
    extra: dict[str, Any] = Field(description="Frontmatter keys that the hub does not know.")
    work_log: list[WorkLogEntry]
    commits: list[TaskCommit]
    sessions: list[str] = Field(description="Every session that touched it, the first one first.")
    last_owner: str | None = Field(
        default=None, description="The session that holds it, or else the last one that did."
    )
    waiting_on: list[str] = Field(description="The dependencies that are not complete.")
    gaps: list[str] = Field(description="What the board's config misses in the body to start it.")
    no_origin_reason: str | None = Field(description="Why `origin_session` is null.")
    last_words: LastWords | None


class TaskEvent(Model):
    """One line of a task's history. The fields after `source` depend on the type."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    type: Literal["created", "status", "edit", "worklog", "commit", "handover"]
    at: float
    agent_session: str | None
    actor: Actor
    initiator: Actor | None
    executor: Executor | None
    source: Source
    from_: TaskStatus | None = Field(default=None, alias="from")
    to: TaskStatus | None = None
    reason: str | None = None
    forced: bool = False
    previous_owner: str | None = None
    field: str | None = None
    old_value: str | list[str] | None = None
    new_value: str | list[str] | None = None
    text: str | None = None
    sha: str | None = None
    subject: str | None = None
    files: list[str] | None = None


class HistorySummary(Model):
    created_by: Actor
    created_at: float | None
    initiator: Actor | None
    executor: Executor | None
    last_edited_by: Actor | None
    last_edited_at: float | None
    contributors: list[Actor]
    commit_count: int


class TaskHistory(Model):
    task_id: str
    events: list[TaskEvent] = Field(description="The newest `limit`, oldest first.")
    count: int
    summary: HistorySummary


class Column(Model):
    status: TaskStatus
    label: str
    moves: list[TaskStatus] = Field(description="Where a task may go from here.")
    wip_limit: int | None = None


class Swimlane(Model):
    id: str
    label: str
    color: str | None = None
    description: str | None = None


class TaskChoices(Model):
    """What a form may offer. With no swimlanes, any text is one."""

    kinds: list[str]
    priorities: list[str]
    swimlanes: list[Swimlane]
    labels: list[str]
    default_kind: str
    default_priority: str
    default_appetite: str


class TaskList(Model):
    project: str
    folder: str
    tasks: list[Task]
    columns: list[Column]
    choices: TaskChoices
    problem: str | None = Field(description="What is wrong with the board's config or folder.")
    notice: str | None = Field(default=None, description="Why tasks have left the board.")


class Claimed(Model):
    """The answer to a request for the next task."""

    task: TaskDetail | None
    reason: str | None = Field(description="Why there is none.")


class Logged(Model):
    task_id: str
    line_appended: str
