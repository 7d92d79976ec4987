"""The task tools. Names, arguments and the keys of their answers follow coding-os."""

from collections import Counter
from collections.abc import Iterable

from pydantic import Field

from agent_hub.api.mcp.toolset import Call, Toolset
from agent_hub.api.project_client import task_route
from agent_hub.daemon.board.model import READY
from agent_hub.daemon.board.requests import (
    HistoryFilter,
    LogEntry,
    NewTask,
    NextClaim,
    Status,
    TaskEdit,
    TaskMove,
)
from agent_hub.daemon.core.model import Input
from agent_hub.watchers.formats.fields import Json

tools = Toolset()

_CLOSED = ("complete", "archive")
_ROW = ("id", "title", "status", "priority", "kind", "swimlane", "labels", "depends_on", "error")
# The body says these again, and every word costs the model tokens.
_REPEATED = ("description", "work_log", "project", "no_origin_reason")
_WIP = ("in_progress", "testing", "emergency")
# The keys that coding-os gives for an event of each type. They stay even when empty.
_MOVE_KEYS = ("from", "to", "reason")
_EVENT_KEYS = {
    "created": _MOVE_KEYS,
    "status": _MOVE_KEYS,
    "edit": ("old_value", "new_value"),
    "commit": ("subject",),
}


class TaskArgument(Input):
    task_id: str = Field(min_length=1)


class EditArguments(TaskEdit, TaskArgument):
    labels_csv: str | None = Field(default=None, description="`labels`, joined by commas.")


class BoardFilter(Input):
    status: Status | None = Field(default=None, description="Default: all but complete and archive")
    swimlane: str | None = None
    label: str | None = None
    query: str | None = Field(default=None, description="Text that the title must contain.")
    limit: int = Field(default=50, ge=1, le=500)


class HistoryArguments(HistoryFilter, TaskArgument):
    pass


@tools.add("cos_task_create")
def create(call: Call, args: NewTask) -> Json:
    """Create a task. A title is enough. With status in_progress you claim it at once."""
    task = call.post("/api/board/create", _sent(args))
    dor = {"ready": not task["gaps"], "label_ready": READY in task["labels"], "gaps": task["gaps"]}
    steps = [f"Add {gap} with cos_task_edit." for gap in task["gaps"]]
    if task["status"] == "icebox":
        steps.append("To work on it yourself, cos_task_move it to in_progress.")
    return _brief(task) | {"swimlane": task["swimlane"], "dor": dor, "next_steps": steps}


@tools.add("cos_task_edit", overwrites=True, ignores=("actor_type", "actor_id", "source"))
def edit(call: Call, args: EditArguments) -> Json:
    """Change a task's fields or body. Pass the `version` from cos_task_show, so that the edit is
    refused if someone changed the task meanwhile. An empty text clears a field."""
    fields = _sent(args)
    path = task_route(fields.pop("task_id"))
    if (labels := fields.pop("labels_csv", None)) is not None:
        fields["labels"] = [label.strip() for label in labels.split(",") if label.strip()]
    before, after = call.get(path), call.patch(path, fields)
    asked = dict.fromkeys("labels" if key == "ready" else key for key in fields)
    changed = [key for key in asked if key != "version" and before[key] != after[key]]
    return _brief(after) | {"changed": changed, "actor": call.actor(args.agent_session)}


@tools.add("cos_task_move", overwrites=True)
def move(call: Call, args: TaskMove) -> Json:
    """Move a task to another status. A move to in_progress claims it, and is refused if another
    session holds it or you have a task in progress. With `version`, it is refused if the task has
    changed since."""
    before, after = call.get(task_route(args.task_id)), call.post("/api/board/move", _sent(args))
    counts = Counter(task["status"] for task in call.get("/api/board/list")["tasks"])
    return _brief(after) | {
        "previous_status": before["status"],
        "new_status": after["status"],
        "warnings": [
            f"It depends on {name}, which is not complete." for name in after["waiting_on"]
        ],
        "wip": {status: counts[status] for status in _WIP},
    }


@tools.add("cos_task_claim_next", overwrites=True)
def claim_next(call: Call, args: NextClaim) -> Json:
    """Claim the most urgent ready task whose dependencies are complete, and show it."""
    claimed = call.post("/api/board/claim", _sent(args))
    return _whole(claimed["task"]) if claimed["task"] else {"task_id": None, **claimed}


@tools.add("cos_task_show", read_only=True)
def show(call: Call, args: TaskArgument) -> Json:
    """Show a task: its fields, body, work log, commits and owner."""
    return _whole(call.get(task_route(args.task_id)))


@tools.add("cos_task_board", read_only=True)
def board(call: Call, args: BoardFilter) -> Json:
    """List the project's tasks by priority, with each owner's live state."""
    listing = call.get("/api/board/list")
    tasks = [task for task in listing["tasks"] if _matches(task, args)]
    return {
        "you": call.session_id,
        "counts": Counter(task["status"] for task in listing["tasks"]),
        "matching": len(tasks),
        "tasks": [_filled(task, (*_ROW, "owner", "overdue")) for task in tasks[: args.limit]],
        **_filled(listing["choices"], ["swimlanes"]),
        **_filled(listing, ["problem", "notice"]),
    }


@tools.add("cos_task_history", read_only=True)
def history(call: Call, args: HistoryArguments) -> Json:
    """Show what happened to a task and who did it, oldest first."""
    found = call.get(
        f"{task_route(args.task_id)}/history",
        limit=args.limit,
        include_commits=args.include_commits,
    )
    return found | {"events": [_event(event) for event in found["events"]]}


@tools.add("cos_work_log_append", ignores=("source",))
def log(call: Call, args: LogEntry) -> Json:
    """Add one line to a task's work log: what you did, decided or found."""
    return call.post("/api/board/log", _sent(args)) | {"source": "mcp"}


def _sent(args: Input) -> Json:
    return args.model_dump(mode="json", exclude_unset=True)


def _filled(row: Json, keys: Iterable[str]) -> Json:
    return {key: row[key] for key in keys if row[key]}


def _event(event: Json) -> Json:
    kept = ("at", "agent_session", *_EVENT_KEYS.get(event["type"], ()))
    return {key: value for key, value in event.items() if value or key in kept}


def _brief(task: Json) -> Json:
    # The file is in the main checkout, where a path from the caller's worktree would not lead.
    where = {"task_id": task["id"], "file_path": f"{task['project']}/{task['path']}"}
    return where | _filled(task, (*_ROW, "agent_session", "version"))


def _whole(task: Json) -> Json:
    return _brief(task) | _filled(task, (key for key in task if key not in _REPEATED))


def _matches(task: Json, wanted: BoardFilter) -> bool:
    if task["status"] != wanted.status if wanted.status else task["status"] in _CLOSED:
        return False
    return (
        (not wanted.swimlane or (task["swimlane"] or "").lower() == wanted.swimlane.lower())
        and (not wanted.label or wanted.label in task["labels"])
        and (wanted.query or "").casefold() in task["title"].casefold()
    )
