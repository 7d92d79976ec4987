"""pi's conversations. Each file holds a tree of entries, and its last line is the current leaf."""

import os
from collections.abc import Sequence
from pathlib import Path

from agent_hub.watchers.agents.pi import entries
from agent_hub.watchers.agents.pi.digest import digest
from agent_hub.watchers.agents.pi.messages import to_message
from agent_hub.watchers.formats.jsonl import open_regular
from agent_hub.watchers.sdk import (
    ChatProvider,
    Digester,
    Json,
    Message,
    Page,
    Tail,
    Transcript,
    Window,
    decode,
    mapping,
    page_of,
    string,
)

_SHOWN = ("user", "assistant", "toolResult", "bashExecution", "compaction", "branch_summary")


class PiChats(ChatProvider):
    depth = 1

    @property
    def digest(self) -> Digester:
        return digest

    def roots(self) -> Sequence[Path]:
        return [home / "sessions" for home in self.homes]

    def identify(self, path: Path) -> Transcript | None:
        name = entries.session_id(path.name)
        return Transcript(str(path), name) if name else None

    async def read(self, transcript: Transcript, state: bytes, window: Window) -> Page:
        path = transcript.path
        return await self.context.work.run(path, f"Reading {path}", read_page, path, window)


def read_page(path: str, window: Window) -> Page:
    """Page an outline of the tree first, so that only the page's messages are ever held."""
    parents: dict[str, str | None] = {}
    places: dict[str, tuple[int, int]] = {}
    leaf = None
    for offset, line in Tail().read(path):
        entry = decode(line)
        if entry is None or entry.get("type") == "session":
            continue
        uuid = string(entry.get("id")) or str(offset)
        parent = string(entry.get("parentId"))
        # Files of version 1 have no ids, and the line of a parent may be broken.
        known = "parentId" in entry and (parent is None or parent in parents)
        parents[uuid], leaf = parent if known else leaf, uuid
        if _is_shown(entry):
            places[uuid] = (offset, len(line))
    current = set()
    while leaf is not None and leaf not in current:
        current.add(leaf)
        leaf = parents[leaf]
    outline = [
        Message(uuid=uuid, role="system", blocks=[], rewound=uuid not in current) for uuid in places
    ]
    page = page_of(outline, window)
    with open_regular(path) as file:
        for index, stub in enumerate(page.messages):
            offset, length = places[stub.uuid]
            entry = decode(os.pread(file.fileno(), length, offset)) or {}
            page.messages[index] = to_message(entry, stub.uuid) or stub
            page.messages[index].rewound = stub.rewound
    return page


def _is_shown(entry: Json) -> bool:
    kind = entry.get("type")
    if kind == "custom_message":
        return entry.get("display") is True
    return (mapping(entry.get("message")).get("role") if kind == "message" else kind) in _SHOWN
