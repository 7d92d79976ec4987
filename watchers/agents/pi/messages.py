"""pi's entries in the one message shape."""

import re

from agent_hub.watchers.agents.pi import entries
from agent_hub.watchers.sdk import (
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
    epoch,
    mapping,
    mappings,
    one_line,
    string,
)

_CATEGORIES = {
    "read": ToolCategory.READ,
    "edit": ToolCategory.EDIT,
    "write": ToolCategory.EDIT,
    "bash": ToolCategory.SHELL,
    "powershell": ToolCategory.SHELL,
    "grep": ToolCategory.SEARCH,
    "find": ToolCategory.SEARCH,
    "ls": ToolCategory.SEARCH,
}
_PURPOSES = {"ls": Purpose.LIST_FILES, "tool_search": Purpose.LOAD_TOOLS}
_MAIN_ARGUMENTS = ("command", "pattern", "path", "query", "url")
_ABORTED = re.compile(r"(Command|Operation) aborted\s*$")


def to_message(entry: Json, uuid: str) -> Message | None:
    """Give None for an entry that pi does not show in its conversation."""
    inner, at = mapping(entry.get("message")), epoch(entry.get("timestamp"))
    match inner.get("role") if entry.get("type") == "message" else entry.get("type"):
        case "user":
            return Message(uuid=uuid, role="user", ts=at, blocks=_blocks(inner))
        case "toolResult":
            return Message(uuid=uuid, role="user", ts=at, blocks=[_result(inner)])
        case "assistant":
            return Message(
                uuid=uuid,
                role="assistant",
                ts=at,
                blocks=_blocks(inner) + _ending(inner),
                model=string(inner.get("model")),
                ends_turn=inner.get("stopReason") in ("stop", "length"),
            )
        case "bashExecution":
            notices = {
                NoticeKind.COMMAND: f"!{string(inner.get('command')) or ''}",
                NoticeKind.COMMAND_OUTPUT: string(inner.get("output")),
            }
        case "compaction":
            notices = {
                NoticeKind.COMPACTION: "The conversation was compacted.",
                NoticeKind.SUMMARY: string(entry.get("summary")),
            }
        case "branch_summary":
            notices = {
                NoticeKind.REWIND: "The conversation went back to this point.",
                NoticeKind.SUMMARY: string(entry.get("summary")),
            }
        case "custom_message" if entry.get("display") is True:
            notices = {NoticeKind.INFO: entries.text_of(entry)}
        case _:
            return None
    blocks: list[Block] = [Notice(kind=kind, text=text) for kind, text in notices.items() if text]
    return Message(uuid=uuid, role="system", ts=at, blocks=blocks)


def _blocks(message: Json) -> list[Block]:
    blocks: list[Block] = []
    for part in entries.content_of(message):
        match part.get("type"):
            case "text" if text := string(part.get("text")):
                blocks.append(Text(text=text))
            case "thinking":
                blocks.append(Thinking(text=string(part.get("thinking")) or ""))
            case "image":
                blocks.append(_image(part))
            case "toolCall":
                blocks.append(_call(part))
    return blocks


def _ending(message: Json) -> list[Block]:
    match message.get("stopReason"):
        case "aborted":
            return [Notice(kind=NoticeKind.INTERRUPT, text="The turn was interrupted.")]
        case "error":
            text = string(message.get("errorMessage")) or "The model's API failed."
            return [Notice(kind=NoticeKind.API_ERROR, text=text)]
    return []


def _image(part: Json) -> Image:
    return Image(media_type=string(part.get("mimeType")), data=string(part.get("data")))


def _call(part: Json) -> ToolCall:
    name, arguments = string(part.get("name")) or "unknown", mapping(part.get("arguments"))
    other = ToolCategory.MCP if name.startswith("mcp__") else ToolCategory.OTHER
    category = _CATEGORIES.get(name, other)
    path = string(arguments.get("path")) if name in ("read", "edit", "write") else None
    changes = mappings(arguments.get("edits")) or [arguments]
    main = next(filter(None, (string(arguments.get(key)) for key in _MAIN_ARGUMENTS)), "")
    return ToolCall(
        id=string(part.get("id")) or "",
        name=name,
        input=arguments,
        category=category,
        summary=one_line(main),
        purpose=_PURPOSES.get(name),
        path=path,
        edits=[
            Edit(
                path=path,
                old=string(change.get("oldText")),
                new=string(change.get("newText")) or string(change.get("content")) or "",
            )
            for change in (changes if category is ToolCategory.EDIT else ())
        ],
    )


def _result(message: Json) -> ToolResult:
    text, failed = entries.text_of(message), message.get("isError") is True
    return ToolResult(
        tool_use_id=string(message.get("toolCallId")) or "",
        text=text,
        images=[_image(p) for p in entries.content_of(message) if p.get("type") == "image"],
        is_error=failed,
        outcome=Outcome.STOPPED if failed and _ABORTED.search(text[-100:]) else Outcome.OK,
    )
