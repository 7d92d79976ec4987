"""What a session file gives the history index. It imports no pydantic."""

import os

import msgspec

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.digest import Digest, Facts, Passage, Transcript, Usage
from agent_hub.watchers.agents.pi import entries
from agent_hub.watchers.formats.fields import Json, amount, count, epoch, mapping, string, words_in
from agent_hub.watchers.formats.jsonl import Tail, decode


def digest(transcript: Transcript, saved: bytes | None, budget: int) -> Digest:
    tail, facts = (
        msgspec.json.decode(saved, type=tuple[Tail, Facts]) if saved else (Tail(), Facts())
    )
    found, start = Digest(b"", facts), tail.offset

    def start_over() -> None:
        nonlocal start
        found.reset, found.facts, start = True, Facts(), 0

    for offset, line in tail.read(transcript.path, start_over, budget=budget):
        if entry := decode(line):
            _take(entry, string(entry.get("id")) or str(offset), found)
        else:
            found.facts.broken_lines += 1
    found.facts.skipped_lines, found.more = tail.skipped, tail.offset >= start + budget
    found.state = msgspec.json.encode((tail, found.facts))
    return found


def _take(entry: Json, uuid: str, found: Digest) -> None:
    facts, kind, at = found.facts, string(entry.get("type")), epoch(entry.get("timestamp"))
    message = mapping(entry.get("message"))
    role = string(message.get("role"))
    if kind not in entries.TYPES or (kind == "message" and role not in entries.ROLES):
        facts.unknown_records += 1
        return
    if kind == "session":
        facts.cwd, facts.started_at, facts.updated_at = string(entry.get("cwd")), at, at
        parent = os.path.basename(string(entry.get("parentSession")) or "")
        facts.forked_from = entries.session_id(parent)
    elif kind == "session_info":
        facts.title = one_line(string(entry.get("name")) or "") or facts.title
    elif kind == "compaction":
        facts.used_tokens = None
    elif role == "user":
        facts.prompts += 1
        facts.title = facts.title or one_line(entries.text_of(message), 80) or None
        found.passages.append(Passage(uuid, "prompt", at, entries.text_of(message)))
    elif role == "assistant":
        _take_reply(message, uuid, at, found)
    elif role == "toolResult":
        found.passages.append(Passage(uuid, "output", at, entries.text_of(message)))
    facts.updated_at = (at if kind == "message" else None) or facts.updated_at
    holder = message if kind == "message" else entry
    if any(tokens := entries.tokens_of(holder)):
        # A fork keeps both the id and the time of each entry that it copies.
        used = mapping(holder.get("usage"))
        found.usage.append(
            Usage(
                f"pi {uuid} {at}",
                *tokens,
                model=string(holder.get("model")) or facts.model,
                ts=at,
                cache_read_tokens=count(used.get("cacheRead")),
                cache_write_tokens=count(used.get("cacheWrite")),
                cache_write_1h_tokens=count(used.get("cacheWrite1h")),
                provider=string(holder.get("provider")),
            )
        )
    if cost := amount(mapping(mapping(holder.get("usage")).get("cost")).get("total")):
        facts.cost_usd = (facts.cost_usd or 0.0) + cost


def _take_reply(message: Json, uuid: str, at: float | None, found: Digest) -> None:
    facts, (prompt, _) = found.facts, entries.tokens_of(message)
    facts.model = string(message.get("model")) or facts.model
    facts.used_tokens, facts.peak_tokens = (
        prompt or facts.used_tokens,
        max(facts.peak_tokens, prompt),
    )
    if text := entries.text_of(message):
        found.passages.append(Passage(uuid, "reply", at, text))
    for part in entries.content_of(message):
        if part.get("type") == "toolCall":
            facts.tool_calls += 1
            found.passages.append(Passage(uuid, "tool", at, words_in(part.get("arguments"))))
