"""OpenCode's records in the one message shape. Each part is a message, as parts come one by one."""

import re
from collections.abc import Iterator

from agent_hub.watchers.agents.opencode import rows
from agent_hub.watchers.agents.opencode.rows import MessageRow
from agent_hub.watchers.sdk import (
    Answer,
    Block,
    Edit,
    Image,
    Json,
    Message,
    Notice,
    NoticeKind,
    Outcome,
    Purpose,
    Text,
    Thinking,
    ToolCall,
    ToolCategory,
    ToolResult,
    mapping,
    one_line,
    string,
)

_TOOLS = {
    ToolCategory.READ: ("read",),
    ToolCategory.EDIT: ("edit", "write", "apply_patch"),
    ToolCategory.SHELL: ("bash",),
    ToolCategory.SEARCH: ("grep", "glob", "list", "lsp"),
    ToolCategory.WEB: ("webfetch", "websearch", "codesearch"),
    ToolCategory.SUBAGENT: ("task",),
    ToolCategory.QUESTION: ("question",),
    ToolCategory.PLAN: ("todowrite", "todoread", "plan_enter", "plan_exit"),
    ToolCategory.SKILL: ("skill",),
}
_CATEGORIES = {name: category for category, names in _TOOLS.items() for name in names}
_PURPOSES = {"list": Purpose.LIST_FILES, "plan_enter": Purpose.ENTER_PLAN_MODE}
_MAIN_ARGUMENTS = ("command", "filePath", "pattern", "url", "query", "description", "name", "path")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add File|Update File|Delete File|Move to): (.+)$", re.M)
# How the error of a call begins, for each outcome but a plain failure.
_ERRORS = {
    "The user rejected permission": Outcome.REFUSED,
    "The user dismissed this question": Outcome.REFUSED,
    "The user has specified a rule": Outcome.BLOCKED,
    "Tool execution aborted": Outcome.STOPPED,
}
_NOTE_MARK = "with the following feedback"


def to_messages(record: MessageRow) -> list[Message]:
    if record.role not in ("user", "assistant"):
        return []
    model, messages, results = string(record.data.get("modelID")), [], []
    for name, part in record.parts.items():
        at = rows.time_of(mapping(part.get("state")) or part, "start") or record.at
        if block := _block(record, part):
            message = Message(uuid=name, role="assistant", ts=at, blocks=[block], model=model)
            if isinstance(block, Notice) or record.role == "user":
                message.role = "system" if isinstance(block, Notice) else "user"
            messages.append(message)
        if result := _result(part):
            ended = rows.time_of(mapping(part.get("state")), "end") or at
            results.append(Message(uuid=f"{name}-result", role="user", ts=ended, blocks=[result]))
    messages += sorted(results, key=lambda message: message.ts or 0.0)
    name, ended = f"{record.position[1]}-end", record.completed_at or record.written_at
    if notice := _ending(record):
        messages.append(Message(uuid=name, role="system", ts=ended, blocks=[notice]))
    elif record.completed_at and record.data.get("finish") not in ("tool-calls", "unknown"):
        if not messages or messages[-1].role != "assistant":
            messages.append(Message(uuid=name, role="assistant", blocks=[], model=model))
        # Some providers say `stop` though the reply has calls, and the turn then goes on.
        if not (results and record.data.get("finish")):
            messages[-1].ends_turn, messages[-1].ts = True, ended
        elif not messages[-1].blocks:
            messages.pop()
    return messages


def _block(record: MessageRow, part: Json) -> Block | None:
    if said := record.said(part):
        is_summary = record.data.get("summary") is True
        return Notice(kind=NoticeKind.SUMMARY, text=said) if is_summary else Text(text=said)
    match part.get("type"):
        case "reasoning" if record.completed_at or rows.time_of(part, "end"):
            return Thinking(text=string(part.get("text")) or "")
        case "tool" if rows.is_made(part):
            return _call(part)
        case "file":
            attached = f"Attached: {string(part.get('filename')) or 'a file'}"
            return next(_images([part]), None) or Notice(kind=NoticeKind.INFO, text=attached)
        case "compaction":
            return Notice(kind=NoticeKind.COMPACTION, text="The conversation was compacted.")
        case "retry":
            return Notice(kind=NoticeKind.RETRY, text=_error_text(mapping(part.get("error"))))
        case "subtask":
            return Notice(kind=NoticeKind.COMMAND, text=string(part.get("prompt")) or "")
    return None


def _ending(record: MessageRow) -> Notice | None:
    """Give what ended the turn at this message, if the model did not end it."""
    error = mapping(record.data.get("error"))
    if error.get("name") == "MessageAbortedError":
        return Notice(kind=NoticeKind.INTERRUPT, text="The turn was interrupted.")
    if error:
        return Notice(kind=NoticeKind.API_ERROR, text=_error_text(error))
    errors = (string(mapping(p.get("state")).get("error")) or "" for p in record.parts.values())
    if record.completed_at and any(
        _outcome(text) is Outcome.REFUSED and _NOTE_MARK not in text for text in errors
    ):
        return Notice(kind=NoticeKind.INTERRUPT, text="The turn ended, as you refused a call.")
    return None


def _error_text(error: Json) -> str:
    said = string(mapping(error.get("data")).get("message"))
    return said or string(error.get("name")) or "The model's API failed."


def _images(files: object) -> Iterator[Image]:
    for file in map(mapping, files if isinstance(files, list) else ()):
        if (kind := string(file.get("mime")) or "").startswith("image/"):
            data = (string(file.get("url")) or "").partition(";base64,")[2]
            yield Image(media_type=kind, data=data or None)


def _call(part: Json) -> ToolCall:
    name, state = string(part.get("tool")) or "unknown", mapping(part.get("state"))
    arguments = mapping(state.get("input"))
    # The tool of an MCP server is named `<server>_<tool>`.
    category = _CATEGORIES.get(name, ToolCategory.MCP if "_" in name else ToolCategory.OTHER)
    edits = _edits(arguments) if category is ToolCategory.EDIT else []
    main = next(filter(None, (string(arguments.get(key)) for key in _MAIN_ARGUMENTS)), "")
    asked = " ".join(ask["question"] for ask in rows.asks_of(arguments))
    return ToolCall(
        id=string(part.get("callID")) or "",
        name=name,
        input=arguments,
        category=category,
        summary=one_line(asked or main or ", ".join(edit.path or "" for edit in edits)),
        purpose=_PURPOSES.get(name),
        path=string(arguments.get("filePath")) or (edits[0].path if edits else None),
        edits=edits,
        subagent=_subagent(part),
    )


def _edits(arguments: Json) -> list[Edit]:
    if patch := string(arguments.get("patchText")):
        _, *pieces = _PATCHED_FILE.split(patch.removesuffix("\n").removesuffix("*** End Patch"))
        files = zip(pieces[::2], pieces[1::2], strict=True)
        return [Edit(path=path.strip(), diff=diff.strip("\n")) for path, diff in files]
    new = string(arguments.get("newString")) or string(arguments.get("content")) or ""
    old = string(arguments.get("oldString"))
    return [Edit(path=string(arguments.get("filePath")), old=old, new=new)]


def _subagent(part: Json) -> str | None:
    details = mapping(mapping(part.get("state")).get("metadata"))
    return string(details.get("sessionId")) if part.get("tool") == "task" else None


def _outcome(error: str) -> Outcome:
    return next(
        (kind for start, kind in _ERRORS.items() if error.startswith(start)), Outcome.FAILED
    )


def _result(part: Json) -> ToolResult | None:
    state = mapping(part.get("state"))
    if part.get("type") != "tool" or state.get("status") not in ("completed", "error"):
        return None
    error, outcome = string(state.get("error")) or "", Outcome.OK
    details = mapping(state.get("metadata"))
    if state.get("status") == "error":
        outcome = _outcome(error)
    elif part.get("tool") == "bash" and details.get("exit", 0) != 0:
        # A command that was killed has no exit code.
        outcome = Outcome.STOPPED if details["exit"] is None else Outcome.FAILED
    return ToolResult(
        tool_use_id=string(part.get("callID")) or "",
        text=rows.output_of(state),
        images=list(_images(state.get("attachments"))),
        is_error=outcome is not Outcome.OK,
        denied=outcome is Outcome.REFUSED,
        outcome=outcome,
        subagent=_subagent(part),
        answers=[Answer(question=q, header=h, answer=a) for q, h, a in rows.answers_of(part)],
    )
