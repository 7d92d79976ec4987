"""The part of a hook program that is the same for every agent.

It prints nothing, since an agent may put a hook's output into the model's context, and always
exits 0, since any other status shows a banner or blocks a tool.
"""

import json
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from agent_hub.daemon.core.text import is_path, one_line
from agent_hub.watchers.formats.fields import Json, count, mapping, string
from agent_hub.watchers.hooks import journal
from agent_hub.watchers.hooks.event import HookEvent, Kind

# A payload holds a tool's whole input and output. A larger one is dropped.
MAX_PAYLOAD_BYTES = 64 * 1024 * 1024
DEADLINE_SECONDS = 8

_TRACED = (
    *("tool_name", "tool_use_id", "agent_id", "agent_type"),
    *("source", "trigger", "reason", "error"),
)


def read_event(kind: Kind, payload: Json, at: float, process: Json) -> HookEvent:
    """Read a payload's `session_id`, `cwd`, `model`, `duration_ms` and the keys of `_TRACED`.

    The hook of an agent that spells them otherwise renames them first.
    """
    data: Json = {key: one_line(text) for key in _TRACED if (text := string(payload.get(key)))}
    data["duration_ms"] = count(payload.get("duration_ms")) or None
    facts = process | {"sdk_uuid": payload["session_id"]}
    if "agent_id" not in data:  # a subagent may have its own folder and model
        cwd, model = string(payload.get("cwd")), string(payload.get("model"))
        facts["cwd"] = cwd if cwd and is_path(cwd) else None
        facts["model"] = model and one_line(model)
    if kind is Kind.END:
        facts["end_reason"] = data.get("reason")
    of_tool = kind in (Kind.TOOL_START, Kind.PERMISSION, Kind.TOOL_DONE, Kind.TOOL_FAILED)
    trace_only = (
        # A stray SubagentStop must not revive a session, nor a subagent's prompt open its turn.
        kind in (Kind.SUBAGENT_START, Kind.SUBAGENT_STOP)
        or ("agent_id" in data and not of_tool)
        # The same session goes on, maybe in the middle of a turn.
        or (kind is Kind.START and data.get("source") == "compact")
    )
    return HookEvent(kind, at, facts, data, trace_only=trace_only)


def run(
    agent: str, translate: Callable[[Json], HookEvent | None], session_key: str = "session_id"
) -> NoReturn:
    """Record the event on standard input in the hub's home, which is the only argument."""
    signal.signal(signal.SIGALRM, lambda *_: sys.exit())
    signal.alarm(DEADLINE_SECONDS)
    try:
        text = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES).decode("utf-8-sig", errors="replace")
        payload = mapping(json.loads(text))
        name = journal.check_name("session id", payload.get(session_key))
        if event := translate(payload):
            journal.write(os.path.join(sys.argv[1], "sessions", f"{name}.json"), agent, name, event)
    finally:
        os._exit(0)
