"""What a rollout gives the history index. It needs no SDK, and imports no pydantic."""

from typing import Any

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
)
from agent_hub.watchers.agents.codex.calls import QUESTION_TOOL
from agent_hub.watchers.agents.codex.progress import RolloutPosition
from agent_hub.watchers.agents.codex.rollout import (
    answers_of,
    call_of,
    output_of,
    result_id,
    text_of,
)
from agent_hub.watchers.agents.codex.usage import RequestCounter, limits_after
from agent_hub.watchers.formats.fields import Json, count, string, words_in

# A call is written when it is made, and as an item when it is done. This many may lie between.
_RECENT_CALLS = 64
_OPEN_QUESTIONS = 4
MAX_TOOL_CHARS = 20_000
_COUNTED = ("tokens", "settings")


class _Tally(Struct):
    facts: Facts = field(default_factory=Facts)
    recent_calls: list[str] = field(default_factory=list)
    # Of those whose output is indexed: whether it came from the item, which a chat prefers.
    recent_outputs: dict[str, bool] = field(default_factory=dict)
    questions: dict[str, Any] = field(default_factory=dict)
    requests: RequestCounter = field(default_factory=RequestCounter)


class _RolloutBookmark(Struct):
    progress: RolloutPosition = field(default_factory=RolloutPosition)
    tally: _Tally = field(default_factory=_Tally)


def digest(transcript: Transcript, saved: bytes | None, budget: int) -> Digest:
    state = msgspec.msgpack.decode(saved, type=_RolloutBookmark) if saved else _RolloutBookmark()
    found, progress = Digest(b"", Facts()), state.progress
    thread = transcript.subagent or transcript.sdk_uuid

    def reset() -> None:
        state.tally, found.reset = _Tally(), True

    for item in progress.items(transcript.path, reset, budget):
        if item["copied"] and transcript.subagent and item["type"] not in _COUNTED:
            continue  # its parent's chat has these
        _take(item, state.tally, found)
        forked = progress.head is not None and progress.head.forked_from is not None
        if usage := state.tally.requests.take(item, thread, forked=forked):
            found.usage.append(usage)

    if transcript.subagent == transcript.sdk_uuid:
        # A subagent without a parent: its tokens count, but there is no chat for a hit to open.
        found.passages, found.rounds = [], []
    facts, head = state.tally.facts, progress.head
    if head:
        facts.cwd, facts.branch = head.cwd or facts.cwd, head.branch
        facts.started_at = head.written_at
        facts.updated_at = facts.updated_at or head.written_at
        facts.forked_from = None if transcript.subagent else head.forked_from
    facts.broken_lines, facts.skipped_lines = progress.broken_lines, progress.tail.skipped
    found.facts, found.more, found.state = facts, progress.more, msgspec.msgpack.encode(state)
    return found


def _take_output(item: Json, tally: _Tally, found: Digest) -> None:
    """A result is written as text for the model, and may be as an item too, in either order."""
    uuid, is_item = item["id"], item["type"] != "output"
    known = tally.recent_outputs.get(uuid)
    if (known is None or is_item > known) and (text := output_of(item)):
        found.passages.append(Passage(result_id(uuid), "output", item["ts"], text))
        tally.recent_outputs[uuid] = is_item
        if len(tally.recent_outputs) > _RECENT_CALLS:
            del tally.recent_outputs[next(iter(tally.recent_outputs))]


def _take(item: Json, tally: _Tally, found: Digest) -> None:
    facts, uuid, ts = tally.facts, item["id"], item["ts"]
    facts.updated_at = ts or facts.updated_at
    if item.get("limits") and not item["copied"]:
        facts.limits = limits_after(item, facts.limits)
    _take_output(item, tally, found)
    if call := call_of(item):
        if uuid not in tally.recent_calls:
            tally.recent_calls = [*tally.recent_calls[1 - _RECENT_CALLS :], uuid]
            facts.tool_calls += 1
            if text := words_in(call[1], MAX_TOOL_CHARS):
                found.passages.append(Passage(uuid, "tool", ts, text))
        if call[0] == QUESTION_TOOL and not item["copied"]:
            tally.questions = dict(list(tally.questions.items())[1 - _OPEN_QUESTIONS :])
            tally.questions[uuid] = msgspec.json.encode(call[1].get("questions"))
        return
    match item["type"]:
        case "userMessage":
            facts.prompts += 1
            if text := text_of(item):
                facts.title = facts.title or one_line(text, 120)
                found.passages.append(Passage(uuid, "prompt", ts, text))
        case "agentMessage" | "plan" if text := text_of(item):
            found.passages.append(Passage(uuid, "reply", ts, text))
        case "output" if uuid in tally.questions:
            questions = msgspec.json.decode(tally.questions.pop(uuid))
            if answers := [Answered(*answer) for answer in answers_of(questions, item["text"])]:
                found.rounds.append(AnsweredRound(uuid, result_id(uuid), ts, answers))
        case "tokens":
            facts.used_tokens = count(item["last"].get("total_tokens")) or None
        case "context":
            facts.model = string(item["model"]) or facts.model
            facts.cwd = facts.cwd or string(item["cwd"])
