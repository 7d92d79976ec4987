"""What a session gives the history index. It imports no pydantic.

OpenCode changes a message in place until the model's next reply begins. So each step reads the
messages from the last reply on once more, and gives only those of their parts that are new.
"""

import copy

import msgspec
from msgspec import Struct, field

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.digest import (
    Answered,
    AnsweredRound,
    Digest,
    Facts,
    Passage,
    Transcript,
    Usage,
)
from agent_hub.watchers.agents.opencode import rows
from agent_hub.watchers.agents.opencode.database import StoredSession, open_session
from agent_hub.watchers.agents.opencode.rows import START, MessageRow, Position
from agent_hub.watchers.formats.fields import Json, amount, count, mapping, string, words_in


class _Bookmark(Struct):
    # The last message that can't change any more, and the count and facts up to it.
    settled: Position = START
    messages: int = 0
    facts: Facts = field(default_factory=Facts)
    # What the index has of the messages after it, and the last of those with their count.
    given: set[str] = field(default_factory=set)
    last: Position = START
    total: int = 0


def digest(transcript: Transcript, saved: bytes | None, budget: int) -> Digest:
    state = msgspec.msgpack.decode(saved, type=_Bookmark) if saved else _Bookmark()
    with open_session(transcript) as session:
        # A prompt after an undo deletes the messages that were undone.
        reset = session.count_up_to(state.last) != state.total
        state = _Bookmark() if reset else state
        found = Digest(b"", copy.copy(state.facts), reset=reset)
        _read(session, state, found, budget)
    facts, fields = found.facts, session.fields
    facts.title, facts.cwd = rows.title_of(fields) or facts.title, string(fields.get("directory"))
    facts.started_at = count(fields.get("time_created")) / 1000 or None
    facts.updated_at = facts.updated_at or facts.started_at
    facts.unknown_records += count(fields.get("unread"))
    found.state = msgspec.msgpack.encode(state)
    return found


def _read(session: StoredSession, state: _Bookmark, found: Digest, budget: int) -> None:
    known, state.given = state.given, set()
    previous, total, read_before = state.settled, state.messages, state.last
    for record in session.records(state.settled):
        if record.role == "assistant":
            if budget < 0 and previous > read_before:
                found.more = True
                break
            state.settled, state.messages, state.facts = previous, total, copy.copy(found.facts)
            state.given.clear()
        previous, total = record.position, total + 1
        budget -= len(msgspec.json.encode(record.parts))
        _take_message(record, found)
        for name, part in record.parts.items():
            for key, item in _take_part(record, name, part, found.facts).items():
                state.given.add(key)
                if key in known:
                    continue
                if isinstance(item, Passage):
                    found.passages.append(item)
                else:
                    found.rounds.append(item)
    state.last, state.total = previous, total


def _take_message(record: MessageRow, found: Digest) -> None:
    facts = found.facts
    facts.updated_at = record.completed_at or record.at
    if not record.data:
        facts.broken_lines += 1
    elif record.role == "user":
        said = next(filter(None, map(record.said, record.parts.values())), None)
        facts.prompts += said is not None
        facts.title = facts.title or one_line(said or "", 80) or None
    elif record.role != "assistant":
        facts.unknown_records += 1
    else:
        prompt, output = record.tokens
        facts.model = string(record.data.get("modelID")) or facts.model
        facts.used_tokens = prompt or facts.used_tokens
        facts.peak_tokens = max(facts.peak_tokens, prompt)
        if cost := amount(record.data.get("cost")):
            facts.cost_usd = (facts.cost_usd or 0.0) + cost
        if prompt or output:
            # A fork gives its copies new ids, and keeps their times.
            created = rows.time_of(record.data, "created")
            cache = mapping(mapping(record.data.get("tokens")).get("cache"))
            found.usage.append(
                Usage(
                    f"opencode {created} {prompt} {output}",
                    prompt,
                    output,
                    model=facts.model,
                    ts=created,
                    cache_read_tokens=count(cache.get("read")),
                    cache_write_tokens=count(cache.get("write")),
                    provider=string(record.data.get("providerID")),
                )
            )


def _take_part(
    record: MessageRow, name: str, part: Json, facts: Facts
) -> dict[str, Passage | AnsweredRound]:
    if string(part.get("type")) not in rows.PART_TYPES:
        facts.unknown_records += 1
    if said := record.said(part):
        return {
            name: Passage(name, "prompt" if record.role == "user" else "reply", record.at, said)
        }
    if not rows.is_made(part):
        return {}
    facts.tool_calls += 1
    state = mapping(part.get("state"))
    items: dict[str, Passage | AnsweredRound] = {
        name: Passage(name, "tool", record.at, words_in(state.get("input")))
    }
    if output := rows.output_of(state):
        ended = rows.time_of(state, "end") or record.at
        items[f"{name}-output"] = Passage(f"{name}-result", "output", ended, output)
    if answers := [Answered(*answer) for answer in rows.answers_of(part)]:
        call, uuid = string(part.get("callID")) or name, f"{name}-result"
        items[uuid] = AnsweredRound(call, uuid, rows.time_of(state, "end"), answers)
    return items
