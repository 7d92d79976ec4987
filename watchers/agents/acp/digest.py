"""The facts and the searchable text of a chat that `chat_log.py` keeps."""

import os

import msgspec

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.digest import Digest, Facts, Passage, Transcript
from agent_hub.watchers.formats.fields import Json, mappings, string
from agent_hub.watchers.formats.jsonl import Tail, decode


def digest(transcript: Transcript, state: bytes | None, budget: int) -> Digest:
    tail, facts = (
        msgspec.json.decode(state, type=tuple[Tail, Facts]) if state else (Tail(), Facts())
    )
    found, began = Digest(b"", facts), tail.offset

    def start_over() -> None:
        nonlocal began
        found.reset, found.facts, began = True, Facts(), 0

    for _, line in tail.read(transcript.path, start_over, budget=budget):
        message = decode(line)
        if message and string(message.get("uuid")) and isinstance(message.get("ts"), float):
            _take(message, found)
        else:
            found.facts.broken_lines += 1
    found.more = began + budget <= tail.offset < os.path.getsize(transcript.path)
    found.state = msgspec.json.encode((tail, found.facts))
    return found


def _take(message: Json, found: Digest) -> None:
    facts, uuid, at = found.facts, message["uuid"], message["ts"]
    facts.cwd = string(message.get("cwd")) or facts.cwd
    facts.model = string(message.get("model")) or facts.model
    facts.started_at, facts.updated_at = facts.started_at or at, at
    for block in mappings(message.get("blocks")):
        text = string(block.get("text")) or string(block.get("summary")) or ""
        if block.get("type") == "tool_use":
            facts.tool_calls += 1
            found.passages.append(Passage(uuid, "tool", at, text))
        elif block.get("type") == "tool_result":
            found.passages.append(Passage(uuid, "output", at, text))
        elif block.get("type") == "text" and message.get("role") == "user":
            facts.prompts += 1
            facts.title = facts.title or one_line(text, 80)
            found.passages.append(Passage(uuid, "prompt", at, text))
        elif block.get("type") == "text":
            found.passages.append(Passage(uuid, "reply", at, text))
