"""What became of a tool call, as Claude Code's records tell it."""

from agent_hub.daemon.history.chat import BackgroundEnd, Outcome
from agent_hub.watchers.agents.claude import records
from agent_hub.watchers.formats.fields import mapping, string
from agent_hub.watchers.formats.jsonl import Json

# Claude Code says this both of a call that was refused and of one that was stopped as it ran.
_REFUSAL = "The user doesn't want to proceed"
_ENDINGS = {
    "completed": Outcome.OK,
    "failed": Outcome.FAILED,
    "killed": Outcome.STOPPED,
    "stopped": Outcome.STOPPED,
}


def outcome(record: Json, text: str, is_error: bool) -> Outcome:
    """Read the record of a tool's result."""
    if not is_error:
        return Outcome.OK
    if record.get("toolCallEnded") == "stopped_during_run":
        return Outcome.STOPPED
    decision = mapping(record.get("permissionDecision")).get("decision")
    if record.get("toolDenialByPerson") is True:
        return Outcome.REFUSED
    if decision == "reject":
        return Outcome.REFUSED if asked(record) else Outcome.BLOCKED
    if text.startswith(_REFUSAL):
        return Outcome.STOPPED if decision == "accept" else Outcome.REFUSED
    return Outcome.STOPPED if text.startswith(records.INTERRUPT_MARKER) else Outcome.FAILED


def asked(record: Json) -> bool | None:
    """Tell whether the user was asked for permission, or None if the record does not say."""
    decision = mapping(record.get("permissionDecision"))
    source = string(decision.get("source"))
    if source == "hook":
        # The record names the hook only for a refusal. This one answers a permission prompt.
        return decision.get("reasonCode") == "hook:PermissionRequest" or None
    return source.startswith("user") if source else None


def may_have_waited(record: Json) -> bool:
    """Tell whether a call ran, perhaps after a prompt. A stopped call's record has no decision."""
    decision = mapping(record.get("permissionDecision"))
    allowed = bool(decision) and decision.get("decision") != "reject" and asked(record) is not False
    return allowed or record.get("toolCallEnded") == "stopped_during_run"


def goes_on(record: Json) -> bool:
    """Tell whether a result only says that the work was started in the background."""
    details = mapping(record.get("toolUseResult"))
    return details.get("isAsync") is True or bool(string(details.get("backgroundTaskId")))


def background_end(notification: str) -> BackgroundEnd | None:
    """Read a task notification. The subagent's own words, in `result`, may hold any tag."""
    head, tail = notification.partition("<result>")[0], notification.rpartition("</result>")[2]
    call_id = records.tagged(head, "tool-use-id")
    ending = _ENDINGS.get(records.tagged(head, "status") or "")
    if not call_id or ending is None:
        return None
    took = records.tagged(tail, "duration_ms") or ""
    milliseconds = float(took) if took.isdecimal() and len(took) < 15 else None
    return BackgroundEnd(tool_use_id=call_id, outcome=ending, duration_ms=milliseconds)
