"""What a session's events give the history index. It imports no pydantic."""

from pathlib import Path

import msgspec
from msgspec import Struct, field

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.digest import (
    AnsweredRound,
    Digest,
    Facts,
    Passage,
    Transcript,
    Usage,
)
from agent_hub.watchers.agents.copilot.answers import answers_in
from agent_hub.watchers.agents.copilot.events import SUBAGENTS, SessionEvent, read_workspace
from agent_hub.watchers.formats.fields import count, mapping, mappings, string
from agent_hub.watchers.formats.jsonl import Tail, decode

_MAX_TOOL_CHARS = 20_000
_MAX_FORMER_CWDS = 20


class _DigestState(Struct):
    tail: Tail = field(default_factory=Tail)
    facts: Facts = field(default_factory=Facts)


def digest(transcript: Transcript, saved: bytes | None, budget: int) -> Digest:
    state = msgspec.msgpack.decode(saved, type=_DigestState) if saved else _DigestState()
    found, began = Digest(b"", state.facts), state.tail.offset

    def reset() -> None:
        nonlocal began
        found.facts, found.reset, began = Facts(), True, 0

    for offset, line in state.tail.read(transcript.path, reset, budget=budget):
        if (record := decode(line)) is None:
            found.facts.broken_lines += 1
        elif (event := SessionEvent.of(record)).is_known:
            _take(event, event.id or f"{transcript.sdk_uuid}-{offset}", found)
        else:
            found.facts.unknown_records += 1
    facts = state.facts = found.facts
    facts.title = read_workspace(Path(transcript.path).parent).name or facts.title
    facts.skipped_lines = state.tail.skipped
    found.more, found.state = state.tail.offset >= began + budget, msgspec.msgpack.encode(state)
    return found


def _take(event: SessionEvent, uuid: str, found: Digest) -> None:
    facts, data, group = found.facts, event.data, SUBAGENTS if event.subagent else ""
    facts.started_at = facts.started_at or event.at
    if place := event.place():
        if facts.cwd and facts.cwd not in (place[0], *facts.former_cwds):
            facts.former_cwds = [*facts.former_cwds[1 - _MAX_FORMER_CWDS :], facts.cwd]
        facts.cwd, facts.branch = place
    match event.kind:
        case "user.message" if event.is_prompt:
            text = event.text("content") or ""
            found.passages.append(Passage(uuid, "prompt", event.at, text, group))
            if not group:
                facts.prompts += 1
                facts.title = facts.title or one_line(text, 120) or None
        case "assistant.message":
            _take_reply(event, uuid, found)
        case "session.usage_record":
            usage = mapping(data.get("usage"))
            spent = count(usage.get("inputTokens"))
            found.usage.append(
                Usage(
                    uuid,
                    spent,
                    count(usage.get("outputTokens")),
                    bool(group),
                    string(usage.get("model")) or facts.model,
                    event.at,
                    count(usage.get("cacheReadTokens")),
                    count(usage.get("cacheWriteTokens")),
                )
            )
            if not group and (used := tokens_in_use(event)):
                facts.used_tokens, facts.peak_tokens = used, max(facts.peak_tokens, spent)
        case "human_response.recorded":
            if answers := answers_in(mapping(data.get("response"))):
                call = event.text("toolCallId") or uuid
                found.rounds.append(AnsweredRound(call, result_id(call), event.at, answers))
        case "tool.execution_complete":
            finished = event.text("toolCallId")
            holder = result_id(finished) if finished else uuid
            found.passages.append(Passage(holder, "output", event.at, event.output, group))
        case "abort" | "session.error":
            pass
        case _:
            return
    facts.updated_at = event.at or facts.updated_at
    facts.inline_subagent = group or facts.inline_subagent


def _take_reply(event: SessionEvent, uuid: str, found: Digest) -> None:
    facts, group = found.facts, SUBAGENTS if event.subagent else ""
    found.passages.append(Passage(uuid, "reply", event.at, event.text("content") or "", group))
    calls = mappings(event.data.get("toolRequests"))
    for call in calls:
        arguments = call.get("arguments")
        texts = arguments.values() if isinstance(arguments, dict) else [arguments]
        text = "\n".join(filter(None, map(string, texts)))[:_MAX_TOOL_CHARS]
        found.passages.append(Passage(uuid, "tool", event.at, text, group))
    if group:
        facts.inline_tool_calls += len(calls)
    else:
        facts.tool_calls += len(calls)
        facts.model = event.text("model") or facts.model


def tokens_in_use(event: SessionEvent) -> int | None:
    """Read a usage record, unless it is of a side request such as that for a title."""
    usage = mapping(event.data.get("usage"))
    if usage.get("interactionType", "conversation-agent") != "conversation-agent":
        return None
    return count(usage.get("inputTokens")) + count(usage.get("outputTokens")) or None


def result_id(call_id: str) -> str:
    return f"result-{call_id}"
