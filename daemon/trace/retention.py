"""Which traces in the hub's home are old enough to delete."""

from collections.abc import Iterable
from typing import NamedTuple

_DAY = 86_400
# Three times as long as Claude Code keeps a transcript by default.
KEEP_SECONDS = 90 * _DAY
# A trace this new may be of a session that the daemon has yet to see.
FRESH_SECONDS = _DAY
MAX_BYTES = 256 * 1024 * 1024


class StoredTrace(NamedTuple):
    """All the files under one id."""

    name: str
    written_at: float
    size: int


def expired(unneeded: Iterable[StoredTrace], now: float) -> list[str]:
    """Name the traces to delete, among those that no task or live session needs."""
    names, total = [], 0
    for trace in sorted(unneeded, key=lambda trace: trace.written_at, reverse=True):
        if (age := now - trace.written_at) > FRESH_SECONDS:
            total += trace.size
            if age > KEEP_SECONDS or total > MAX_BYTES:
                names.append(trace.name)
    return names
