"""Qwen Code's hook: `python -m` runs it, with the hub's home. Standard library only."""

from agent_hub.watchers.agents.qwen.tools import category_of
from agent_hub.watchers.formats.fields import Json, mapping, string
from agent_hub.watchers.formats.parts.content import describe_call, main_argument
from agent_hub.watchers.formats.parts.hook import event_of
from agent_hub.watchers.hooks import program
from agent_hub.watchers.hooks.event import HookEvent, Kind

KINDS = {
    "SessionStart": Kind.START,
    "UserPromptSubmit": Kind.PROMPT,
    "PermissionRequest": Kind.PERMISSION,
    "PreToolUse": Kind.TOOL_START,
    "PostToolUse": Kind.TOOL_DONE,
    "PostToolUseFailure": Kind.TOOL_FAILED,
    "Stop": Kind.STOP,
    "StopFailure": Kind.FAILURE,
    # No other hook follows an interrupt or a refusal.
    "Notification": Kind.IDLE,
    "SessionEnd": Kind.END,
}


def translate(payload: Json) -> HookEvent | None:
    kind = KINDS.get(string(payload.get("hook_event_name")) or "")
    if kind is None or (kind is Kind.IDLE and payload.get("notification_type") != "idle_prompt"):
        return None
    if kind is Kind.PROMPT and not (payload.get("prompt") or payload.get("submitted_prompt")):
        return None  # it fires again with each tool's result
    # Qwen runs the hook for a failure from a process of its own.
    event = event_of(kind, payload, names_process=kind is not Kind.FAILURE)
    name = event.data.get("tool_name")
    if name is None:
        return event
    arguments = mapping(payload.get("tool_input"))
    event.data["summary"] = main_argument(arguments) or None
    event.data["tool_use_id"] = string(payload.get("tool_call_id"))  # as in the transcript
    event = event._replace(activity=describe_call(name, arguments))
    if kind is Kind.TOOL_START:
        # It follows the approval. Under a name of its own, it ends the wait for the same call too.
        return event._replace(noted_call=f"{event.caller}approved")
    if kind is not Kind.PERMISSION:
        return event
    if category_of(name) == "question":
        return event._replace(waiting_for="question", activity=main_argument(arguments))
    return event._replace(waiting_for="permission")


if __name__ == "__main__":
    program.run("qwen", translate)
