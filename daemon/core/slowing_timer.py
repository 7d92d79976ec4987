"""A repeating timer that slows down while nothing happens."""

from collections.abc import Callable

from agent_hub.daemon.core.clock import Clock, Timer

# The first call after a quiet spell waits for the change or the request that ended the spell.
_YIELD_SECONDS = 0.5


class SlowingTimer:
    """Each pause is three times as long as the quiet before it, within the two limits."""

    def __init__(
        self, clock: Clock, callback: Callable[[], bool], shortest: float, longest: float
    ) -> None:
        """It runs from the first activity on. If `callback` gives False, it waits for the next."""
        self._clock, self._callback = clock, callback
        self._shortest, self._longest = shortest, longest
        self._timer: Timer | None = None
        self._active_at = self._called_at = 0.0
        self._slowed = self._closed = False

    def note_activity(self) -> None:
        now = self._active_at = self._clock.monotonic()
        if self._timer is None:
            self._call_in(self._shortest)
        elif self._slowed:
            self._timer.cancel()
            self._call_in(max(self._called_at + self._shortest - now, _YIELD_SECONDS))

    def close(self) -> None:
        self._closed = True
        if self._timer:
            self._timer.cancel()

    def _call_in(self, seconds: float) -> None:
        self._slowed = seconds > self._shortest
        self._timer = None if self._closed else self._clock.call_later(seconds, self._call)

    def _call(self) -> None:
        now = self._called_at = self._clock.monotonic()
        self._timer = None
        if self._callback() and self._timer is None:
            self._call_in(min(max(3 * (now - self._active_at), self._shortest), self._longest))
