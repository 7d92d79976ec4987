"""What trace events mean. Any program may write them, so any field may be missing or mistyped."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.chat import (
    Block,
    Message,
    Notice,
    NoticeKind,
    ToolCall,
    ToolCategory,
    ToolResult,
)
from agent_hub.daemon.trace.activity import MessageStep
from agent_hub.daemon.trace.model import Phase

# The kinds of a workflow: the sentence, and the key of `data` that completes it.
_KINDS: dict[Phase, dict[str, tuple[str, str]]] = {
    "setup": {
        "session_init": ("Started the session", ""),
        "gate_recorded": ("Rated the work's complexity", "summary"),
        "classify": ("Classified the work", "summary"),
    },
    "plan": {
        "analyze_start": ("Began to analyse the task", "summary"),
        "analyze_done": ("Analysed the task", "summary"),
        "compose_done": ("Planned its roles", "chain"),
        "preset_matched": ("Chose a preset of roles", "preset_id"),
        "situation_override": ("Chose roles for the situation", "situation_id"),
        "composer_fallback": ("Fell back on composed roles", "summary"),
        "hard_fallback": ("Fell back on the default roles", "summary"),
    },
    "execute": {
        "supervise_action": ("Chose its next action", "summary"),
        "role_dispatch": ("Took up a role", "role"),
        "role_output_recorded": ("Finished a role", "role"),
        "parallel_dispatch": ("Started roles in parallel", "summary"),
        "dispatch_started": ("Started a subagent", "formula_id"),
        "dispatch_completed": ("A subagent finished", "status"),
        "backtrack": ("Went back a step", "summary"),
        "discovery": ("Found something new", "summary"),
        "anti_paralysis_warn": ("Was warned that it makes no progress", "summary"),
        "error": ("Met an error", "error"),
        "implementation": ("Worked on the change", "summary"),
    },
    "verify": {
        "ambiguity_check": ("Checked for ambiguity", "summary"),
        "ambiguity_violation": ("Found an ambiguity", "criterion"),
        "traceability_check": ("Checked the work against its requirements", "summary"),
        "verification": ("Verified the work", "summary"),
    },
    "close": {
        "task_done": ("Finished a task", "task_id"),
        "session_end": ("Ended the session", ""),
    },
}
_PHASE_OF_KIND = {kind: phase for phase, kinds in _KINDS.items() for kind in kinds}
_PHASE_OF_NODE: dict[str, Phase] = {
    "n-sinit": "setup",
    "n-gate": "setup",
    "n-analyzer": "plan",
    "n-router": "plan",
    "n-supervisor": "execute",
    "n-impl": "execute",
    "n-ambi": "verify",
    "n-trace": "verify",
    "n-verify": "verify",
    "n-done": "close",
    "n-end": "close",
}
# The kinds that hooks write during a turn. A transcript has the same in more detail.
_NOTICES = {
    "interrupt": NoticeKind.INTERRUPT,
    "stop_failure": NoticeKind.API_ERROR,
    "compact": NoticeKind.COMPACTION,
}
_OF_A_TURN = {
    *("prompt", "tool_start", "tool_done", "tool_failed", "permission_request", "stop"),
    *("subagent_start", "subagent_stop", *_NOTICES),
}
_LAST_SECOND = 2**38


@dataclass(frozen=True, slots=True)
class TraceEvent:
    ts: float
    kind: str
    node: str
    role: str
    data: dict[str, Any]

    def text(self, key: str) -> str:
        return _text(self.data.get(key))


def in_order(lines: Iterable[dict[str, Any]]) -> list[TraceEvent]:
    """Sort events by time, as hooks run side by side. One with no time follows the one before."""
    events: list[TraceEvent] = []
    ts = 0.0
    for line in lines:
        if kind := _text(line.get("kind")):
            ts = _number(line.get("ts")) or ts
            data = line["data"] if isinstance(line.get("data"), dict) else {}
            events.append(
                TraceEvent(ts, kind, _text(line.get("node")), _text(line.get("role")), data)
            )
    return sorted(events, key=lambda event: event.ts)


def remarks(events: Iterable[TraceEvent]) -> Iterator[MessageStep]:
    """Give a step for each event that a transcript does not record."""
    for event in events:
        source = event.text("source") if event.kind == "session_init" else ""
        if event.kind in _OF_A_TURN or source == "compact":
            continue
        phase = _PHASE_OF_KIND.get(event.kind)
        unknown = (event.kind.replace("_", " ").capitalize(), "summary")
        sentence, key = _KINDS[phase][event.kind] if phase else unknown
        sentence = "Resumed the session" if source == "resume" else sentence
        detail = event.text(key) or (key == "role" and event.role) or event.text("summary")
        yield MessageStep(
            ts=event.ts or None,
            label=f"{sentence}: {detail}" if detail else sentence,
            phase=_PHASE_OF_NODE.get(event.node) or phase or "other",
            kind="event",
            role=event.role or None,
            status="failed" if event.kind == "error" else "ok",
        )


def to_messages(
    events: Iterable[TraceEvent], tools: Mapping[str, ToolCategory] | None = None
) -> Iterator[Message]:
    """Turn the hooks' events into messages, for a session that has no transcript.

    `tools` gives the category of each tool, by the name under which hooks report it.
    """
    for number, event in enumerate(events):
        if event.kind not in _OF_A_TURN or event.text("agent_id"):
            continue
        ts, call_id, name = event.ts or None, event.text("tool_use_id"), event.text("tool_name")
        if event.kind == "prompt":
            yield Message(uuid="", role="user", ts=ts, blocks=[])
            continue
        blocks: list[Block] = []
        if event.kind in _NOTICES:
            blocks.append(Notice(kind=_NOTICES[event.kind], text=event.text("error")))
        elif event.kind == "tool_start" or (event.kind.startswith("tool_") and call_id):
            id = call_id or f"event-{number}"
            category = (tools or {}).get(name, ToolCategory.OTHER)
            summary = event.text("summary").removeprefix(f"{name}: ")
            path = summary if category in (ToolCategory.READ, ToolCategory.EDIT) else None
            # The end names the call too, in case its start was lost or came late.
            blocks.append(
                ToolCall(
                    id=id, name=name or "a tool", category=category, summary=summary, path=path
                )
            )
            if event.kind != "tool_start":
                blocks.append(ToolResult(tool_use_id=id, is_error=event.kind == "tool_failed"))
            elif not call_id:  # no end will ever name it, so how long it took stays unknown
                blocks.append(ToolResult(tool_use_id=id))
                yield Message(uuid="", role="assistant", ts=ts, blocks=blocks[:1])
                ts, blocks = None, blocks[1:]
        yield Message(
            uuid="", role="assistant", ts=ts, blocks=blocks, ends_turn=event.kind == "stop"
        )


def approvals(events: Iterable[TraceEvent]) -> dict[str, float]:
    """Say by call id when the user allowed a call, where the hooks tell.

    No hook fires at that moment, but the one at the call's end says how long the tool ran. A
    request has no call id, so it is known by its tool and main argument.
    """
    requested: set[tuple[str, str]] = set()
    approved: dict[str, float] = {}
    for event in events:
        call = (event.text("tool_name"), event.text("summary"))
        if event.kind == "permission_request":
            requested.add(call)
        elif event.kind == "prompt":
            requested.clear()
        elif event.kind in ("tool_done", "tool_failed") and call in requested:
            requested.remove(call)
            if (milliseconds := _number(event.data.get("duration_ms"))) is not None:
                approved[event.text("tool_use_id")] = event.ts - milliseconds / 1000
    return approved


def _text(value: Any) -> str:
    if isinstance(value, list):
        value = ", ".join(item for item in value if isinstance(item, str))
    return one_line(value) if isinstance(value, str) else ""


def _number(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < _LAST_SECOND else None
