"""Reads the chats that `chat_log.py` keeps."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from agent_hub.watchers.agents.acp.digest import digest
from agent_hub.watchers.sdk import (
    AdapterContext,
    ChatProvider,
    Message,
    Page,
    Tail,
    Transcript,
    Window,
    decode,
    page_of,
)


def log_folder(context: AdapterContext) -> Path:
    return context.home.chats / context.agent


def messages_in(path: str) -> list[Message]:
    """A broken line is passed over. The digest counts it."""
    found = []
    for _, line in Tail().read(path):
        fields = {key: value for key, value in (decode(line) or {}).items() if key != "cwd"}
        with contextlib.suppress(ValidationError):
            found.append(Message.model_validate(fields))
    return found


class AcpChats(ChatProvider):
    writable = True
    digest = staticmethod(digest)

    def __init__(self, context: AdapterContext) -> None:
        super().__init__(context)
        self._folder = log_folder(context)

    def roots(self) -> Sequence[Path]:
        return [self._folder]

    def identify(self, path: Path) -> Transcript | None:
        return Transcript(str(path), path.stem) if path.suffix == ".jsonl" else None

    async def read(self, transcript: Transcript, state: bytes, window: Window) -> Page:
        path = transcript.path
        messages = await self.context.work.run(path, f"Reading {path}", messages_in, path)
        return page_of(messages, window)
