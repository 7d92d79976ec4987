"""Writes the chat of an agent whose own files the hub can't read. It runs in the worker.

Each line is a `Message` with the session's `cwd` added. `chats.py` and `digest.py` read it.
"""

import json
import os
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from agent_hub.watchers.agents.acp.calls import block_of, text_of
from agent_hub.watchers.agents.acp.chats import messages_in
from agent_hub.watchers.sdk import (
    Block,
    Json,
    Message,
    Notice,
    NoticeKind,
    Outcome,
    RunState,
    Text,
    Thinking,
    ToolResult,
    Turn,
    TurnBuilder,
    TurnEnd,
)


class ChatLog:
    def __init__(self, path: Path, cwd: str, model: str | None, on_turn: Callable[[Turn], None]):
        self._path, self._cwd, self._model, self._on_turn = path, cwd, model, on_turn
        self._turn = TurnBuilder(cwd=cwd)
        self._streamed: list[str] = []
        self._kind: type[Text] | type[Thinking] = Text
        # The calls that the log has, and those of them that have no result yet.
        self._written: set[str] = set()
        self._open: set[str] = set()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.exists():
            for message in messages_in(str(path)):
                self._turn.take(message)
            self._append("\n")  # a killed worker may have left half a line

    def add_prompt(self, text: str) -> None:
        self._written.clear()
        self._write("user", Text(text=text))

    def add_chunk(self, kind: type[Text] | type[Thinking], text: str) -> None:
        if kind is not self._kind:
            self.end_passage()
        self._kind = kind
        self._streamed.append(text)

    def add_call(self, call: Json) -> None:
        self.end_passage()
        if call["toolCallId"] not in self._written:
            self._written.add(call["toolCallId"])
            self._open.add(call["toolCallId"])
            self._write("assistant", block_of(call))

    def add_result(self, call: Json, outcome: Outcome) -> None:
        self.add_call(call)
        if call["toolCallId"] in self._open:
            self._open.remove(call["toolCallId"])
            result = ToolResult(
                tool_use_id=call["toolCallId"],
                text=text_of(call),
                is_error=outcome is not Outcome.OK,
                denied=outcome is Outcome.REFUSED,
                outcome=outcome,
            )
            self._write("user", result)

    def end_passage(self, *, ends_turn: bool = False) -> None:
        text, self._streamed = "".join(self._streamed), []
        blocks: list[Block] = [self._kind(text=text)] if text else []
        if blocks or ends_turn:
            self._write("assistant", *blocks, ends_turn=ends_turn)

    def end_turn(self, end: TurnEnd) -> None:
        self.end_passage(ends_turn=end.state is RunState.FINISHED)
        if end.state is RunState.CANCELLED:
            self._write("system", Notice(kind=NoticeKind.INTERRUPT, text="Interrupted"))
        elif end.error:
            self._write("system", Notice(kind=NoticeKind.API_ERROR, text=end.error))

    def _write(
        self, role: Literal["user", "assistant", "system"], *blocks: Block, ends_turn: bool = False
    ) -> None:
        message = Message(
            uuid=str(uuid.uuid4()),
            role=role,
            ts=time.time(),
            blocks=list(blocks),
            model=self._model if role == "assistant" else None,
            ends_turn=ends_turn,
        )
        line = message.model_dump(mode="json", exclude_none=True) | {"cwd": self._cwd}
        self._append(json.dumps(line) + "\n")
        self._turn.take(message)
        self._on_turn(self._turn.turn())

    def _append(self, text: str) -> None:
        with open(self._path, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text)
