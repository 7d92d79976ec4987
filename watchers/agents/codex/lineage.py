"""What a rollout takes over from others, for a thread that the app-server does not know.

A fork, and a thread in which the user went back, start a file that holds none of the earlier lines.
Its first line names the file that it continues, and how much of that counts.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from agent_hub.watchers.agents.codex.rollout import (
    THREAD_ID,
    home_of,
    item_of,
    read_head,
    rollouts_named,
)
from agent_hub.watchers.formats.compressed import is_compressed, read_lines
from agent_hub.watchers.formats.fields import Json, count
from agent_hub.watchers.formats.jsonl import Tail, decode


def items_before(path: Path) -> list[Json] | None:
    """Give the items that count before this file's own, or None if no such file is found."""
    parts: dict[Path, list[Json]] = {}
    with contextlib.suppress(OSError):
        while (base := _base_of(path)) and base[0] not in parts:
            path = base[0]
            parts[path] = list(_items(*base))
    return [item for part in reversed(parts.values()) for item in part] if parts else None


def _base_of(path: Path) -> tuple[Path, int] | None:
    head, home = read_head(path), home_of(path)
    if not (head and home and head.base and THREAD_ID.fullmatch(head.base)):
        return None
    found = rollouts_named(home, f"rollout-*{head.base}.jsonl*")
    return (found[0], head.base_lines) if found else None


def _items(path: Path, lines: int) -> Iterator[Json]:
    read, turn = read_lines if is_compressed(path) else Tail.read, None
    for offset, line in read(Tail(), str(path), lambda: None, budget=None):
        record = decode(line) or {}
        if count(record.get("ordinal")) >= lines:
            return
        if item := item_of(record, offset):
            turn = item["turn"] if item["type"] == "turnStart" else turn
            yield item | {"turn": turn}
