"""What a log gives the history index. It imports no pydantic.

The index covers every message, rewound or not, so a removal changes nothing in it. A step takes
only the new lines, unless one of them may edit words that are indexed. Then all is replayed.
"""

import zlib

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.digest import Digest, Facts, Transcript
from agent_hub.watchers.agents.gemini.records import entries_of, is_copying, is_message, project_of
from agent_hub.watchers.agents.gemini.replay import Replay, updates_in
from agent_hub.watchers.formats.fields import Json, mapping
from agent_hub.watchers.formats.jsonl import Tail, decode
from agent_hub.watchers.formats.parts.content import parts_of, text_of
from agent_hub.watchers.formats.parts.digest import add_entry
from agent_hub.watchers.formats.parts.entries import PartsEntry

# Gemini writes again only one of its last 50 messages, and each makes up to two entries.
_RECENT = 128


class _Indexed(Struct, array_like=True):
    checksum: int
    # The ids of its calls or of its results.
    calls: list[str]


class _LogBookmark(Struct):
    tail: Tail = field(default_factory=Tail)
    facts: Facts = field(default_factory=Facts)
    recent: dict[str, _Indexed] = field(default_factory=dict)
    copying: bool = False


class _NeedsReplay(Exception):
    pass


def digest(transcript: Transcript, saved: bytes | None, budget: int) -> Digest:
    try:
        state, found = _continued(transcript.path, saved, budget)
    except _NeedsReplay:
        state, found = _replayed(transcript.path)
        found.reset = saved is not None
    found.facts.skipped_lines = state.tail.skipped
    found.state = msgspec.msgpack.encode(state)
    return found


def _replayed(path: str) -> tuple[_LogBookmark, Digest]:
    state = _LogBookmark()
    replay, found = Replay().read(path, state.tail), Digest(b"", state.facts)
    for entry in replay.entries():
        _add(state, found, entry)
    facts, state.copying = state.facts, replay.copying
    facts.cwd = project_of(path) or replay.workspace
    facts.title = one_line(replay.summary or "", 120) or facts.title
    facts.broken_lines, facts.unknown_records = replay.broken_lines, replay.unknown_records
    return state, found


def _continued(path: str, saved: bytes | None, budget: int) -> tuple[_LogBookmark, Digest]:
    def start_over() -> None:
        raise _NeedsReplay

    if saved is None:
        raise _NeedsReplay
    state = msgspec.msgpack.decode(saved, type=_LogBookmark)
    found, start = Digest(b"", state.facts), state.tail.offset
    for _, line in state.tail.read(path, start_over, budget=budget):
        record = decode(line) or {}
        state.copying = is_copying(record, state.copying)
        if is_message(record) and state.facts.cwd:
            for entry in () if state.copying else entries_of(record):
                _add(state, found, entry)
        elif not _changes_nothing(state, record):
            raise _NeedsReplay
    found.more = state.tail.offset >= start + budget
    return state, found


def _changes_nothing(state: _LogBookmark, record: Json) -> bool:
    if "$patch" in record:
        return all(
            (known := state.recent.get(update["id"]))
            and known.checksum == _checksum(text_of(parts_of(update["content"])))
            for update in updates_in(mapping(record["$patch"]))
        )
    if "$set" in record:
        return not mapping(record["$set"]).keys() & {"summary", "messages"}
    return "$rewindTo" in record


def _add(state: _LogBookmark, found: Digest, entry: PartsEntry) -> None:
    """Index what is new in an entry."""
    calls = [*(call.id for call in entry.calls), *(result.call_id for result in entry.results)]
    now = _Indexed(_checksum(entry.text), calls)
    if known := state.recent.get(entry.id):
        if known.checksum != now.checksum or entry.kind == "prompt" or {*known.calls} - {*calls}:
            raise _NeedsReplay
        entry = replace(
            entry,
            text="",
            calls=[call for call in entry.calls if call.id not in known.calls],
            results=[result for result in entry.results if result.call_id not in known.calls],
        )
    add_entry(found, entry)
    state.recent[entry.id] = now
    if len(state.recent) > _RECENT:
        del state.recent[next(iter(state.recent))]


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())
