"""Claude Code's hook: `python -m` runs it, with the hub's home. Standard library only."""

import json
import os

from agent_hub.watchers.agents.claude.records import SYNTHETIC_MODEL, describe_call, prompt_tokens
from agent_hub.watchers.formats.fields import Json, count, mapping, string
from agent_hub.watchers.hooks import ancestry, program
from agent_hub.watchers.hooks.event import HookEvent, Kind

_TAIL_BYTES = 256 * 1024
KINDS = {
    "SessionStart": Kind.START,
    "UserPromptSubmit": Kind.PROMPT,
    "PreToolUse": Kind.TOOL_START,
    "PermissionRequest": Kind.PERMISSION,
    "PostToolUse": Kind.TOOL_DONE,
    "PostToolUseFailure": Kind.TOOL_FAILED,
    "Stop": Kind.STOP,
    "StopFailure": Kind.FAILURE,
    "Interrupt": Kind.INTERRUPT,
    "PreCompact": Kind.COMPACT,
    "SubagentStart": Kind.SUBAGENT_START,
    "SubagentStop": Kind.SUBAGENT_STOP,
    "SessionEnd": Kind.END,
}


def plain_event(payload: Json, at: float, process: Json) -> HookEvent | None:
    """Read what every payload has. An unknown event gives None."""
    kind = KINDS.get(string(payload.get("hook_event_name")) or "")
    return program.read_event(kind, payload, at, process) if kind else None


def translate(payload: Json) -> HookEvent | None:
    pid = _agent_pid()
    event = plain_event(payload, ancestry.fired_at(pid), ancestry.process_facts(pid))
    if event is None:
        return None
    if "agent_id" not in event.data:
        size = mapping(payload.get("context_window")).get("context_window_size")
        event.facts["context_window"] = count(size) or None
    if name := event.data.get("tool_name"):
        activity = describe_call(name, mapping(payload.get("tool_input")))
        event.data["summary"] = activity.removeprefix(f"{name}: ") if activity != name else None
        asks = "question" if name == "AskUserQuestion" else "permission"
        waits = event.kind is Kind.PERMISSION
        return event._replace(activity=activity, waiting_for=asks if waits else None)
    if event.kind is Kind.START:
        event.facts["source"] = event.data.get("source")
    elif event.kind is Kind.COMPACT:
        return event._replace(activity="Compacting the conversation")
    elif event.kind is Kind.STOP:
        tasks = payload.get("background_tasks")
        event.facts["background_tasks"] = len(tasks) if isinstance(tasks, list) else 0
        event.facts["used_tokens"] = used_tokens(string(payload.get("transcript_path")))
    return event


def _agent_pid() -> int | None:
    named = os.environ.get("CLAUDE_PID", "")
    if named.isascii() and named.isdigit() and 0 < int(named) < 2**31:
        return int(named)
    # Older versions don't say. Their process may be named `claude`, `node` or after its version.
    first = next((p for p in ancestry.ancestors() if p.name not in ancestry.SHELLS), None)
    # A hook that outlives its agent is adopted by init.
    return first.pid if first and first.pid > 1 and first.name != "systemd" else None


def used_tokens(transcript: str | None) -> int | None:
    """Return the size of the last main prompt among a transcript's final 256 KiB."""
    if transcript is None or not os.path.isfile(transcript):
        return None
    try:
        with open(transcript, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
            lines = file.read(_TAIL_BYTES).split(b"\n")
    except OSError:
        return None
    for line in reversed(lines):
        try:
            record = mapping(json.loads(line.decode("utf-8-sig", errors="replace")))
        except (ValueError, RecursionError):
            continue
        if record.get("subtype") == "compact_boundary":
            return None
        message = mapping(record.get("message"))
        own = not record.get("isSidechain") and message.get("model") != SYNTHETIC_MODEL
        if own and (tokens := prompt_tokens(mapping(message.get("usage")))):
            return tokens
    return None


if __name__ == "__main__":
    program.run("claude", translate)
