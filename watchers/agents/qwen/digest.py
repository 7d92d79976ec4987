"""What a transcript gives the history index. It imports no pydantic."""

import contextlib
import os

import msgspec

from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.text import is_path
from agent_hub.daemon.history.digest import Digest, Facts, Transcript
from agent_hub.watchers.agents.qwen.records import entry_of, is_known, title_in
from agent_hub.watchers.formats.fields import Json, mapping, string
from agent_hub.watchers.formats.jsonl import Tail, decode
from agent_hub.watchers.formats.parts.digest import add_entry
from agent_hub.watchers.system.files import read_bytes

_META_BYTES = 256 * 1024


def digest(transcript: Transcript, saved: bytes | None, budget: int) -> Digest:
    tail, facts = (
        msgspec.msgpack.decode(saved, type=tuple[Tail, Facts]) if saved else (Tail(), Facts())
    )
    found, start = Digest(b"", facts), tail.offset

    def start_over() -> None:
        nonlocal start
        found.reset, found.facts, start = True, Facts(), 0

    for _, line in tail.read(transcript.path, start_over, budget=budget):
        if (record := decode(line)) is None:
            found.facts.broken_lines += 1
        elif is_known(record):
            _take(record, found)
        else:
            found.facts.unknown_records += 1
    if transcript.subagent and found.facts.call_id is None:
        found.facts.call_id = _call_id(transcript.path)
    found.facts.skipped_lines, found.more = tail.skipped, tail.offset >= start + budget
    found.state = msgspec.msgpack.encode((tail, found.facts))
    return found


def _take(record: Json, found: Digest) -> None:
    facts, cwd = found.facts, string(record.get("cwd"))
    facts.cwd = cwd if cwd and is_path(cwd) else facts.cwd
    facts.branch = string(record.get("gitBranch")) or facts.branch
    facts.title = title_in(record) or facts.title
    original = string(mapping(record.get("forkedFrom")).get("sessionId"))
    facts.forked_from = original or facts.forked_from
    if entry := entry_of(record):
        add_entry(found, entry)


def _call_id(path: str) -> str | None:
    """Read which call started a subagent, from the file beside its transcript."""
    with contextlib.suppress(OSError, HubError):
        meta = decode(read_bytes(f"{os.path.splitext(path)[0]}.meta.json", _META_BYTES))
        return string((meta or {}).get("toolUseId"))
    return None
