"""An invented agent that keeps all conversations in one SQLite database, and edits rows in place.

chats (id, parent, cwd, edits, updated_at)
notes (id, chat, who, said, at)
"""

import contextlib
import json
import sqlite3
import zlib
from pathlib import Path

from agent_hub.watchers.sdk import (
    ContainerProvider,
    Digest,
    Facts,
    Message,
    Passage,
    StoredConversation,
    Text,
    page_of_edited,
)


def query(path, sql, *parameters):
    with contextlib.closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True)) as db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(sql, parameters)]


def notes_of(transcript):
    if not transcript.key:  # a snapshot
        return list(map(json.loads, Path(transcript.path).read_bytes().splitlines()))
    sql = "SELECT notes.*, cwd FROM notes JOIN chats ON chats.id = chat WHERE chat = ? ORDER BY 1"
    return query(transcript.path, sql, transcript.key)


def checksum(notes):
    return zlib.crc32(json.dumps(notes).encode())


def digest(transcript, state, budget):
    notes = notes_of(transcript)
    indexed, seen = json.loads(state) if state else (0, checksum([]))
    found = Digest(json.dumps([len(notes), checksum(notes)]).encode(), Facts())
    found.reset = checksum(notes[:indexed]) != seen
    for note in notes if found.reset else notes[indexed:]:
        kind = "prompt" if note["who"] == "user" else "reply"
        found.passages.append(Passage(str(note["id"]), kind, note["at"], note["said"]))
    if notes:
        found.facts.title, found.facts.cwd = notes[0]["said"][:80], notes[0]["cwd"]
        found.facts.prompts = sum(note["who"] == "user" for note in notes)
        found.facts.updated_at = notes[-1]["at"]
    return found


def read_page(transcript, window):
    messages = [
        Message(uuid=str(n["id"]), role=n["who"], ts=n["at"], blocks=[Text(text=n["said"])])
        for n in notes_of(transcript)
    ]
    return page_of_edited(messages, window)


class NotebookChats(ContainerProvider):
    digest = staticmethod(digest)

    def containers(self):
        return [home / "notebook.db" for home in self.homes]

    def conversations(self, container):
        for chat in query(container, "SELECT * FROM chats"):
            yield StoredConversation(
                key=chat["id"],
                revision=str(chat["edits"]),
                sdk_uuid=chat["parent"] or chat["id"],
                subagent=chat["id"] if chat["parent"] else "",
                updated_at=chat["updated_at"],
            )

    def export(self, transcript):
        return [json.dumps(note).encode() for note in notes_of(transcript)]

    async def read(self, transcript, state, window):
        place = transcript.location
        return await self.context.work.run(place, f"Reading {place}", read_page, transcript, window)
