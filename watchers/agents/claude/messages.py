"""A Claude Code record in the hub's message shape. Most records are no message."""

import re

from agent_hub.daemon.history.chat import (
    Answer,
    Block,
    Edit,
    Image,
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
)
from agent_hub.daemon.history.clipping import clip_message
from agent_hub.watchers.agents.claude import outcomes, records
from agent_hub.watchers.formats.fields import count, epoch, mapping, string
from agent_hub.watchers.formats.jsonl import Json

MAX_IMAGE_CHARS = 8 * 1024 * 1024

_TOOLS = {
    ToolCategory.READ: ("Read", "NotebookRead"),
    ToolCategory.EDIT: tuple(records.EDITING_TOOLS),
    ToolCategory.SHELL: ("Bash", "BashOutput", "KillBash", "KillShell", "Monitor", "PowerShell"),
    ToolCategory.SEARCH: ("Grep", "Glob", "LS"),
    ToolCategory.WEB: ("WebFetch", "WebSearch", "web_fetch", "web_search"),
    ToolCategory.SUBAGENT: ("Task", "Agent", "Workflow"),
    ToolCategory.QUESTION: ("AskUserQuestion",),
    ToolCategory.PLAN: (
        *("EnterPlanMode", "ExitPlanMode", "exit_plan_mode", "TodoRead", "TodoWrite"),
        *("TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
    ),
    ToolCategory.SKILL: ("Skill", "SlashCommand"),
}
_CATEGORIES = {name: category for category, names in _TOOLS.items() for name in names}
_PURPOSES = {
    "LS": Purpose.LIST_FILES,
    "ToolSearch": Purpose.LOAD_TOOLS,
    "EnterPlanMode": Purpose.ENTER_PLAN_MODE,
    "Workflow": Purpose.START_WORKFLOW,
    **dict.fromkeys(("ExitPlanMode", "exit_plan_mode"), Purpose.PROPOSE_PLAN),
    **dict.fromkeys(("BashOutput", "TaskOutput"), Purpose.CHECK_BACKGROUND),
    **dict.fromkeys(("KillBash", "KillShell", "TaskStop"), Purpose.STOP_BACKGROUND),
}
_OUTPUT_TAGS = ("local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr")
_SENDER = re.compile(r'<teammate-message teammate_id="([^"<>]{1,100})"[^<>]*>\s*')
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def to_message(record: Json, offset: int, *, whole: bool = False) -> Message | None:
    """Convert the record that starts at `offset`. Large blocks are cut, unless `whole` is set."""
    record = records.unqueued(record)
    kind, inner = record.get("type"), mapping(record.get("message"))
    hidden = record.get("isMeta") and mapping(record.get("origin")).get("kind") != "peer"
    if hidden or kind not in ("user", "assistant", "system"):
        return None
    if kind == "system":
        blocks: list[Block] = list(filter(None, [_system_notice(record)]))
    elif record.get("isApiErrorMessage"):
        blocks = [Notice(kind=NoticeKind.API_ERROR, text=records.text_of(record))]
    elif record.get("isCompactSummary"):
        blocks = [Notice(kind=NoticeKind.SUMMARY, text=records.text_of(record))]
    elif records.is_filler(record):
        blocks = [Notice(kind=NoticeKind.INFO, text="The turn ended without a reply")]
    elif records.is_relayed(record):
        blocks = [_relayed_notice(records.text_of(record))]
    else:
        blocks = list(filter(None, (_block(block, record) for block in records.blocks(record))))
    if not blocks:
        return None
    model = string(inner.get("model"))
    message = Message(
        uuid=records.uuid_of(record, offset),
        role=kind,
        ts=epoch(record.get("timestamp")),
        blocks=blocks,
        model=None if model == records.SYNTHETIC_MODEL else model,
        ends_turn=inner.get("stop_reason") == "end_turn" and isinstance(blocks[-1], Text),
    )
    return message if whole else clip_message(message)


def _block(block: Json, record: Json) -> Block | None:
    kind = string(block.get("type")) or ""
    if kind == "text":
        text = string(block.get("text")) or ""
        if record["type"] == "assistant":
            return Text(text=text)
        if not (text := records.without_context(text)):
            return None
        spoken = records.is_prompt_text(text)
        return Text(text=records.unpasted(text)) if spoken else _user_notice(text)
    if kind in ("thinking", "redacted_thinking"):
        return Thinking(text=string(block.get("thinking")) or "")
    if kind == "image":
        return _image(block)
    if kind in records.CALL_BLOCKS:
        return _call(block)
    if kind.endswith("tool_result"):
        return _result(block, record)
    if kind:
        return Notice(kind=NoticeKind.INFO, text=f"Content that can't be shown: {kind[:80]}")
    return None


def _image(block: Json) -> Image:
    source = mapping(block.get("source"))
    data = string(source.get("data"))
    return Image(
        media_type=string(source.get("media_type")),
        data=data if data and len(data) <= MAX_IMAGE_CHARS else None,
    )


def _call(block: Json) -> ToolCall:
    name, arguments = string(block.get("name")) or "unknown", mapping(block.get("input"))
    other = ToolCategory.MCP if name.startswith("mcp__") else ToolCategory.OTHER
    category = _CATEGORIES.get(name, other)
    path = string(arguments.get("file_path")) or string(arguments.get("notebook_path"))
    summary = records.describe_call(name, arguments)
    return ToolCall(
        id=string(block.get("id")) or "",
        name=name,
        input=records.shallow(arguments),
        category=category,
        summary="" if summary == name else summary.removeprefix(f"{name}: "),
        purpose=_PURPOSES.get(name),
        path=path,
        edits=_edits(path, arguments) if category is ToolCategory.EDIT else [],
    )


def _edits(path: str | None, arguments: Json) -> list[Edit]:
    several = arguments.get("edits")
    changes = map(mapping, several) if isinstance(several, list) else [arguments]
    new_text = ("new_string", "content", "new_source")
    return [
        Edit(
            path=path,
            old=string(change.get("old_string")),
            new=next(filter(None, (string(change.get(key)) for key in new_text)), ""),
        )
        for change in changes
    ]


def _result(block: Json, record: Json) -> ToolResult:
    content, details = block.get("content"), mapping(record.get("toolUseResult"))
    parts = list(map(mapping, content if isinstance(content, list) else [content]))
    text = records.output_of(block)
    is_error = block.get("is_error") is True
    outcome = outcomes.outcome(record, text, is_error)
    return ToolResult(
        tool_use_id=string(block.get("tool_use_id")) or "",
        text=text,
        images=[_image(part) for part in parts if part.get("type") == "image"],
        is_error=is_error,
        denied=outcome is Outcome.REFUSED,
        outcome=outcome,
        asked=outcomes.asked(record),
        background=outcomes.goes_on(record),
        duration_ms=count(details.get("totalDurationMs"))
        or count(details.get("durationMs"))
        or None,
        subagent=string(details.get("agentId")),
        answers=[
            Answer(question=question, header=header, answer=answer)
            for question, header, answer in records.answers(record)
        ],
    )


def _relayed_notice(text: str) -> Notice:
    """Give another agent's message, and say whose it is."""
    named, senders = _SENDER.subn(r"Message from \1: ", text.replace("</teammate-message>", ""))
    said = named.strip() if senders else f"Message from another agent: {text}"
    return Notice(kind=NoticeKind.NOTIFICATION, text=said)


def _user_notice(text: str) -> Notice:
    """Say what a `user` text that is no prompt stands for."""
    start = text.lstrip()
    if start.startswith(records.INTERRUPT_MARKER):
        return Notice(kind=NoticeKind.INTERRUPT, text=text)
    if start.startswith(records.TASK_NOTIFICATION):
        said = filter(None, (records.tagged(text, "summary"), records.tagged(text, "result")))
        ends = outcomes.background_end(text)
        return Notice(kind=NoticeKind.NOTIFICATION, text="\n\n".join(said) or text, ends=ends)
    if command := records.typed_command(text):
        return Notice(kind=NoticeKind.COMMAND, text=command)
    output = "\n".join(filter(None, (records.tagged(text, tag) for tag in _OUTPUT_TAGS)))
    return Notice(kind=NoticeKind.COMMAND_OUTPUT, text=_COLOUR.sub("", output))


def _system_notice(record: Json) -> Notice | None:
    subtype, content = record.get("subtype"), string(record.get("content"))
    if subtype == "compact_boundary":
        before = count(mapping(record.get("compactMetadata")).get("preTokens"))
        size = f" from {before:,} tokens" if before else ""
        return Notice(kind=NoticeKind.COMPACTION, text=f"Conversation compacted{size}")
    if subtype == "api_error":
        status = count(mapping(record.get("error")).get("status")) or "error"
        attempt, most = count(record.get("retryAttempt")), count(record.get("maxRetries"))
        tries = f" ({attempt} of {most})" if attempt and most else ""
        return Notice(kind=NoticeKind.RETRY, text=f"API {status}: trying again{tries}")
    if content is None:
        return None
    if not records.is_prompt_text(content):
        return _user_notice(content)
    return Notice(kind=NoticeKind.INFO, text=_COLOUR.sub("", content))
