"""OpenCode's conversations, which are rows of its database."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from agent_hub.watchers.agents.opencode import database
from agent_hub.watchers.agents.opencode.digest import digest
from agent_hub.watchers.agents.opencode.importable import importable
from agent_hub.watchers.agents.opencode.messages import to_messages
from agent_hub.watchers.sdk import (
    ContainerProvider,
    Digester,
    Page,
    StoredConversation,
    Transcript,
    Window,
    clip_message,
    mapping,
    page_of_edited,
)

# About how many bytes of rows one change of a session stands for.
_CHANGE_BYTES = 1024


class OpenCodeChats(ContainerProvider):
    writable = True
    import_suffix = ".json"
    import_hint = "Then run `opencode import FILE` in the chat's folder."

    @property
    def digest(self) -> Digester:
        return digest

    def containers(self) -> Sequence[Path]:
        return database.databases(self.homes)

    def conversations(self, container: Path) -> list[StoredConversation]:
        with database.connect(container) as db:
            return [
                StoredConversation(
                    key=each.id,
                    revision=each.revision,
                    sdk_uuid=each.root,
                    updated_at=each.updated_at,
                    subagent="" if each.root == each.id else each.id,
                    size=min(each.changes + 1, 2**20) * _CHANGE_BYTES,
                )
                for each in database.list_sessions(db)
            ]

    def export(self, transcript: Transcript) -> Iterator[bytes]:
        with contextlib.suppress(FileNotFoundError), database.open_session(transcript) as session:
            yield from database.export(session)

    def importable(self, transcript: Transcript) -> Iterator[bytes]:
        with database.open_session(transcript) as session:
            yield from importable(session, transcript.subagent or transcript.sdk_uuid)

    async def read(self, transcript: Transcript, state: bytes, window: Window) -> Page:
        place = transcript.location
        return await self.context.work.run(place, f"Reading {place}", read_page, transcript, window)


def read_page(transcript: Transcript, window: Window) -> Page:
    messages, undone = [], False
    with database.open_session(transcript) as session:
        # After `/undo`, the messages from this one on stay until the next prompt.
        first_undone = mapping(session.fields.get("revert")).get("messageID")
        for record in session.records():
            undone = undone or record.position[1] == first_undone
            for message in to_messages(record):
                message.rewound = undone
                messages.append(message if window.whole else clip_message(message))
    return page_of_edited(messages, window)
