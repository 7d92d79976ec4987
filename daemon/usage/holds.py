"""Which task a session was working on at any moment, from the tasks' history. It does no I/O."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from agent_hub.daemon.board.model import TaskEvent, TaskStatus


class TaskName(NamedTuple):
    project: str
    id: str


@dataclass(slots=True)
class Hold:
    """A time during which one session held a task in one status."""

    task: TaskName
    session_id: str
    in_progress: bool
    start: float
    end: float = math.inf


class Holds:
    def __init__(self) -> None:
        self.by_session: dict[str, list[Hold]] = {}
        self._open: dict[TaskName, Hold] = {}

    def take(self, task: TaskName, event: TaskEvent) -> set[str]:
        """Take a task's next creation, move or handover, and name the sessions that it affects."""
        before = self._open.pop(task, None)
        affected = set()
        if before:
            before.end = event.at
            affected.add(before.session_id)
        if holder := _holder(event, before):
            stays = before is None or before.in_progress
            in_progress = event.to is TaskStatus.IN_PROGRESS if event.to else stays
            hold = self._open[task] = Hold(task, holder, in_progress, event.at)
            self.by_session.setdefault(holder, []).append(hold)
            affected.add(holder)
        return affected


def _holder(event: TaskEvent, before: Hold | None) -> str | None:
    if event.type == "handover":
        return event.agent_session
    if event.to is None or not event.to.held:
        return None
    if event.actor.type == "agent":
        return event.agent_session
    # A person who moves a card between in_progress and testing leaves it with its owner.
    return before.session_id if before and not event.previous_owner else None


def task_at(holds: list[Hold], at: float) -> TaskName | None:
    """Of several tasks, one in progress comes before one in testing, and then the newest."""
    current = (hold for hold in holds if hold.start <= at < hold.end)
    chosen = max(current, key=lambda hold: (hold.in_progress, hold.start), default=None)
    return chosen.task if chosen else None
