"""Which sessions the archive's limits drop."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from agent_hub.daemon.history.retention_store import SessionKey


@dataclass(frozen=True, slots=True)
class SessionSize:
    """All that the archive holds of a chat, with its subagents, side files and versions."""

    session: SessionKey
    size: int
    # When the agent last changed one of its files, in epoch seconds.
    changed_at: float


def over_limits(
    sessions: Iterable[SessionSize],
    is_kept: Callable[[SessionKey], bool],
    max_size: int | None,
    oldest: float | None,
) -> list[SessionSize]:
    """Choose whole sessions, the longest unchanged first, until both limits hold.

    A kept session counts towards the size, and is never chosen. One that could not fit even alone
    goes first, as dropping the others for it would gain nothing.
    """
    sessions = list(sessions)
    others = [each for each in sessions if not is_kept(each.session)]
    room = math.inf if max_size is None else max_size
    room -= sum(each.size for each in sessions) - sum(each.size for each in others)
    total, dropped = sum(each.size for each in others), []
    for each in sorted(others, key=lambda each: (each.size <= room, each.changed_at)):
        if total > room or (oldest is not None and each.changed_at < oldest):
            total -= each.size
            dropped.append(each)
    return dropped
