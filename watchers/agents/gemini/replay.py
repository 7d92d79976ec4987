"""Replaying Gemini CLI's log of changes. It imports no pydantic.

| Line | Change |
|---|---|
| A message | Adds it, or replaces the one with its id |
| `$patch` | Edits the content of messages, and removes some |
| `$rewindTo` | Removes a message and all after it |
| `$set` or the header | Sets fields. With `messages`, it names all that remain |

The log describes what the model is to see, and the hub shows what happened. So a removed message
keeps its place, and is marked as rewound. Two kinds of removal are not the user's, and leave no
mark: Gemini drops the end of a turn that was refused, interrupted or failed, and it drops the
messages that it has summed up. For the same reason, a new order is ignored.
"""

from msgspec.structs import replace

from agent_hub.watchers.agents.gemini.records import (
    entries_of,
    is_copying,
    is_message,
    workspace_in,
)
from agent_hub.watchers.formats.fields import Json, mapping, mappings, string
from agent_hub.watchers.formats.jsonl import Tail, decode
from agent_hub.watchers.formats.parts.content import parts_of, text_of
from agent_hub.watchers.formats.parts.entries import PartsEntry


class Replay:
    def __init__(self) -> None:
        self.summary: str | None = None
        self.workspace: str | None = None
        self.broken_lines = self.unknown_records = 0
        # Every message that was ever written, and the ids of those that the model still sees.
        self.messages: dict[str, list[PartsEntry]] = {}
        self._kept: dict[str, None] = {}
        self._rewound: set[str] = set()
        # The last prompt, and the messages since.
        self._turn: list[str] = []
        self.copying = self._has_summed_up = False

    def read(self, path: str, tail: Tail) -> "Replay":
        for _, line in tail.read(path):
            if (record := decode(line)) is None:
                self.broken_lines += 1
            else:
                self.feed(record)
        return self

    def feed(self, record: Json) -> None:
        self.copying = is_copying(record, self.copying)
        self._has_summed_up |= self.copying
        if target := string(record.get("$rewindTo")):
            kept = list(self._kept)
            self._remove(kept[kept.index(target) :] if target in self._kept else kept)
        elif "$patch" in record:
            patch = mapping(record["$patch"])
            for update in updates_in(patch):
                self._update(update)
            removed = patch.get("removeIds")
            self._remove(list(filter(string, removed)) if isinstance(removed, list) else [])
        elif is_message(record):
            self._add(record)
        elif "$set" in record or "sessionId" in record:
            self._set(mapping(record.get("$set", record)))
        else:
            self.unknown_records += 1

    def entries(self) -> list[PartsEntry]:
        return [
            replace(entry, rewound=True) if name in self._rewound else entry
            for name, entries in self.messages.items()
            for entry in entries
        ]

    def _add(self, message: Json) -> None:
        name, entries = message["id"], [] if self.copying else entries_of(message)
        self.workspace = self.workspace or workspace_in(message)
        if entries and name not in self.messages:
            if entries[0].kind == "prompt":
                self._turn, self._has_summed_up = [], False
            self._turn.append(name)
        self.messages[name], self._kept[name] = entries, None
        self._rewound.discard(name)

    def _update(self, update: Json) -> None:
        """Only a reply's words are edited. A prompt stays as it was typed, and a result whole."""
        for entry in self.messages.get(update["id"], ())[:1]:
            if entry.kind == "reply" and update["id"] in self._kept:
                entry.text = text_of(parts_of(update["content"]))

    def _set(self, fields: Json) -> None:
        self.summary = string(fields.get("summary")) or self.summary
        if isinstance(fields.get("messages"), list):
            listed = {m["id"]: m for m in mappings(fields["messages"]) if is_message(m)}
            for message in listed.values():
                self._add(message)
            self._remove([name for name in self._kept if name not in listed])

    def _remove(self, names: list[str]) -> None:
        names = [name for name in names if name in self._kept]
        ended = any(entry.ends_turn for name in self._turn for entry in self.messages[name])
        earlier = set(names).difference(() if ended else self._turn)
        said = any(_counts(entry) for name in earlier for entry in self.messages[name])
        if said and not self._has_summed_up:
            self._rewound.update(names)
        self._has_summed_up = False
        for name in names:
            self._kept.pop(name, None)


def _counts(entry: PartsEntry) -> bool:
    """Gemini tidies notices away, and at a resume also the prompts that look like commands."""
    is_command = entry.kind == "prompt" and entry.text.lstrip().startswith(("/", "?"))
    return entry.kind != "notice" and not is_command


def updates_in(patch: Json) -> list[Json]:
    updates = (patch, *mappings(patch.get("updates")))
    return [each for each in updates if string(each.get("id")) and each.get("content") is not None]
