"""The task tools. Names, arguments and the keys of their answers follow coding-os."""

from collections import Counter
from typing import Annotated, Any

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from agent_hub.api.client import segment
from agent_hub.api.mcp.toolset import Call, Toolset
from agent_hub.daemon.board.requests import LogEntry, NewTask, NextClaim, Status, TaskEdit, TaskMove
from agent_hub.daemon.model import Input

tools = Toolset()

_CLOSED = ("complete", "archive")
_ROW = ("id", "title", "status", "priority", "kind", "swimlane", "labels", "depends_on", "error")
# The body says these again, and every word costs the model tokens.
_REPEATED = ("description", "work_log", "project", "no_origin_reason")
# coding-os has its callers say who they are. The hub finds that out, and lets the arguments pass.
_Ignored = Annotated[SkipJsonSchema[str | None], Field(exclude=True)]


class Which(Input):
    task_id: str = Field(min_length=1)


class Edit(TaskEdit, Which):
    actor_type: _Ignored = None
    actor_id: _Ignored = None
    source: _Ignored = None
    labels_csv: str | None = Field(default=None, description="`labels`, joined by commas.")


class Log(LogEntry):
    source: _Ignored = None


class BoardFilter(Input):
    status: Status | None = Field(default=None, description="Default: all but complete and archive")
    swimlane: str | None = None
    label: str | None = None
    query: str | None = Field(default=None, description="Text that the title must contain.")
    limit: int = Field(default=50, ge=1, le=500)


class HistoryFilter(Which):
    include_commits: bool = True
    limit: int = Field(default=200, ge=1, le=10_000)


@tools.add("cos_task_create")
def create(call: Call, args: NewTask) -> Any:
    """Create a task. A title is enough. With status in_progress you claim it at once."""
    return _brief(call.post("/api/board/create", _sent(args)))


@tools.add("cos_task_edit")
def edit(call: Call, args: Edit) -> Any:
    """Change a task's fields or body. Pass the `version` from cos_task_show, so that the edit is
    refused if someone changed the task meanwhile."""
    fields = _sent(args)
    path = _path(fields.pop("task_id"))
    if (labels := fields.pop("labels_csv", None)) is not None:
        fields["labels"] = [label.strip() for label in labels.split(",") if label.strip()]
    before, after = call.get(path), call.patch(path, fields)
    changed = [key for key in TaskEdit.model_fields if before.get(key) != after.get(key)]
    return _brief(after) | {"changed": [key for key in changed if key != "version"]}


@tools.add("cos_task_move")
def move(call: Call, args: TaskMove) -> Any:
    """Move a task to another status. A move to in_progress claims it, and is refused if another
    session holds it or you have a task in progress."""
    before, after = call.get(_path(args.task_id)), call.post("/api/board/move", _sent(args))
    return _brief(after) | {"previous_status": before["status"], "new_status": after["status"]}


@tools.add("cos_task_claim_next")
def claim_next(call: Call, args: NextClaim) -> Any:
    """Claim the most urgent ready task whose dependencies are complete, and show it."""
    claimed = call.post("/api/board/claim", _sent(args))
    return _whole(claimed["task"]) if claimed["task"] else {"task_id": None, **claimed}


@tools.add("cos_task_show", read_only=True)
def show(call: Call, args: Which) -> Any:
    """Show a task: its fields, body, work log, commits and owner."""
    return _whole(call.get(_path(args.task_id)))


@tools.add("cos_task_board", read_only=True)
def board(call: Call, args: BoardFilter) -> Any:
    """List the project's tasks by priority, with each owner's live state."""
    listing = call.get("/api/board/list")
    tasks = [task for task in listing["tasks"] if _matches(task, args)]
    return {
        "you": call.session_id,
        "counts": Counter(task["status"] for task in listing["tasks"]),
        "matching": len(tasks),
        "tasks": [_filled(task, (*_ROW, "owner")) for task in tasks[: args.limit]],
        **_filled(listing["choices"], ["swimlanes"]),
        **_filled(listing, ["problem"]),
    }


@tools.add("cos_task_history", read_only=True)
def history(call: Call, args: HistoryFilter) -> Any:
    """Show what happened to a task and who did it, oldest first."""
    found = call.get(
        f"{_path(args.task_id)}/history", limit=args.limit, include_commits=args.include_commits
    )
    return found | {"events": [_filled(event, event) for event in found["events"]]}


@tools.add("cos_work_log_append")
def log(call: Call, args: Log) -> Any:
    """Add one line to a task's work log: what you did, decided or found."""
    return call.post("/api/board/log", _sent(args))


def _path(task_id: str) -> str:
    return f"/api/board/task/{segment(task_id)}"


def _sent(args: Input) -> dict[str, Any]:
    return args.model_dump(mode="json", exclude_unset=True)


def _filled(row: dict[str, Any], keys: Any) -> dict[str, Any]:
    return {key: row[key] for key in keys if row[key]}


def _brief(task: dict[str, Any]) -> dict[str, Any]:
    # The file is in the main checkout, where a path from the caller's worktree would not lead.
    where = {"task_id": task["id"], "file_path": f"{task['project']}/{task['path']}"}
    return where | _filled(task, (*_ROW, "agent_session", "version"))


def _whole(task: dict[str, Any]) -> dict[str, Any]:
    return _brief(task) | _filled(task, (key for key in task if key not in _REPEATED))


def _matches(task: dict[str, Any], wanted: BoardFilter) -> bool:
    if task["status"] != wanted.status if wanted.status else task["status"] in _CLOSED:
        return False
    return (
        (wanted.swimlane is None or task["swimlane"] == wanted.swimlane)
        and (wanted.label is None or wanted.label in task["labels"])
        and (wanted.query or "").casefold() in task["title"].casefold()
    )
