"""Gemini CLI's hook: `python -m` runs it, with the hub's home. Standard library only.

Gemini waits for each hook, so there is none for what its log tells as well, such as a tool's start.
"""

from agent_hub.daemon.core.text import one_line
from agent_hub.watchers.agents.gemini.tools import category_of
from agent_hub.watchers.formats.fields import Json, mapping, string
from agent_hub.watchers.formats.parts.content import main_argument
from agent_hub.watchers.formats.parts.hook import event_of
from agent_hub.watchers.hooks import program
from agent_hub.watchers.hooks.event import HookEvent, Kind

KINDS = {
    "SessionStart": Kind.START,
    "BeforeAgent": Kind.PROMPT,
    "Notification": Kind.PERMISSION,
    "AfterTool": Kind.TOOL_DONE,
    "AfterAgent": Kind.STOP,
    "SessionEnd": Kind.END,
}
# A request names no call, only its kind. So any call of that kind ends the wait when it is done.
_CATEGORIES = {"exec": "shell", "edit": "edit", "mcp": "mcp", "ask_user": "question"}


def translate(payload: Json) -> HookEvent | None:
    kind = KINDS.get(string(payload.get("hook_event_name")) or "")
    if kind is None:
        return None
    event = event_of(kind, payload)
    if kind is Kind.PERMISSION:
        is_request = payload.get("notification_type") == "ToolPermission"
        return _request(event, mapping(payload.get("details"))) if is_request else None
    if name := event.data.get("tool_name"):
        event.data["summary"] = main_argument(mapping(payload.get("tool_input"))) or None
        return event._replace(noted_call=_call_name(category_of(name)))
    return event


def _request(event: HookEvent, details: Json) -> HookEvent:
    category = _CATEGORIES.get(string(details.get("type")) or "")
    event = event._replace(noted_call=_call_name(category))
    if category == "question":  # only the log has its words
        return event._replace(waiting_for="question")
    said = (string(details.get(key)) for key in ("command", "filePath", "toolName", "prompt"))
    about = next(filter(None, said), "")
    tool = {"shell": "run_shell_command", "edit": "edit"}.get(category or "")
    event.data.update(tool_name=tool, summary=one_line(about) or None)
    activity = ": ".join(filter(None, (tool or string(details.get("title")), about)))
    return event._replace(waiting_for="permission", activity=one_line(activity) or None)


def _call_name(category: str | None) -> str:
    return f"main/{category if category in _CATEGORIES.values() else 'other'}"


if __name__ == "__main__":
    program.run("gemini", translate)
