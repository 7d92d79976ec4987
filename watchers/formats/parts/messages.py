"""Entries in the one message shape."""

from agent_hub.daemon.history.chat import (
    Answer,
    Block,
    Edit,
    Image,
    Message,
    Notice,
    NoticeKind,
    Outcome,
    Text,
    Thinking,
    ToolCall,
    ToolCategory,
    ToolResult,
)
from agent_hub.watchers.formats.fields import string
from agent_hub.watchers.formats.parts.content import main_argument
from agent_hub.watchers.formats.parts.entries import LoggedCall, LoggedResult, PartsEntry


def message_of(entry: PartsEntry) -> Message:
    blocks: list[Block] = [Thinking(text=entry.thinking)] if entry.thinking else []
    if entry.kind == "notice":
        blocks.append(Notice(kind=NoticeKind(entry.notice), text=entry.text))
    elif entry.text:
        blocks.append(Text(text=entry.text))
    blocks += [Image(media_type=i["mimeType"], data=string(i.get("data"))) for i in entry.images]
    return Message(
        uuid=entry.id,
        role="assistant" if entry.kind == "reply" else "system" if entry.notice else "user",
        ts=entry.ts,
        blocks=[*blocks, *map(_call, entry.calls), *map(_result, entry.results)],
        model=entry.model,
        ends_turn=entry.ends_turn,
        rewound=entry.rewound,
    )


def _call(call: LoggedCall) -> ToolCall:
    arguments, edits = call.arguments, []
    if call.category == ToolCategory.EDIT:
        new = string(arguments.get("new_string")) or string(arguments.get("content")) or ""
        edits = [Edit(path=call.path, old=string(arguments.get("old_string")), new=new)]
    return ToolCall(
        id=call.id,
        name=call.name,
        input=arguments,
        category=ToolCategory(call.category),
        summary=main_argument(arguments),
        path=call.path,
        edits=edits,
        subagent=call.subagent,
        background=arguments.get("is_background") is True,
    )


def _result(result: LoggedResult) -> ToolResult:
    return ToolResult(
        tool_use_id=result.call_id,
        text=result.text,
        is_error=result.outcome != "ok",
        denied=result.outcome == "refused",
        outcome=Outcome(result.outcome),
        answers=[
            Answer(question=each.question, header=each.header, answer=each.answer)
            for each in result.answers
        ],
    )
