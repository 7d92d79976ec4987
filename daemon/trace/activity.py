"""Reducing a session's messages, one at a time, to what its trace needs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.chat import (
    Image,
    Message,
    Notice,
    NoticeKind,
    Text,
    ToolCall,
    ToolResult,
)
from agent_hub.daemon.trace.calls import ToolUse
from agent_hub.daemon.trace.model import Phase, Status

_QUOTED = 120
# By kind: the sentence, whose step it is, and its phase. Other notices make no step.
_NOTICES: dict[NoticeKind, tuple[str, str | None, Phase]] = {
    NoticeKind.COMPACTION: ("Compacted its context", None, "other"),
    NoticeKind.REWIND: ("You went back to this point", "user", "other"),
    NoticeKind.INTERRUPT: ("You interrupted it", "user", "close"),
    NoticeKind.API_ERROR: ("Stopped on an error: {}", None, "close"),
    NoticeKind.COMMAND: ("You ran {}", "user", "other"),
    NoticeKind.NOTIFICATION: ("Heard back from the background: {}", None, "execute"),
}


@dataclass(frozen=True, slots=True)
class MessageStep:
    """A step that is no tool call."""

    ts: float | None
    label: str
    phase: Phase
    kind: Literal["prompt", "reply", "notice", "event"]
    uuid: str | None = None
    # None stands for the agent, in the role that it had then.
    role: str | None = None
    status: Status = "ok"


@dataclass(slots=True)
class SessionActivity:
    """What happened, in order. Feeding it in pieces gives the same as feeding it all at once."""

    items: list[MessageStep | ToolUse] = field(default_factory=list)
    uses: dict[str, ToolUse] = field(default_factory=dict)
    turns: int = 0
    idle_seconds: float = 0.0
    started_at: float | None = None
    ended_at: float | None = None
    _running: dict[str, ToolUse] = field(default_factory=dict)
    # When the agent stopped, while it has done nothing since.
    _stopped_at: float | None = None
    # The last item is text that may yet turn out to be a remark between two calls.
    _narrating: bool = False
    # The user ran a command, which is a turn only if the agent answers it.
    _commanded: bool = False

    @property
    def stopped_at(self) -> float | None:
        """When the agent ended its turn, if it has done nothing since."""
        return None if self._narrating else self._stopped_at

    def add(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if message.ts is not None:
                self.started_at = min(self.started_at or message.ts, message.ts)
                self.ended_at = max(self.ended_at or message.ts, message.ts)
            if message.role == "user" and all(isinstance(b, Text | Image) for b in message.blocks):
                self._prompt(message)
                continue
            if self._commanded and message.model:
                self.turns, self._commanded = self.turns + 1, False
            for block in message.blocks:
                if isinstance(block, ToolCall):
                    self._call(block, message)
                elif isinstance(block, ToolResult) and block.tool_use_id in self.uses:
                    self._running.pop(block.tool_use_id, None)
                    self.uses[block.tool_use_id].finish(block, message.ts)
                elif isinstance(block, Notice):
                    self._notice(block, message)
                elif isinstance(block, Text) and message.role == "assistant" and block.text.strip():
                    self._reply(block, message)
            if message.ends_turn:
                self._stop(message)

    def _prompt(self, message: Message) -> None:
        if self._stopped_at is not None and message.ts is not None:
            self.idle_seconds += max(message.ts - self._stopped_at, 0)
        self._stopped_at, self._commanded = None, False
        self.turns += 1
        words = one_line(" ".join(b.text for b in message.blocks if isinstance(b, Text)), _QUOTED)
        label = f"You said: {words}" if words else "You sent a prompt"
        self._append(
            MessageStep(message.ts, label, "setup", "prompt", message.uuid or None, "user")
        )

    def _call(self, call: ToolCall, message: Message) -> None:
        if call.id not in self.uses:
            self._drop_narration()
            use = ToolUse.of(call, message.uuid or None, message.ts)
            self.uses[call.id] = self._running[call.id] = use
            self._stopped_at = None
            self._append(use)

    def _reply(self, text: Text, message: Message) -> None:
        self._drop_narration()
        label = f"Replied: {_first_prose_line(text.text)}"
        self._append(MessageStep(message.ts, label, "close", "reply", message.uuid))
        self._narrating = True
        # Older versions don't mark the end of a turn: there, a last word with no call open is one.
        self._stopped_at = None if self._running else message.ts

    def _notice(self, notice: Notice, message: Message) -> None:
        if notice.kind in _NOTICES:
            sentence, role, phase = _NOTICES[notice.kind]
            label = sentence.format(_first_prose_line(notice.text)).rstrip(": ")
            status: Status = "failed" if notice.kind is NoticeKind.API_ERROR else "ok"
            self._append(
                MessageStep(message.ts, label, phase, "notice", message.uuid or None, role, status)
            )
        if notice.ends and (use := self.uses.get(notice.ends.tool_use_id)) and use.background:
            use.finish_background(notice.ends, message.ts)
        if notice.kind is NoticeKind.COMMAND:
            self._commanded = True
        elif notice.kind in (NoticeKind.INTERRUPT, NoticeKind.API_ERROR):
            self._stop(message)

    def _stop(self, message: Message) -> None:
        for use in self._running.values():
            use.status = "unfinished"
        self._running.clear()
        self._stopped_at, self._narrating = message.ts, False

    def _append(self, item: MessageStep | ToolUse) -> None:
        self.items.append(item)
        self._narrating = False

    def _drop_narration(self) -> None:
        if self._narrating:
            self.items.pop()
            self._narrating = False


def _first_prose_line(text: str) -> str:
    """Quote the first line of prose. Headings, tables and code do not read well in a sentence."""
    lines = [line.strip() for line in text[:2000].partition("```")[0].splitlines()]
    prose = (line for line in lines if line and not line.startswith(("#", "|", "<!--", "---")))
    line = one_line(next(prose, text).replace("**", ""), _QUOTED)
    return f"{line[:-1]} …" if line.endswith(":") else line
