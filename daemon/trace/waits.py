"""Telling the time that a call waited for the user from the time that it ran.

Few transcripts say when a call was allowed. Where one does not, the hooks' events may, and else
the times at which the hub itself saw the session wait.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from agent_hub.daemon.presence.agent import Lifecycle
from agent_hub.daemon.presence.timeline import Mark
from agent_hub.daemon.trace.calls import Span, ToolUse

# A permission prompt opens this soon after its call.
_PROMPT_SECONDS = 2.0


def seen_waiting(marks: Sequence[Mark]) -> list[Span]:
    """List the waits that the hub saw from their start to their end."""
    return [
        (start, end)
        for (start, lifecycle), (end, following) in pairwise(marks)
        if lifecycle is Lifecycle.WAITING and following is not Lifecycle.UNKNOWN
    ]


def seen_approval(use: ToolUse, waits: Sequence[Span], now: float) -> float | None:
    """Give the end of the wait that was this call's, if there was one."""
    return max(_overlaps(use, waits, now), default=(0, None))[1]


def _overlaps(use: ToolUse, waits: Sequence[Span], now: float) -> Iterator[tuple[float, float]]:
    if use.ts is None or use.asked is False:
        return
    finished = use.finished_at or now
    # Unless the record says that this call asked, a prompt that opened later is another call's.
    latest = finished if use.asked else min(finished, use.ts + _PROMPT_SECONDS)
    for start, end in waits:
        if start < latest and end > use.ts:
            yield min(end, finished) - max(start, use.ts), end
