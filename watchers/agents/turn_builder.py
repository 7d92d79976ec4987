"""Works out where a conversation stands from its messages, in the one message shape."""

import copy
import os
from dataclasses import dataclass, field
from typing import Self

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.chat import (
    Message,
    Notice,
    NoticeKind,
    Outcome,
    Text,
    ToolCall,
    ToolCategory,
    ToolResult,
)
from agent_hub.daemon.presence.agent import WaitingFor
from agent_hub.daemon.presence.evidence import Doing, Turn

_MAX_EDITS = 2000
_REPLY_CHARS = 2000


@dataclass(frozen=True, slots=True)
class _OpenCall:
    category: ToolCategory
    sentence: str
    paths: tuple[str, ...]


@dataclass(slots=True)
class TurnBuilder:
    """The adapter sets the public fields, which messages don't hold."""

    cwd: str | None = None
    title: str | None = None
    model: str | None = None
    used_tokens: int | None = None
    _at: float = 0.0
    _doing: Doing | None = None
    _error: str | None = None
    _first_prompt: str | None = None
    _last_reply: str | None = None
    _finished_at: float | None = None
    _calls: dict[str, _OpenCall] = field(default_factory=dict)
    _edits: dict[str, float] = field(default_factory=dict)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._calls, twin._edits = dict(self._calls), dict(self._edits)
        return twin

    def take(self, message: Message) -> None:
        at, self.model = message.ts or self._at, message.model or self.model
        for block in message.blocks:
            match block:
                case Text() if message.role == "user":
                    self._first_prompt = self._first_prompt or one_line(block.text, 80)
                    self._calls.clear()  # those of a process that was killed
                    self._move(Doing.WORKING, at)
                case Text():
                    self._last_reply = block.text.strip()[:_REPLY_CHARS] or self._last_reply
                    self._move(Doing.WORKING, at)
                case ToolCall():
                    paths = tuple(edit.path for edit in block.edits if edit.path)
                    self._calls[block.id] = _OpenCall(block.category, _sentence(block), paths)
                    self._move(Doing.WORKING, at)
                case ToolResult():
                    call = self._calls.pop(block.tool_use_id, None)
                    for path in call.paths if call and block.outcome is Outcome.OK else ():
                        self._note_edit(path, at)
                    self._move(Doing.WORKING, at)
                case Notice(kind=NoticeKind.INTERRUPT):
                    self._move(Doing.INTERRUPTED, at)
                case Notice(kind=NoticeKind.API_ERROR):
                    self._move(Doing.FAILED, at)
                    self._error = one_line(block.text)
        if message.ends_turn:
            self._move(Doing.IDLE, at)
            self._finished_at = at

    def turn(self) -> Turn:
        calls = list(self._calls.values())
        asking = next((call for call in calls if call.category is ToolCategory.QUESTION), None)
        return Turn(
            at=self._at,
            doing=Doing.WAITING if asking else self._doing,
            waiting_for=WaitingFor.QUESTION if asking else None,
            error=self._error,
            activity=(asking or calls[0]).sentence if calls else None,
            open_calls=len(calls),
            last_reply=self._last_reply,
            finished_at=self._finished_at,
            subagents=sum(call.category is ToolCategory.SUBAGENT for call in calls),
            title=self.title or self._first_prompt,
            cwd=self.cwd,
            model=self.model,
            used_tokens=self.used_tokens,
            edits=tuple(self._edits.items()),
        )

    def _move(self, doing: Doing, at: float) -> None:
        self._doing, self._at, self._error = doing, at, None
        if doing is not Doing.WORKING:
            self._calls.clear()

    def _note_edit(self, path: str, at: float) -> None:
        path = os.path.normpath(os.path.join(self.cwd or "", os.path.expanduser(path)))
        if os.path.isabs(path):
            self._edits.pop(path, None)
            self._edits[path] = at
        if len(self._edits) > _MAX_EDITS:
            del self._edits[next(iter(self._edits))]


def _sentence(call: ToolCall) -> str:
    if call.category is ToolCategory.QUESTION and call.summary:
        return call.summary
    return f"{call.name}: {call.summary}" if call.summary else call.name
