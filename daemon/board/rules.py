"""Who may move a task where. Every rule of a move is in this file, and none does I/O."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from agent_hub.daemon.board import body as markdown
from agent_hub.daemon.board.model import (
    KINDS,
    PRIORITIES,
    READY,
    Column,
    Swimlane,
    Task,
    TaskChoices,
    TaskStatus,
)
from agent_hub.daemon.core.actor import Caller
from agent_hub.daemon.core.errors import Conflict, Invalid

S = TaskStatus
TRANSITIONS: Mapping[TaskStatus, tuple[TaskStatus, ...]] = {
    S.ICEBOX: (S.IN_PROGRESS, S.EMERGENCY, S.ARCHIVE),
    S.EMERGENCY: (S.IN_PROGRESS, S.ICEBOX),
    S.IN_PROGRESS: (S.TESTING, S.BLOCKED, S.ICEBOX, S.EMERGENCY, S.COMPLETE),
    S.TESTING: (S.COMPLETE, S.IN_PROGRESS, S.BLOCKED),
    S.COMPLETE: (S.ARCHIVE,),
    S.BLOCKED: (S.IN_PROGRESS, S.EMERGENCY, S.ICEBOX),
    S.ARCHIVE: (S.ICEBOX, S.COMPLETE),
}
_PLACEHOLDER = re.compile(r"\b(TODO|TBD|FIXME)\b|\(fill in")


@dataclass(frozen=True, slots=True)
class Policy:
    """What a board allows. The defaults are those of a project with no board config."""

    swimlanes: tuple[Swimlane, ...] = ()
    labels: tuple[str, ...] = ()
    wip_limits: Mapping[TaskStatus, int] = field(default_factory=lambda: {S.IN_PROGRESS: 1})
    # The seconds in a status after which a task is marked overdue, and after which it is archived.
    overdue_after: Mapping[TaskStatus, float] = field(default_factory=dict)
    archive_after: Mapping[TaskStatus, float] = field(default_factory=dict)
    namespace: str | None = None
    per_session_wip: bool = True
    require_deps_complete: bool = True
    require_ready_label: bool = False
    block_in_progress_to_complete: bool = False
    # Whether coding-os's checks of the body and the labels apply.
    gated: bool = False

    def moves(self, status: TaskStatus) -> list[TaskStatus]:
        skips_testing = status is S.IN_PROGRESS and self.block_in_progress_to_complete
        return [to for to in TRANSITIONS[status] if not (skips_testing and to is S.COMPLETE)]

    def columns(self) -> list[Column]:
        shared = {s: n for s, n in self.wip_limits.items() if not self.counts_by_session(s)}
        return [
            Column(
                status=status,
                label=status.replace("_", " ").capitalize(),
                moves=self.moves(status),
                wip_limit=shared.get(status),
            )
            for status in TaskStatus
        ]

    def choices(self) -> TaskChoices:
        return TaskChoices(
            kinds=list(KINDS),
            priorities=list(PRIORITIES),
            swimlanes=list(self.swimlanes),
            labels=[READY, *self.labels],
            default_kind="feature",
            default_priority="P2",
            default_appetite="1d",
        )

    def counts_by_session(self, status: TaskStatus) -> bool:
        return status is S.IN_PROGRESS and self.per_session_wip

    def swimlane(self, asked: str | None) -> str | None:
        """Return the swimlane as the config spells it; its first if none is asked for."""
        for lane in self.swimlanes:
            if not asked or lane.id.lower() == asked.lower():
                return lane.id
        if self.swimlanes:
            known = ", ".join(lane.id for lane in self.swimlanes)
            raise Invalid(f"The board has no swimlane {asked!r}. It has {known}.")
        return asked or None

    def check_labels(self, labels: list[str]) -> None:
        if self.gated and (kinds := [label for label in labels if label.lower() in KINDS]):
            raise Invalid(f"{kinds[0]!r} is a kind, so it can't be a label on this board.")


@dataclass(frozen=True, slots=True)
class Move:
    """A move that someone asks for, with all that the rules look at."""

    task: Task
    body: str
    to: TaskStatus
    caller: Caller
    policy: Policy
    tasks: Mapping[str, Task]
    # An agent that the hub could not name has claimed the task.
    held_by_stranger: bool = False
    bypass_wip: bool = False


def check(move: Move) -> None:
    """Raise Conflict, naming the first rule that forbids the move."""
    for rule in _RULES:
        if objection := rule(move):
            raise Conflict(objection)


def check_unchanged(task: Task, version: str | None, seen_owner: str | None) -> None:
    """Refuse to act on a task that is no longer what the caller saw. `force` does not skip this."""
    owner = task.owner.session_id if task.owner else ""
    if version in (None, task.version) and seen_owner in (None, owner):
        return
    held = f", held by {owner}" if owner else ""
    raise Conflict(
        f"{task.id} has changed since you saw it, so it was left as it is: {task.status}{held}. "
        "Look at it again, and then decide."
    )


def check_entry(move: Move) -> None:
    """Check a task that is created in a column. It may start in any, within that one's rules."""
    for rule in (_readiness, _body, _work_in_progress):
        if objection := rule(move):
            raise Conflict(objection)


def waiting_on(task: Task, tasks: Mapping[str, Task]) -> list[str]:
    def done(other: Task | None) -> bool:
        if other is None or other.error:
            return False
        return other.status is S.COMPLETE or (other.status is S.ARCHIVE and bool(other.completed))

    return [name for name in task.depends_on if not done(tasks.get(name))]


def check_dependencies(task_id: str, added: list[str], tasks: Mapping[str, Task]) -> None:
    """Refuse a dependency that does not exist, or that leads back to the task."""
    for first in added:
        if first not in tasks:
            raise Invalid(f"{task_id} can't depend on {first}: there is no such task.")
        seen, ahead = set(), [first]
        while ahead:
            if (name := ahead.pop()) == task_id:
                raise Invalid(f"{task_id} can't depend on {first}: it would wait for itself.")
            if name not in seen and name in tasks:
                seen.add(name)
                ahead.extend(tasks[name].depends_on)


def on_offer(task: Task) -> bool:
    wanted = task.status is S.EMERGENCY or (task.status is S.ICEBOX and READY in task.labels)
    return wanted and not task.error and "parked" not in task.labels


def candidates(tasks: Mapping[str, Task], swimlane: str | None) -> list[Task]:
    """List what `claim_next` may give: emergencies first, then by priority, then the oldest."""
    offered = (
        task
        for task in tasks.values()
        if on_offer(task) and not waiting_on(task, tasks)
        if not swimlane or (task.swimlane or "").lower() == swimlane.lower()
    )
    return sorted(offered, key=lambda task: (task.status is not S.EMERGENCY, *order(task)))


def order(task: Task) -> tuple[str, int, str]:
    return task.priority if task.priority in PRIORITIES else "P9", len(task.id), task.id


def over_limit(
    to: TaskStatus, caller: Caller, policy: Policy, tasks: Mapping[str, Task]
) -> str | None:
    """Say why the caller may not put one more task in a column."""
    limit = policy.wip_limits.get(to)
    if limit is None or caller.is_person:
        return None
    there = [task for task in tasks.values() if task.status is to and not task.error]
    if not policy.counts_by_session(to):
        full = len(there) >= limit
        return f"The limit of {to} is {limit}, and it has {len(there)}." if full else None
    # An unknown caller owns nothing, so unknown callers never share a count.
    own = [task.id for task in there if task.owner and task.owner.session_id == caller.session_id]
    if len(own) < limit:
        return None
    return (
        f"This session has {', '.join(own)} in progress, and the limit is {limit}. "
        "Move that on first."
    )


def _ownership(move: Move) -> str | None:
    task, owner, caller = move.task, move.task.owner, move.caller
    if caller.is_person or (owner and owner.session_id == caller.session_id):
        return None
    taking = move.to is S.IN_PROGRESS
    if owner is None:
        contested = move.held_by_stranger and taking and task.status is S.IN_PROGRESS
        return f"{task.id} is already claimed by an unknown agent." if contested else None
    if task.status is S.TESTING:  # another session may review it, but not take it from a live owner
        refused = taking and owner.lifecycle.live
    else:
        refused = taking or caller.is_agent
    return f"{task.id} is held by {owner.session_id} ({owner.lifecycle})." if refused else None


def _assignee(move: Move) -> str | None:
    assignee, executor = move.task.assignee, move.caller.executor
    if not assignee or move.caller.is_person:
        return None
    names = (executor.session_id, executor.sdk_uuid, executor.agent) if executor else ()
    assigned = {name.strip().removeprefix("@") for name in assignee.lower().split(",")}
    if any(name and name.lower() in assigned for name in names):
        return None
    return f"{move.task.id} is assigned to {assignee}."


def _transition(move: Move) -> str | None:
    status = move.task.status
    allowed = move.policy.moves(status)
    if move.to is status or move.to in allowed:
        return None
    return f"{move.task.id} can't go from {status} to {move.to}, only to {', '.join(allowed)}."


def _readiness(move: Move) -> str | None:
    task, policy = move.task, move.policy
    if task.status is not S.ICEBOX or move.to is not S.IN_PROGRESS:
        return None
    if policy.require_ready_label and READY not in task.labels:
        return f"{task.id} needs the label `ready` before it can start."
    if policy.require_deps_complete and (waiting := waiting_on(task, move.tasks)):
        return f"{task.id} waits for {', '.join(waiting)}, which must be complete first."
    return None


def _body(move: Move) -> str | None:
    if not move.policy.gated or move.to is move.task.status:
        return None
    gaps = body_gaps(move.task.kind, move.body, move.to)
    return f"To enter {move.to}, {move.task.id} needs {'; '.join(gaps)}." if gaps else None


def body_gaps(kind: str | None, body: str, to: TaskStatus) -> list[str]:
    """List what coding-os would miss in a body on entry to a status."""
    light = kind in ("chore", "spike")
    needs: dict[str, bool] = {}
    if to is S.IN_PROGRESS:
        least, outcome = 15 if light or kind == "docs" else 20, markdown.outcome(body)
        needs[f"an Outcome of {least} characters or more, with no placeholder"] = len(
            outcome
        ) < least or bool(_PLACEHOLDER.search(outcome))
        needs["a Read First item"] = not light and not markdown.section(body, "read first")
        for which, name in (("bug", "Repro Steps"), ("security", "Threat Model")):
            short = kind == which and len(markdown.section(body, name)) < 30
            needs[f"30 characters or more under {name}"] = short
    if to is S.COMPLETE:
        needs["a Work Log line"] = kind != "chore" and not markdown.work_log(body)
    if to in (S.IN_PROGRESS, S.COMPLETE) and not light and kind != "docs":
        needs["an Acceptance section"] = not markdown.section(body, "acceptance")
    return [need for need, missing in needs.items() if missing]


def _work_in_progress(move: Move) -> str | None:
    if move.bypass_wip:
        return None
    others = {name: task for name, task in move.tasks.items() if name != move.task.id}
    return over_limit(move.to, move.caller, move.policy, others)


_RULES: tuple[Callable[[Move], str | None], ...] = (
    _ownership,
    _assignee,
    _transition,
    _readiness,
    _body,
    _work_in_progress,
)
