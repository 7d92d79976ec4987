"""How full a session's context is. A window that is not known gives no percentage."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ContextWindow:
    tokens: int
    # Where the size comes from, in words.
    source: str
    # It holds only once a smaller window was seen to be exceeded.
    fallback: bool = False


@dataclass(frozen=True)
class Gauge:
    used_tokens: int | None = None
    context_window: int | None = None
    context_source: str | None = None
    context_pct: float | None = None


def gauge(used: int | None, peak: int, windows: Iterable[ContextWindow]) -> Gauge:
    """Measure against the first window, most trusted first, that no prompt has exceeded."""
    peak, exceeded = max(peak, used or 0), False
    for window in windows:
        if window.fallback and not exceeded:
            continue
        if peak > window.tokens:
            exceeded = True
            continue
        percent = None if used is None else round(100 * used / window.tokens, 1)
        return Gauge(used, window.tokens, window.source, percent)
    return Gauge(used)
