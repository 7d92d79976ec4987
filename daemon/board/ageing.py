"""When a task that stays in one column becomes overdue, and when it is archived."""

from collections.abc import Mapping

from agent_hub.daemon.board import history
from agent_hub.daemon.board.model import Task, TaskStatus

HOUR, DAY = 3600.0, 86_400.0
# The status that history last gave a task, and when.
Entry = tuple[TaskStatus, float]
# Seconds by status.
Limits = Mapping[TaskStatus, float]
_SPARING_LABELS = frozenset(("keep", "parked"))


def due(task: Task, entry: Entry | None, limits: Limits) -> float | None:
    """Say when a task passes its column's limit. None if it has none, or no known age."""
    limit = limits.get(task.status)
    if limit is None or task.error:
        return None
    if not task.status.held and not _SPARING_LABELS.isdisjoint(task.labels):
        return None
    since = entry[1] if entry and entry[0] is task.status else _dated(task)
    return None if since is None else since + limit


def describe(status: TaskStatus, limits: Limits) -> str:
    seconds = limits[status]
    size, unit = (DAY, "day") if seconds > DAY and not seconds % DAY else (HOUR, "hour")
    return f"in {status} for over {seconds / size:g} {unit}{'' if seconds == size else 's'}"


def to_archive(
    tasks: Mapping[str, Task], entries: Mapping[str, Entry], limits: Limits, now: float
) -> list[str]:
    """List the tasks whose time is up. An unfinished one stays while another waits for it."""
    closed = (TaskStatus.COMPLETE, TaskStatus.ARCHIVE)
    awaited = {name for t in tasks.values() if t.status not in closed for name in t.depends_on}
    return [
        task.id
        for task in tasks.values()
        if (at := due(task, entries.get(task.id), limits)) is not None and at <= now
        if task.status is TaskStatus.COMPLETE or task.id not in awaited
    ]


def _dated(task: Task) -> float | None:
    """For a move that the hub did not see, use the end of the day that the file gives."""
    date = {
        TaskStatus.ICEBOX: None if task.started else task.created,
        TaskStatus.IN_PROGRESS: task.started,
        TaskStatus.COMPLETE: task.completed,
    }.get(task.status)
    start = history.midnight(date)
    return None if start is None else start + DAY
