"""A chat as Markdown. Prompts and replies stay as they were written, and all else is fenced."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.chat import (
    Block,
    Image,
    Message,
    Notice,
    Outcome,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
)
from agent_hub.daemon.history.model import Chat, Subagent

_FENCE = re.compile(r"^ {0,3}(`{3,}(?=[^`\n]*$)|~{3,})(.*)$", re.MULTILINE)
_MARKS = re.compile(r"([\\`*_\[\]<>&#|~])")


class MarkdownChat:
    """Each method gives the next parts of the document."""

    def __init__(self, agent: str) -> None:
        self._agent = agent
        self._speaker: str | None = None

    def head(self, chat: Chat | None, session_id: str, subagent: str, version: int | None) -> str:
        facts = {"Session": session_id, "Subagent": subagent, "Agent": self._agent}
        if chat:
            facts |= {"Folder": chat.cwd or "", "Branch": chat.branch or ""}
            facts |= {"Model": chat.model or "", "Started": _time(chat.started_at)}
        facts["Version"] = str(version or "")
        listed = "".join(f"- {name}: {_plain(value)}\n" for name, value in facts.items() if value)
        return f"# {_plain((chat and chat.title) or session_id)}\n\n{listed}"

    def messages(self, messages: Iterable[Message]) -> Iterator[str]:
        for message in messages:
            typed = any(isinstance(block, Text | Image) for block in message.blocks)
            prompt = message.role == "user" and typed
            if prompt or (message.role == "assistant" and self._speaker != self._agent):
                self._speaker = "You" if prompt else self._agent
                yield f"\n## {' · '.join(filter(None, (self._speaker, _time(message.ts))))}\n"
            yield from (f"\n{text}\n" for block in message.blocks if (text := _block(block)))

    def subagents(self, subagents: list[Subagent]) -> Iterator[str]:
        if subagents:
            yield "\n## Subagents\n\nExport one with `--subagent` and its id.\n\n"
        yield from (f"- {_plain(one.id)}: {_plain(one.title or 'untitled')}\n" for one in subagents)


def _block(block: Block) -> str:
    match block:
        case Text():
            return _closed(block.text.strip("\n"))
        case Thinking():
            return block.text and f"*Thinking*\n\n{_fenced(block.text)}"
        case Image():
            return "*An image*"
        case ToolCall():
            if block.command:
                return f"**{_plain(block.name)}**\n\n{_fenced(block.command, 'sh')}"
            arguments = json.dumps(block.input, indent=2, ensure_ascii=False, default=str)
            return f"**{_plain(block.name)}**\n\n{_fenced(arguments, 'json')}"
        case ToolResult():
            label = "*Result*" if block.outcome is Outcome.OK else f"*Result: {block.outcome}*"
            more = [f"*And {block.omitted:,} more characters*"] * bool(block.omitted)
            more += ["*An image*"] * len(block.images)
            return "\n\n".join([label, *([_fenced(block.text)] if block.text else []), *more])
        case Notice():
            label = f"*Notice: {block.kind.replace('_', ' ')}*"
            return f"{label}\n\n{_fenced(block.text)}" if block.text else label


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([2, *map(len, re.findall(r"`{3,}", text))]) + "`"
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _closed(text: str) -> str:
    """Close a code block that a text leaves open, as it would swallow the next messages."""
    opened = ""
    for fence, rest in _FENCE.findall(text):
        if not opened:
            opened = fence
        elif fence.startswith(opened) and not rest.strip():
            opened = ""
    return f"{text}\n{opened}" if opened else text


def _plain(text: str) -> str:
    return _MARKS.sub(r"\\\1", one_line(text, 500))


def _time(seconds: float | None) -> str:
    try:
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC" if seconds else ""
    except (ValueError, OverflowError, OSError):
        return ""
