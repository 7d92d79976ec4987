"""The lines of Qwen Code's transcript, as 0.24.4 writes them. It imports no pydantic."""

import re
from typing import Literal

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.digest import Answered
from agent_hub.watchers.agents.qwen.tools import REFUSAL, category_of
from agent_hub.watchers.formats.fields import Json, count, epoch, mapping, mappings, string
from agent_hub.watchers.formats.parts.content import parts_of, response_text, responses_in, text_of
from agent_hub.watchers.formats.parts.entries import LoggedCall, LoggedResult, PartsEntry, images_in

# The kinds of `system` record, by how their `subtype` begins.
_SUBTYPES = (
    *("agent_", "at_command", "attribution_snapshot", "background_task_completed", "goal_"),
    *("branch_checkpoint", "chat_compression", "custom_title", "file_history_snapshot"),
    *("managed_session", "omni_recall", "parent_session", "rewind", "session_", "slash_command"),
    *("turn_result", "ui_telemetry", "user_text_elements"),
)
_HOOK_CONTEXT = "<qwen:user-prompt-submit-context>"
# That of a side request, such as the one for a title, has more in it.
_MAIN_PROMPT_ID = re.compile(r"[^#]+#{8}\d+")
_RETRIED_STATUSES = (408, 429)


def is_known(record: Json) -> bool:
    if record.get("type") == "system":
        return (string(record.get("subtype")) or "").startswith(_SUBTYPES)
    return record.get("type") in ("user", "assistant", "tool_result")


def title_in(record: Json) -> str | None:
    if record.get("subtype") != "custom_title":
        return None
    return one_line(string(mapping(record.get("systemPayload")).get("customTitle")) or "") or None


def entry_of(record: Json) -> PartsEntry | None:
    name, ts = string(record.get("uuid")), epoch(record.get("timestamp"))
    if name is None:
        return None
    parts = parts_of(mapping(record.get("message")).get("parts"))
    payload = mapping(record.get("systemPayload"))
    match record.get("type"):
        case "user":
            text = string(payload.get("displayText")) or text_of(parts).partition(_HOOK_CONTEXT)[0]
            if record.get("subtype") in ("notification", "cron", "goal_runtime"):
                return PartsEntry(name, "notice", ts, text, notice="notification")
            return PartsEntry(name, "prompt", ts, text, images=images_in(parts))
        case "assistant":
            return _reply(name, ts, record, parts)
        case "tool_result":
            outcome = mapping(record.get("toolCallResult"))
            results = [_result(response, outcome) for response in responses_in(parts)]
            return PartsEntry(name, "results", ts, results=results)
        case "system" if notice := _notice(record.get("subtype"), payload):
            return PartsEntry(name, "notice", ts, notice[1], notice=notice[0])
    return None


def _reply(name: str, ts: float | None, record: Json, parts: list[Json]) -> PartsEntry:
    calls = [
        LoggedCall(
            string(call.get("id")) or name, tool, mapping(call.get("args")), category_of(tool)
        )
        for call in mappings([part.get("functionCall") for part in parts])
        if (tool := string(call.get("name")))
    ]
    used = mapping(record.get("usageMetadata"))
    # Only some providers count the reasoning among the candidates' tokens.
    given, total = count(used.get("promptTokenCount")), count(used.get("totalTokenCount"))
    output = max(total - given, count(used.get("candidatesTokenCount")))
    return PartsEntry(
        name,
        "reply",
        ts,
        text_of(parts),
        thinking=text_of(parts, thought=True),
        calls=calls,
        model=string(record.get("model")),
        tokens=(given, output) if used else None,
        cached_tokens=count(used.get("cachedContentTokenCount")),
    )


def _result(response: Json, told: Json) -> LoggedResult:
    outcome: Literal["ok", "failed", "refused", "stopped"] = "ok"
    text, cancelled = response_text(response), told.get("status") == "cancelled"
    if cancelled:
        outcome = "refused" if told.get("executionStatus") == "not_started" else "stopped"
    elif told.get("status") == "error" or "error" in mapping(response.get("response")):
        outcome = "refused" if text.startswith(REFUSAL) else "failed"
    answers = [
        Answered(each["question"], None, each["answer"])
        for each in mappings(mapping(told.get("resultDisplay")).get("answers"))
        if string(each.get("question")) and string(each.get("answer"))
    ]
    call_id = string(response.get("id")) or string(told.get("callId")) or ""
    return LoggedResult(call_id, text, outcome, answers, cancelled)


def _notice(subtype: object, payload: Json) -> tuple[str, str] | None:
    if subtype == "chat_compression":
        return "compaction", "The conversation was compacted."
    if subtype == "rewind":
        return "rewind", "The conversation was rewound."
    if subtype == "slash_command" and payload.get("phase") == "invocation":
        return "command", string(payload.get("rawCommand")) or ""
    if subtype == "slash_command":
        said = (string(item.get("text")) for item in mappings(payload.get("outputHistoryItems")))
        output = "\n".join(filter(None, said))
        return ("command_output", output) if output else None
    event = mapping(payload.get("uiEvent"))
    is_error = event.get("event.name") == "qwen-code.api_error" and not event.get("subagent_name")
    if is_error and _MAIN_PROMPT_ID.fullmatch(string(event.get("prompt_id")) or ""):
        status = count(event.get("status_code"))
        final = 400 <= status < 500 and status not in _RETRIED_STATUSES
        return "api_error" if final else "retry", string(event.get("error_message")) or "API error"
    return None
