"""What each request changes in a task's file, its history and its claim. It does no I/O."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from agent_hub.daemon.board import body as markdown
from agent_hub.daemon.board import history, ids, rules
from agent_hub.daemon.board.model import READY, Task, TaskEvent, TaskStatus
from agent_hub.daemon.board.ports import Value
from agent_hub.daemon.board.release import Claim, Ownership
from agent_hub.daemon.board.requests import NewTask, TaskEdit
from agent_hub.daemon.board.rules import Policy
from agent_hub.daemon.core.actor import Caller
from agent_hub.daemon.core.errors import Conflict, Invalid

_REQUIRED = ("title", "kind", "priority", "appetite")


@dataclass(slots=True)
class TaskUpdate:
    body: str
    # The task's claim from now on.
    claim: Claim | None
    # The time of the change.
    at: float
    fields: dict[str, Value] = field(default_factory=dict)
    events: list[TaskEvent] = field(default_factory=list)

    def note(self, caller: Caller, text: str, event: TaskEvent | None = None) -> str:
        """Add a line to the work log, and return it."""
        author = caller.actor.label if caller.executor else caller.actor.type
        line = markdown.log_line(_date(self.at), author, text)
        self.body = markdown.append(self.body, line)
        self.events.append(event or history.event("worklog", caller, self.at, text=text))
        return line


def create(
    task_id: str, new: NewTask, caller: Caller, policy: Policy, tasks: Mapping[str, Task], at: float
) -> TaskUpdate:
    policy.check_labels(new.labels)
    depends_on = _task_ids(new.depends_on)
    rules.check_dependencies(task_id, depends_on, tasks)
    fields: dict[str, Value] = {
        "id": task_id,
        "title": new.title,
        "swimlane": policy.swimlane(new.swimlane),
        "kind": new.kind,
        "epic": new.epic or None,
        "labels": _labels(new.labels, new.ready or None),
        "status": new.status.value,
        "priority": new.priority,
        "appetite": new.appetite,
        "created": _date(at),
        "started": _date(at) if new.status.held else None,
        "completed": _date(at) if new.status is TaskStatus.COMPLETE else None,
        "agent_session": _session_field(caller),
        "depends_on": depends_on,
        "blocked_by": _task_ids(new.blocked_by),
        "references": new.references,
    }
    fields |= {key: value for key in ("external_ref", "assignee") if (value := getattr(new, key))}
    created = history.event("created", caller, at, to=new.status)
    return TaskUpdate(
        markdown.compose(task_id, new), _claim(caller, new.status), at, fields, [created]
    )


def edit(
    task: Task,
    change: TaskUpdate,
    asked: TaskEdit,
    caller: Caller,
    policy: Policy,
    tasks: Mapping[str, Task],
) -> None:
    old = task.model_dump()
    sent = asked.model_dump(
        exclude_unset=True, exclude={"agent_session", "version", "ready", "body", "description"}
    )
    wanted: dict[str, Any] = {}
    for key, value in sent.items():
        if value is None and key in _REQUIRED:
            raise Invalid(f"{key}: a task must have one")
        wanted[key] = value or ([] if isinstance(old[key], list) else None)
    for key in wanted.keys() & {"depends_on", "blocked_by"}:
        wanted[key] = _task_ids(wanted[key])
    if "labels" in wanted or asked.ready is not None:
        wanted["labels"] = _labels(wanted.get("labels", task.labels), asked.ready)
        policy.check_labels([label for label in wanted["labels"] if label not in task.labels])
    if wanted.get("swimlane", task.swimlane) != task.swimlane:
        wanted["swimlane"] = policy.swimlane(wanted["swimlane"])
    added = [name for name in wanted.get("depends_on", ()) if name not in task.depends_on]
    rules.check_dependencies(task.id, added, tasks)

    change.fields |= {key: value for key, value in wanted.items() if value != old[key]}
    if asked.body is not None:
        old["body"] = change.body
        wanted["body"] = change.body = markdown.replace(change.body, asked.body, task.title)
        # With no version to go by, a shorter work log is the sign of an old copy.
        if asked.version is None and markdown.drops_log_lines(old["body"], change.body):
            raise Conflict(
                f"That body lacks lines of {task.id}'s work log, so nothing was saved. Leave the "
                "work log out, or send the task's `version` to change it."
            )
    if asked.description is not None:
        old.setdefault("body", change.body)
        wanted["body"] = change.body = markdown.describe(change.body, asked.description, task.title)
    if "title" in change.fields:
        change.body = markdown.retitle(change.body, task.id, wanted["title"])
    change.events += history.edits(caller, change.at, old, wanted)


def move(task: Task, change: TaskUpdate, to: TaskStatus, caller: Caller, **details: Any) -> None:
    change.fields["status"] = to.value
    if to is TaskStatus.IN_PROGRESS and not task.started:
        change.fields["started"] = _date(change.at)
    # In the archive only this date tells a finished task from a dropped one, for its dependents.
    if TaskStatus.COMPLETE in (to, task.status) and not task.completed:
        change.fields["completed"] = _date(change.at)
    owner = task.owner
    # A person who drags a card between in_progress and testing leaves it with its living owner.
    if not (to.held and owner and owner.lifecycle.live and not caller.is_agent):
        change.fields["agent_session"] = _session_field(caller)
        before, change.claim = change.claim, _claim(caller, to)
        if owner and owner.session_id == caller.session_id:
            if before and change.claim:
                change.claim.forebears = before.forebears
        elif owner:
            details["previous_owner"] = owner.session_id
    change.events.append(
        history.event("status", caller, change.at, from_=task.status, to=to, **details)
    )


def release(task: Task, change: TaskUpdate, caller: Caller, why: str) -> None:
    """Put a task back on offer. Its claim stays, so that a resumed owner can take it back."""
    assert task.owner is not None
    session_id = task.owner.session_id
    move(task, change, TaskStatus.ICEBOX, caller, reason=f"released: {why}")
    change.events[-1].previous_owner = session_id
    change.fields |= {"labels": _labels(task.labels, True), "agent_session": None}
    change.claim = Claim(session_id=session_id, tenure=Ownership.RELEASED)
    change.note(caller, f"Released: {why}. [Its last words](/chats/{session_id})")


def hand_over(task: Task, change: TaskUpdate, successor: Caller) -> None:
    assert task.owner is not None
    change.fields["agent_session"] = successor.session_id
    earlier = change.claim.forebears if change.claim else ()
    forebears = tuple(dict.fromkeys((*earlier, task.owner.session_id)))
    change.claim = Claim(session_id=successor.session_id, forebears=forebears)
    reason = "its process went on in a new session"
    change.events.append(
        history.event(
            "handover", successor, change.at, previous_owner=task.owner.session_id, reason=reason
        )
    )


def _claim(caller: Caller, status: TaskStatus) -> Claim | None:
    if status.held and caller.is_agent:
        return Claim(session_id=caller.session_id)
    return Claim(session_id=caller.session_id, tenure=Ownership.LEFT) if caller.session_id else None


def _session_field(caller: Caller) -> str | None:
    return "human" if caller.is_person else caller.session_id


def _labels(labels: list[str], ready: bool | None) -> list[str]:
    spelled = [READY if label.lower() == READY else label for label in labels]
    if ready is False:
        spelled = [label for label in spelled if label != READY]
    return list(dict.fromkeys([*spelled, READY] if ready else spelled))


def _task_ids(names: list[str]) -> list[str]:
    return list(dict.fromkeys(map(ids.canonical, names)))


def _date(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).date().isoformat()
