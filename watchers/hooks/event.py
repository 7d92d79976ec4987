"""What one event does to a presence record.

Hooks run beside the agent and beside each other, so they finish in any order. An event carries
the time at which its hook was started, and the record keeps the newest such time in `event_at`.
An older event never takes back what a newer one said. Yet a newer one may be about something else,
such as a parallel call, so the record remembers its last few events in `recent`: one that comes
late is applied, and then the newer ones again. One that is later still only fills gaps.

The stamps are whole seconds, since coding-os ignores others. They can't order two events of one
second, so whatever opens a turn also clears `last_stop_at`.
"""

import zlib
from enum import StrEnum
from typing import NamedTuple

from agent_hub.watchers.formats.fields import Json, mappings, string

# Two readings of one start time differ by the jitter between two clocks.
_SAME_MOMENT = 0.002
# No hook runs this late. The clock was set back, and the record's time is void.
_CLOCK_STEP = 600.0
_STAMPS = ("started_at", "last_prompt_at", "last_tool_at", "last_stop_at", "ended_at")
_KEYS = ("pid", "host", *_STAMPS, "model", "sdk_uuid", "used_tokens", "context_updated_at")
_PROCESS = ("pid", "proc_start", "pid_ns", "host")
_WAIT = ("waiting_for", "waiting_on")
_STOP_FACTS = ("used_tokens", "background_tasks")
MAX_RECENT = 8


class Kind(StrEnum):
    """The `kind` of the trace event."""

    START = "session_init"
    PROMPT = "prompt"
    TOOL_START = "tool_start"
    TOOL_DONE = "tool_done"
    TOOL_FAILED = "tool_failed"
    PERMISSION = "permission_request"
    STOP = "stop"
    FAILURE = "stop_failure"
    INTERRUPT = "interrupt"
    # The agent waits for a prompt, however its turn ended. It is not traced.
    IDLE = "idle"
    COMPACT = "compact"
    SUBAGENT_START = "subagent_start"
    SUBAGENT_STOP = "subagent_stop"
    END = "session_end"


class HookEvent(NamedTuple):
    kind: Kind
    at: float
    # Keys of the record that the event knows, such as `pid` and `model`. None means unknown.
    facts: Json
    # The trace event's `data`. `tool_name`, `summary`, `agent_id` and `error` count here too.
    data: Json
    # `permission` or `question`, where the agent now waits for the user.
    waiting_for: str | None = None
    # A sentence on what the agent does.
    activity: str | None = None
    # The event is written to the trace, and does not change the record.
    trace_only: bool = False
    # What `call` was, for an event that is read back from `recent`.
    noted_call: str | None = None

    @property
    def caller(self) -> str:
        return f"{self.data.get('agent_id') or 'main'}/"

    @property
    def call(self) -> str:
        """Name the tool call. A PermissionRequest has no `tool_use_id` to do that with."""
        words = ascii((self.data.get("tool_name"), self.data.get("summary")))
        return self.noted_call or f"{self.caller}{zlib.crc32(words.encode()):08x}"


def updated(before: Json, event: HookEvent) -> Json:
    """Return the record after the event. Keys that it says nothing about are kept."""
    record = dict.fromkeys(_KEYS) | before
    record |= {key: _seconds(record[key]) for key in _STAMPS}
    facts = {key: value for key, value in event.facts.items() if value is not None}
    newest = record.get("event_at")
    recent = _recent_events(record)
    if not (isinstance(newest, int | float) and _SAME_MOMENT < newest - event.at < _CLOCK_STEP):
        _advance(record, event, facts)
        recent = [each for each in recent if each.at <= event.at + _SAME_MOMENT] + [event]
    elif _can_replay(record, event, recent):
        older = [each for each in recent if each.at <= event.at]
        _replay(record, event, facts, recent[len(older) :])
        recent.insert(len(older), event)
    else:
        _fill_in(record, event, facts)
    record["recent"] = [_summary(each) for each in recent[-MAX_RECENT:]]
    if record["started_at"] is None:
        record["started_at"] = int(event.at)
    return record


def _advance(record: Json, event: HookEvent, facts: Json) -> None:
    now = int(event.at)
    record |= {key: min(record[key], now) for key in _STAMPS if record[key]}  # after a clock step
    moved = "pid" in facts and facts["pid"] != record["pid"]
    if moved:
        _drop(record, *_PROCESS)
    match event.kind:
        case Kind.START:
            if moved or record["last_stop_at"] or record["ended_at"]:  # an earlier run's stamps
                record.update(last_prompt_at=None, last_tool_at=None)
                _drop(record, *_WAIT, "activity", "background_tasks")
            record.update(started_at=now, ended_at=None, last_stop_at=None)
            _drop(record, "error", "end_reason", "source")
        case Kind.PROMPT:
            record.update(last_prompt_at=now, last_stop_at=None)
            _drop(record, *_WAIT, "activity", "error")
        case Kind.STOP | Kind.FAILURE | Kind.INTERRUPT:
            record["last_stop_at"] = now
            _drop(record, "error")
            # A subagent in the background may still wait when its parent's turn is over.
            if event.kind is not Kind.STOP or not _others_wait(record, event):
                _drop(record, *_WAIT, "activity")
            if event.kind is Kind.FAILURE:
                record["error"] = event.data.get("error") or "unknown"
        case Kind.IDLE:
            if record["last_stop_at"] is None:  # the turn was cut short, so it has no stop
                _drop(record, "last_prompt_at", "last_tool_at", *_WAIT, "activity")
        case Kind.END:
            record["ended_at"] = now
            _drop(record, *_WAIT, "activity")
        case _:
            _follow_tool(record, event)
    record.update(facts, event_at=event.at)
    if "used_tokens" in facts:
        record["context_updated_at"] = now


def _follow_tool(record: Json, event: HookEvent) -> None:
    starts = event.kind in (Kind.TOOL_START, Kind.PERMISSION, Kind.COMPACT)
    # Only the agent itself opens a turn. Nothing would close one that a subagent had opened.
    if starts and not event.data.get("agent_id"):
        record["last_stop_at"] = None
        _drop(record, "error")
    if record["last_stop_at"] is None:
        record["last_tool_at"] = int(event.at)

    if event.waiting_for:
        _wait(record, event)
        return
    if record.get("waiting_for"):
        same = record.get("waiting_on") == event.call
        answered = same and not starts
        # A refusal fires no hook: the caller's next call is the first sign of it.
        went_on = starts and not same and not _others_wait(record, event)
        if not (answered or went_on):
            return
    _drop(record, *_WAIT, "activity")
    if starts and event.activity:
        record["activity"] = event.activity


def _can_replay(record: Json, event: HookEvent, recent: list[HookEvent]) -> bool:
    """Tell whether `recent` holds all that followed the event, and all of it is of one run."""
    newer = [each for each in recent if each.at > event.at]
    return (
        0 < len(newer) < MAX_RECENT
        and newer[-1].at == record["event_at"]
        and event.facts.get("pid") in (None, record["pid"])
        and not any(each.kind in (Kind.START, Kind.END) for each in (event, *newer))
    )


def _replay(record: Json, event: HookEvent, facts: Json, newer: list[HookEvent]) -> None:
    stop_facts = () if any(each.kind is Kind.STOP for each in newer) else _STOP_FACTS
    missing = {
        key: value for key, value in facts.items() if key in stop_facts or record.get(key) is None
    }
    _advance(record, event, missing)
    for each in newer:
        _advance(record, each, {})


def _summary(event: HookEvent) -> Json:
    noted = {
        "kind": event.kind,
        "at": event.at,
        "agent_id": event.data.get("agent_id"),
        "error": event.data.get("error") if event.kind is Kind.FAILURE else None,
        "call": event.call,
        "waiting_for": event.waiting_for,
        "activity": event.activity,
    }
    return {key: value for key, value in noted.items() if value is not None}


def _recent_events(record: Json) -> list[HookEvent]:
    return [
        HookEvent(
            Kind(note["kind"]),
            note["at"],
            facts={},
            data={key: string(note.get(key)) for key in ("agent_id", "error")},
            waiting_for=string(note.get("waiting_for")),
            activity=string(note.get("activity")),
            noted_call=string(note.get("call")),
        )
        for note in mappings(record.get("recent"))
        if note.get("kind") in list(Kind) and _seconds(note.get("at"))
    ]


def _fill_in(record: Json, event: HookEvent, facts: Json) -> None:
    then = int(event.at)
    if record["pid"] is not None and facts.get("pid", record["pid"]) != record["pid"]:
        return  # the event belongs to an earlier run of the session
    record.update({key: value for key, value in facts.items() if record.get(key) is None})
    if event.kind is Kind.START and (record["ended_at"] or 0) < then:
        record.update(started_at=then, ended_at=None)
    elif event.kind is Kind.END and (record["started_at"] or 0) <= then:
        record["ended_at"] = then
    elif event.kind is Kind.PROMPT:
        record["last_prompt_at"] = max(record["last_prompt_at"] or 0, then)
    elif event.kind in (Kind.TOOL_START, Kind.TOOL_DONE, Kind.TOOL_FAILED):
        record["last_tool_at"] = max(record["last_tool_at"] or 0, then)
    elif event.kind is Kind.STOP and record["ended_at"] is not None:
        record["last_stop_at"] = max(record["last_stop_at"] or 0, then)


def _wait(record: Json, event: HookEvent) -> None:
    record.update(waiting_for=event.waiting_for, waiting_on=event.call, activity=event.activity)


def _others_wait(record: Json, event: HookEvent) -> bool:
    return not str(record.get("waiting_on", event.caller)).startswith(event.caller)


def _drop(record: Json, *keys: str) -> None:
    for key in keys:
        if key in _KEYS:
            record[key] = None
        else:
            record.pop(key, None)


def _seconds(stamp: object) -> int | None:
    return int(stamp) if isinstance(stamp, int | float) and 0 < stamp < 2**40 else None
