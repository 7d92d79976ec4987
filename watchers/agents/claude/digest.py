"""A Claude Code transcript's totals and searchable text, read a step at a time."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field, msgpack

from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.digest import (
    Answered,
    AnsweredRound,
    Digest,
    Facts,
    Passage,
    Transcript,
)
from agent_hub.watchers.agents.claude import records, rewinds
from agent_hub.watchers.agents.claude.repeats import RepeatFinder, Repeats
from agent_hub.watchers.agents.claude.rewinds import Stretch
from agent_hub.watchers.agents.claude.skim import skim
from agent_hub.watchers.agents.claude.usage import requests_of
from agent_hub.watchers.formats.fields import count, epoch, mapping, string
from agent_hub.watchers.formats.jsonl import Json, Tail, decode, open_regular
from agent_hub.watchers.system import files

# Claude Code 1.0 wrote its subagents' records into the parent's file, under no name.
INLINE_SUBAGENT = "sidechain"

# Where a title can come from, best first.
_CUSTOM, _META, _GENERATED, _PROMPT, _SUMMARY, _COMMAND, _UNTITLED = range(7)
_TITLE_RECORDS = {
    "custom-title": ("customTitle", _CUSTOM),
    "ai-title": ("aiTitle", _GENERATED),
    "summary": ("summary", _SUMMARY),
}
_MAX_REWINDS = 1000
# Each parent that is missing costs a pass over the file, so the search is given up in the end.
_MAX_ORPHANS = 20
_MAX_FORMER_CWDS = 50
_MAX_META_BYTES = 64 * 1024
_LONG_LINE_BYTES = 2 * 1024 * 1024


class Bookmark(Struct, omit_defaults=True):
    tail: Tail = field(default_factory=Tail)
    facts: Facts = field(default_factory=Facts)
    title_rank: int = _UNTITLED
    resets: int = 0
    # The last record of the main chain, and whether records name their parents at all.
    leaf: str | None = None
    chained: bool = False
    orphans: int = 0
    rewinds: list[Stretch] = field(default_factory=list)
    repeats: Repeats = field(default_factory=Repeats)
    # The reply whose cost was added last.
    costed: str | None = None
    # Whether a line is too long to parse in the daemon.
    has_long_line: bool = False


_bookmarks = msgpack.Decoder(Bookmark)


def bookmark(state: bytes | None) -> Bookmark:
    return _bookmarks.decode(state) if state else Bookmark()


def digest(transcript: Transcript, state: bytes | None, budget: int) -> Digest:
    return _Step(transcript, bookmark(state)).run(budget)


def bookmark_of_end(transcript: Transcript, size: int) -> bytes:
    """Digest only a file's last bytes. That finds every rewind which hides a message among them."""
    mark = Bookmark(Tail.near_end(Path(transcript.path), size))
    return _Step(transcript, mark).run(2 * size).state


class _Step:
    def __init__(self, transcript: Transcript, mark: Bookmark) -> None:
        self._transcript, self._mark, self._facts = transcript, mark, mark.facts
        self._found = Digest(b"", mark.facts)
        self._repeats = RepeatFinder(transcript.path, mark.repeats)
        self._last_reply: tuple[object, object] | None = None

    def run(self, budget: int) -> Digest:
        tail, path = self._mark.tail, self._transcript.path
        start = tail.offset
        for offset, line in tail.read(path, self._reset, budget=budget):
            if len(line) > _LONG_LINE_BYTES:
                self._mark.has_long_line = True
            if (record := skim(line)) is None:
                self._facts.broken_lines += 1
            elif not self._repeats.is_repeat(record, offset, offset + len(line)):
                self._take(record, offset)
            elif "parentUuid" in record and not self._is_inline(record):
                self._mark.leaf = record["uuid"]  # a turn that hangs on a repeat is no rewind
        if self._transcript.subagent and self._mark.title_rank > _META:
            self._read_meta()
        self._facts.skipped_lines = tail.skipped
        self._found.more = tail.offset - (0 if self._found.reset else start) >= budget
        self._found.state = msgpack.encode(self._mark)
        return self._found

    def _reset(self) -> None:
        self._mark = Bookmark(self._mark.tail, resets=self._mark.resets + 1)
        self._facts = self._mark.facts
        self._found = Digest(b"", self._facts, reset=True)
        self._repeats = RepeatFinder(self._transcript.path, self._mark.repeats)

    def _is_inline(self, record: Json) -> bool:
        return bool(record.get("isSidechain")) and not self._transcript.subagent

    def _take(self, record: Json, offset: int) -> None:
        inline = self._is_inline(record)
        if not inline:
            self._follow_chain(record, offset)
        kind = record.get("type")
        if kind == "attachment":
            record = records.unqueued(record)
            kind = record["type"]
        if kind == "assistant" or kind == "user":
            ts = epoch(record.get("timestamp"))
            if inline:
                self._facts.inline_subagent = INLINE_SUBAGENT
            else:
                self._note_place(record, ts)
            take = self._reply if kind == "assistant" else self._user
            take(record, records.uuid_of(record, offset), ts, INLINE_SUBAGENT if inline else "")
        elif not inline and isinstance(kind, str):
            self._housekeeping(kind, record)

    def _follow_chain(self, record: Json, offset: int) -> None:
        mark, uuid = self._mark, record.get("uuid")
        if type(uuid) is not str or "parentUuid" not in record:
            return
        if mark.leaf and record["parentUuid"] == mark.leaf:
            mark.leaf, mark.chained = uuid, True
            return
        parent = string(record["parentUuid"])
        if parent != mark.leaf and (parent or mark.chained) and rewinds.opens_turn(record):
            self._note_rewind(parent, offset)
        mark.leaf, mark.chained = uuid, mark.chained or parent is not None

    def _note_rewind(self, parent: str | None, offset: int) -> None:
        mark = self._mark
        if mark.orphans >= _MAX_ORPHANS or len(mark.rewinds) >= _MAX_REWINDS:
            return
        with open_regular(self._transcript.path) as file:
            repeats = mark.repeats.stretches
            parent_end = rewinds.turn_parent_end(file, parent, offset, repeats) if parent else 0
            if parent_end is None:
                mark.orphans += 1
            elif stretch := rewinds.abandoned(file, parent_end, offset, repeats):
                mark.rewinds.append(stretch)

    def _note_place(self, record: Json, ts: float | None) -> None:
        facts = self._facts
        if ts is not None:
            if facts.updated_at is None:
                facts.started_at = facts.updated_at = ts
            elif ts > facts.updated_at:
                facts.updated_at = ts
        facts.cwd = facts.cwd or string(record.get("cwd"))
        facts.branch = records.branch_after(record, facts.branch)
        if "forkedFrom" in record:
            facts.forked_from = string(mapping(record["forkedFrom"]).get("sessionId"))

    def _user(self, record: Json, uuid: str, ts: float | None, inline: str) -> None:
        if results := [b for b in records.blocks(record) if b.get("type") == "tool_result"]:
            if record.get("toolUseResult") and (answers := records.answers(record)):
                call_id = string(results[0].get("tool_use_id")) or uuid
                self._found.rounds.append(
                    AnsweredRound(call_id, uuid, ts, [Answered(*a) for a in answers])
                )
                said = "\n".join(answer for _, _, answer in answers)
                self._found.passages.append(Passage(uuid, "prompt", ts, said, inline))
            else:
                for text in map(records.output_of, results):
                    self._found.passages.append(Passage(uuid, "output", ts, text, inline))
            return
        text, rank = records.text_of(record), _PROMPT
        if records.is_prompt(record):
            self._facts.prompts += not inline
        elif record.get("isMeta") or record.get("isCompactSummary") or records.is_relayed(record):
            return
        else:
            text, rank = records.typed_command(text) or "", _COMMAND
        if text:
            self._found.passages.append(Passage(uuid, "prompt", ts, text, inline))
            if not inline and rank < self._mark.title_rank:
                self._name(text, rank)

    def _reply(self, record: Json, uuid: str, ts: float | None, inline: str) -> None:
        passages = self._found.passages
        for block in records.blocks(record):
            kind = block.get("type")
            if kind == "text" and (text := string(block.get("text"))):
                if not records.is_filler(record):
                    passages.append(Passage(uuid, "reply", ts, text, inline))
            elif kind in records.CALL_BLOCKS:
                self._facts.tool_calls += not inline
                self._facts.inline_tool_calls += bool(inline)
                if text := "\n".join(_strings(block.get("input"))):
                    passages.append(Passage(uuid, "tool", ts, text, inline))
        # One reply takes a line for each of its blocks, and every line repeats its usage.
        message = mapping(record.get("message"))
        reply = message.get("id") or f"{self._transcript.sdk_uuid}/{uuid}", message.get("usage")
        if reply != self._last_reply and message.get("model") != records.SYNTHETIC_MODEL:
            self._last_reply = reply
            self._count(record, str(reply[0]), message, ts, inline)

    def _count(
        self, record: Json, reply_id: str, message: Json, ts: float | None, inline: str
    ) -> None:
        model, usage = string(message.get("model")), mapping(message.get("usage"))
        if usage:
            self._found.usage += requests_of(reply_id, usage, model, ts, inline=bool(inline))
        facts = self._facts
        if "costUSD" in record and reply_id != self._mark.costed:  # 1.0 priced each reply
            self._mark.costed = reply_id
            if (cost := _amount(record["costUSD"])) is not None:
                facts.cost_usd = (facts.cost_usd or 0) + cost
        if not inline:
            facts.model = model or facts.model
            if used := records.prompt_tokens(usage):
                facts.used_tokens, facts.peak_tokens = used, max(facts.peak_tokens, used)

    def _housekeeping(self, kind: str, record: Json) -> None:
        facts = self._facts
        if kind in _TITLE_RECORDS:
            key, rank = _TITLE_RECORDS[kind]
            if (title := string(record.get(key))) and rank <= self._mark.title_rank:
                self._name(title, rank)
        elif (cwd := records.moved_to(record)) and cwd != facts.cwd:
            if facts.cwd and facts.cwd not in facts.former_cwds:
                facts.former_cwds = [*facts.former_cwds[: _MAX_FORMER_CWDS - 1], facts.cwd]
            facts.cwd, facts.branch = cwd, None
        elif kind == "cost-state" and (cost := _amount(record.get("totalCostUSD"))) is not None:
            facts.cost_usd = cost
        elif kind == "system" and record.get("subtype") == "compact_boundary":
            sizes = mapping(record.get("compactMetadata"))
            facts.used_tokens = count(sizes.get("postTokens")) or None
            facts.peak_tokens = max(facts.peak_tokens, count(sizes.get("preTokens")))

    def _read_meta(self) -> None:
        path = f"{os.path.splitext(self._transcript.path)[0]}.meta.json"
        with contextlib.suppress(OSError, HubError):
            meta = decode(files.read_bytes(path, _MAX_META_BYTES)) or {}
            self._facts.call_id = string(meta.get("toolUseId"))
            if title := string(meta.get("description")):
                self._name(title, _META)

    def _name(self, title: str, rank: int) -> None:
        if line := one_line(title):
            self._facts.title, self._mark.title_rank = line, rank


def _amount(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 <= value < 1e12 else None


def _strings(value: object) -> Iterator[str]:
    """Yield every text in a JSON value, in order, however deep it lies."""
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            stack.extend(reversed(item.values()))
        elif isinstance(item, list):
            stack.extend(reversed(item))
