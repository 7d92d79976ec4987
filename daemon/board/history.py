"""A task's history: what the hub recorded, plus what only the file holds."""

import heapq
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from agent_hub.daemon.board import body as markdown
from agent_hub.daemon.board.model import (
    HistorySummary,
    Task,
    TaskCommit,
    TaskEvent,
    TaskHistory,
    WorkLogEntry,
)
from agent_hub.daemon.core.actor import Actor, Caller

# Whoever changed a file without the hub: an editor, a `git pull`, an agent's own tools.
THE_FILE = Caller("file")
MAX_VALUE = 2000
# These change with every move, whose own event says it better.
_BOOKKEEPING = ("id", "status", "started", "completed", "agent_session")


def event(kind: str, caller: Caller, at: float, **details: Any) -> TaskEvent:
    return TaskEvent.model_validate(
        {
            "type": kind,
            "at": at,
            "agent_session": caller.session_id,
            "actor": caller.actor,
            "initiator": caller.initiator,
            "executor": caller.executor,
            "source": caller.source,
        }
        | details
    )


def edits(
    caller: Caller, at: float, old: Mapping[str, Any], new: Mapping[str, Any]
) -> list[TaskEvent]:
    """Give one event for each field of `new` that differs."""

    def short(value: Any) -> Any:
        long = isinstance(value, str) and len(value) > MAX_VALUE
        return value[: MAX_VALUE - 1] + "…" if long else value

    return [
        event("edit", caller, at, field=key, old_value=short(old.get(key)), new_value=short(value))
        for key, value in new.items()
        if key not in _BOOKKEEPING and value != old.get(key)
    ]


def complete(task: Task, body: str, stored: list[TaskEvent]) -> list[TaskEvent]:
    """Add the creation and the work-log lines that did not pass through this hub."""
    recorded = Counter(markdown.cut(e.text) for e in stored if e.text)
    shas = [e.sha for e in stored if e.sha]
    created_at = midnight(task.created)
    found = []
    for entry in markdown.work_log(body):
        known: dict[str, Any] = {
            "at": midnight(entry.date) or created_at or 0.0,
            "actor": _author(entry),
        }
        if commit := markdown.commit_of(entry):
            if not any(markdown.same_commit(commit[0], sha) for sha in shas):
                found.append(event("commit", THE_FILE, sha=commit[0], files=commit[1], **known))
        elif recorded[text := markdown.cut(entry.text)]:
            recorded[text] -= 1
        else:
            found.append(event("worklog", THE_FILE, text=entry.text, **known))
    created = [e for e in stored if e.type == "created"]
    rest = [e for e in stored if e.type != "created"]
    # A line in the file has only a day. Each list keeps its own order, whatever the clock did.
    merged, amended = heapq.merge(found, rest, key=lambda e: e.at), markdown.amended(body)
    events = [e for e in merged if not (e.sha and e.sha.startswith(amended))]
    return [*(created or [event("created", THE_FILE, at=created_at or 0.0)]), *events]


def summarise(task_id: str, events: list[TaskEvent], limit: int, with_commits: bool) -> TaskHistory:
    created = next(e for e in events if e.type == "created")
    edited = next((e for e in reversed(events) if e.type == "edit"), None)
    parties = {e.actor.id: e.actor for e in events if e.actor.id and e.actor.type != "system"}
    wanted = [e for e in events if with_commits or e.type != "commit"]
    return TaskHistory(
        task_id=task_id,
        events=wanted[-limit:],
        count=len(wanted),
        summary=HistorySummary(
            created_by=created.actor,
            created_at=created.at or None,
            initiator=created.initiator,
            executor=created.executor,
            last_edited_by=edited.actor if edited else None,
            last_edited_at=edited.at if edited else None,
            contributors=list(parties.values()),
            commit_count=len(commits(events)),
        ),
    )


def commits(events: list[TaskEvent]) -> list[TaskCommit]:
    return [
        TaskCommit(
            sha=e.sha,
            subject=e.subject,
            files=e.files or [],
            at=e.at or None,
            agent_session=e.agent_session,
        )
        for e in events
        if e.sha
    ]


def last_owner(task: Task, events: list[TaskEvent]) -> str | None:
    if task.owner:
        return task.owner.session_id
    for past in reversed(events):
        took_it = past.type == "handover" or (past.to is not None and past.to.held)
        if took_it and past.agent_session:
            return past.agent_session
        if past.previous_owner:
            return past.previous_owner
    return None


def no_origin_reason(events: list[TaskEvent]) -> str | None:
    created = next(e for e in events if e.type == "created")
    if created.agent_session:
        return None
    if created.source == "file":
        return "It was written as a file, not through the hub."
    if created.actor.type == "human":
        return "A person created it, not an agent."
    return "The hub could not tell who created it."


def _author(entry: WorkLogEntry) -> Actor:
    if entry.author == "human":
        return Caller("file", role="human").actor
    if entry.author == "system":
        return Caller("file", role="system").actor
    if entry.author in (None, "unknown"):
        return THE_FILE.actor
    return Actor(type="agent", id=None, label=str(entry.author))


def midnight(date: str | None) -> float | None:
    try:
        return datetime.fromisoformat(date or "").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None
