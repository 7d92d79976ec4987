"""Qwen Code's chat provider. Its transcripts lie under `projects/<key>/`:

chats/[archive/]<session>.jsonl          a chat
subagents/<session>/agent-<id>.jsonl     its subagents
"""

from collections.abc import Sequence
from pathlib import Path

from agent_hub.watchers.agents.qwen.digest import digest
from agent_hub.watchers.agents.qwen.records import entry_of
from agent_hub.watchers.formats.parts.entries import PartsEntry
from agent_hub.watchers.formats.parts.messages import message_of
from agent_hub.watchers.sdk import (
    ChatProvider,
    Digester,
    Page,
    Tail,
    Transcript,
    Window,
    decode,
    page_of_edited,
    string,
)


class QwenChats(ChatProvider):
    writable = True
    depth = 3

    def roots(self) -> Sequence[Path]:
        return [home / "projects" for home in self.homes]

    def enters(self, folder: Path) -> bool:
        return self._below_root(folder)[1:2] in ((), ("chats",), ("subagents",))

    def identify(self, path: Path) -> Transcript | None:
        if path.suffixes != [".jsonl"]:
            return None
        match self._below_root(path):
            case [_, "chats", _] | [_, "chats", "archive", _]:
                return Transcript(str(path), path.stem)
            case [_, "subagents", parent, _]:
                return Transcript(str(path), parent, path.stem.removeprefix("agent-"))
        return None

    def side_files(self, transcript: Transcript) -> Sequence[Path]:
        return [Path(transcript.path).with_suffix(".meta.json")] if transcript.subagent else []

    @property
    def digest(self) -> Digester:
        return digest

    async def read(self, transcript: Transcript, state: bytes, window: Window) -> Page:
        path = transcript.path
        return await self.context.work.run(path, f"Reading {path}", _page, path, window)

    def _below_root(self, path: Path) -> tuple[str, ...]:
        root = next(filter(path.is_relative_to, self.roots()), path)
        return path.relative_to(root).parts


def entries_in(path: str) -> list[PartsEntry]:
    """A rewind's parent is the last record that stays, and it has none if nothing does."""
    entries: list[PartsEntry] = []
    # For each record: how many entries there were once it had been read.
    lengths: dict[str | None, int] = {None: 0}
    for _, line in Tail().read(path):
        record = decode(line) or {}
        if record.get("subtype") == "rewind":
            for earlier in entries[lengths.get(string(record.get("parentUuid")), len(entries)) :]:
                earlier.rewound = True
        if entry := entry_of(record):
            entries.append(entry)
        if name := string(record.get("uuid")):
            lengths[name] = len(entries)
    return entries


def _page(path: str, window: Window) -> Page:
    messages = map(message_of, entries_in(path))
    return page_of_edited([message for message in messages if message.blocks], window)
