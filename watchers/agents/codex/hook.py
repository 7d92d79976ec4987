"""Codex's hook: `python -m` runs it, with the hub's home. Standard library only."""

from agent_hub.watchers.agents.codex.calls import QUESTION_TOOL, describe_call, main_argument
from agent_hub.watchers.formats.fields import Json, mapping, string
from agent_hub.watchers.hooks import ancestry, program
from agent_hub.watchers.hooks.event import HookEvent, Kind

KINDS = {
    "SessionStart": Kind.START,
    "UserPromptSubmit": Kind.PROMPT,
    "PreToolUse": Kind.TOOL_START,
    "PermissionRequest": Kind.PERMISSION,
    "PostToolUse": Kind.TOOL_DONE,
    "Stop": Kind.STOP,
    "Interrupt": Kind.INTERRUPT,
    "PreCompact": Kind.COMPACT,
    "SubagentStart": Kind.SUBAGENT_START,
    "SubagentStop": Kind.SUBAGENT_STOP,
    "SessionEnd": Kind.END,
}


def translate(payload: Json) -> HookEvent | None:
    kind = KINDS.get(string(payload.get("hook_event_name")) or "")
    if kind is None:
        return None
    # Neither the payload nor the environment names the process. Under the shared daemon the
    # environment is even that of another terminal.
    owner = next((p for p in ancestry.ancestors() if p.name not in ancestry.SHELLS), None)
    pid = owner.pid if owner and owner.name.startswith("codex") else None
    event = program.read_event(kind, payload, ancestry.fired_at(pid), ancestry.process_facts(pid))
    if event.kind is Kind.COMPACT:  # the rollout shows it as a turn, and no hook closes that
        return event._replace(trace_only=True)
    name = event.data.get("tool_name")
    if name is None:
        return event
    arguments = mapping(payload.get("tool_input"))
    event.data["summary"] = main_argument(arguments)
    waiting_for = None
    if event.kind is Kind.PERMISSION:
        waiting_for = "permission"
    elif event.kind is Kind.TOOL_START and name == QUESTION_TOOL:
        waiting_for = "question"
    return event._replace(activity=describe_call(name, arguments), waiting_for=waiting_for)


if __name__ == "__main__":
    program.run("codex", translate)
