"""What entries give the history index. It imports no pydantic."""

from collections.abc import Iterator

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.digest import AnsweredRound, Digest, Passage, Usage
from agent_hub.watchers.formats.parts.entries import PartsEntry

MAX_TOOL_CHARS = 20_000


def add_entry(found: Digest, entry: PartsEntry) -> None:
    facts = found.facts
    if entry.ts:
        facts.started_at = facts.started_at or entry.ts
        facts.updated_at = max(facts.updated_at or 0.0, entry.ts)
    if entry.kind == "prompt":
        facts.prompts += 1
        facts.title = facts.title or one_line(entry.text, 120) or None
    if entry.text and (entry.kind == "prompt" or entry.kind == "reply"):
        found.passages.append(Passage(entry.id, entry.kind, entry.ts, entry.text))
    facts.model = entry.model or facts.model
    if entry.tokens:
        found.usage.append(
            Usage(entry.id, *entry.tokens, False, facts.model, entry.ts, entry.cached_tokens)
        )
        facts.used_tokens = entry.tokens[0] or None
    for call in entry.calls:
        facts.tool_calls += 1
        if text := "\n".join(_strings(call.arguments))[:MAX_TOOL_CHARS]:
            found.passages.append(Passage(entry.id, "tool", entry.ts, text))
    found.passages += [Passage(entry.id, "output", entry.ts, each.text) for each in entry.results]
    found.rounds += [
        AnsweredRound(result.call_id, entry.id, entry.ts, result.answers)
        for result in entry.results
        if result.answers
    ]


def _strings(value: object, depth: int = 6) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner, depth - 1)
