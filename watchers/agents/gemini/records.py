"""The lines of Gemini CLI's log, as 0.72.0 writes them. It imports no pydantic."""

import contextlib
import os
import re
from typing import Literal

from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.text import is_path
from agent_hub.daemon.history.digest import Answered
from agent_hub.watchers.agents.gemini.tools import category_of
from agent_hub.watchers.formats.fields import Json, count, epoch, mapping, mappings, string
from agent_hub.watchers.formats.jsonl import decode, lines_before, open_regular
from agent_hub.watchers.formats.parts.content import parts_of, response_text, responses_in, text_of
from agent_hub.watchers.formats.parts.entries import LoggedCall, LoggedResult, PartsEntry, images_in
from agent_hub.watchers.system.files import read_text

MESSAGE_TYPES = ("user", "gemini", "info", "warning", "error")
_HEADER_BYTES = 64 * 1024
_INJECTED = ("<session_context>", "<hook_context>")
_HOOK_CONTEXT = "<hook_context>"
_SUMMARY, _SUMMARY_END = "<state_snapshot>", "</state_snapshot>"
_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
_SUMMARY_FIELDS = {"summary", "memoryScratchpad"}
_WORKSPACE = re.compile(r"\*\*Workspace Directories:\*\*\n +- (/.*)")
_WRAPPER = re.compile(r"\A<untrusted_context>\n|\n</untrusted_context>\Z")
_EXIT_CODE = re.compile(r"^Exit Code: [1-9]", re.M)


def is_message(record: Json) -> bool:
    return string(record.get("id")) is not None and record.get("type") in MESSAGE_TYPES


def is_copying(record: Json, was_copying: bool) -> bool:
    """Tell whether a line is one of the copies of recent turns that follow a summary."""
    if not is_message(record) or record.get("model"):
        return False
    said = text_of(parts_of(record.get("content"))) if record["type"] == "gemini" else None
    return was_copying or said == _AFTER_SUMMARY


def session_id_in(path: str | os.PathLike[str]) -> str | None:
    """Read the header. The file's name has only the start of the id."""
    with open_regular(os.fspath(path)) as file:
        return string((decode(file.readline(_HEADER_BYTES)) or {}).get("sessionId"))


def ends_with_summary(path: str | os.PathLike[str]) -> bool:
    """At its start, Gemini writes a summary into the log of an earlier session."""
    with contextlib.suppress(OSError), open_regular(os.fspath(path)) as file:
        _, line = next(lines_before(file, 0, os.fstat(file.fileno()).st_size), (0, b""))
        return bool(mapping((decode(line) or {}).get("$set")).keys() & _SUMMARY_FIELDS)
    return False


def project_of(path: str | os.PathLike[str]) -> str | None:
    """Give the folder in which a log was written, which a file beside `chats` names."""
    folder = os.fspath(path).rpartition("/chats/")[0]
    with contextlib.suppress(OSError, HubError):
        root = read_text(f"{folder}/.project_root", _HEADER_BYTES).strip()
        return root if is_path(root) else None
    return None


def workspace_in(message: Json) -> str | None:
    """Read the folder from the message that Gemini puts first. A snapshot has only that."""
    text = text_of(parts_of(message.get("content")))
    found = _WORKSPACE.search(text) if text.startswith(_INJECTED) else None
    return found[1] if found else None


def entries_of(message: Json) -> list[PartsEntry]:
    """A reply holds the results of its calls. The copies in `user` messages are left out."""
    name, ts = message["id"], epoch(message.get("timestamp"))
    parts = parts_of(message.get("content"))
    text = text_of(parts)
    if message["type"] == "gemini":
        return _reply(message, parts, ts)
    if message["type"] != "user":
        cancelled = text.startswith(("Request cancelled", "User cancelled"))
        failed = message["type"] == "error" and text.startswith("[API Error")
        notice = "interrupt" if cancelled else "api_error" if failed else "info"
        return [PartsEntry(name, "notice", ts, text, notice=notice)] if text else []
    if responses_in(parts) or text.lstrip().startswith(_INJECTED):
        return []
    if _SUMMARY in text and text.rstrip().endswith(_SUMMARY_END):
        return [PartsEntry(name, "notice", ts, text, notice="summary")]
    # The model also got the content of each file that the prompt names.
    typed = text_of(parts_of(message.get("displayContent"))) or text.partition(_HOOK_CONTEXT)[0]
    images = images_in(parts)
    return [PartsEntry(name, "prompt", ts, typed, images=images)] if typed or images else []


def _reply(message: Json, parts: list[Json], ts: float | None) -> list[PartsEntry]:
    name, model = message["id"], string(message.get("model"))
    calls = [call for call in mappings(message.get("toolCalls")) if string(call.get("id"))]
    if model is None and not calls:
        return []  # Gemini wrote it itself, so that the model sees turns that alternate
    thoughts = (
        "\n".join(filter(None, (string(each.get("subject")), string(each.get("description")))))
        for each in mappings(message.get("thoughts"))
    )
    used = mapping(message.get("tokens"))
    output = count(used.get("output")) + count(used.get("thoughts"))
    entries = [
        PartsEntry(
            name,
            "reply",
            ts,
            text_of(parts),
            thinking="\n\n".join(thoughts),
            calls=[_call(call) for call in calls],
            model=model,
            tokens=(count(used.get("input")), output) if used else None,
            cached_tokens=count(used.get("cached")),
        )
    ]
    if done := [call for call in calls if call.get("status") in ("success", "error", "cancelled")]:
        at = max(epoch(call.get("timestamp")) or ts or 0.0 for call in done)
        results = [_result(call) for call in done]
        entries.append(PartsEntry(f"{name}-results", "results", at or None, results=results))
    return entries


def _call(call: Json) -> LoggedCall:
    name, subagent = string(call.get("name")) or "unknown", string(call.get("agentId"))
    return LoggedCall(call["id"], name, mapping(call.get("args")), category_of(name), subagent)


def _result(call: Json) -> LoggedResult:
    parts = parts_of(call.get("result"))
    text = _WRAPPER.sub("", "\n".join(map(response_text, responses_in(parts))) or text_of(parts))
    category = _call(call).category
    outcome: Literal["ok", "failed", "refused", "stopped"] = "ok"
    if call["status"] == "cancelled":
        outcome = "refused" if "User denied" in text else "stopped"
    elif call["status"] == "error" or (category == "shell" and _EXIT_CODE.search(text)):
        outcome = "failed"
    answers = _answers(mapping(call.get("args")), text) if category == "question" else []
    return LoggedResult(call["id"], text, outcome, answers, cancelled=call["status"] == "cancelled")


def _answers(arguments: Json, output: str) -> list[Answered]:
    given = mapping((decode(output.encode()) or {}).get("answers"))
    return [
        Answered(string(asked.get("question")) or "", string(asked.get("header")), answer)
        for place, asked in enumerate(mappings(arguments.get("questions")))
        if (answer := string(given.get(str(place))))
    ]
