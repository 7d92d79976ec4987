"""How far another machine's clock is from this one's."""

# A smaller difference could be just the network's delay.
_TOLERANCE_SECONDS = 2.0
_MAX_SECONDS = 1e10


class ClockOffset:
    """An event that was held up looks like a slow clock, so a change needs two readings."""

    def __init__(self) -> None:
        # This clock minus the other. None until the other hub has told its time.
        self.seconds: int | None = None
        # A reading that disagrees, and when it came on the monotonic clock.
        self._doubt: tuple[float, float] | None = None

    def note(self, theirs: float, ours: float, monotonic: float) -> None:
        reading = ours - theirs
        if not (theirs and abs(reading) < _MAX_SECONDS):
            return
        if self.seconds is None:
            self._adopt(reading)
        elif abs(reading - self.seconds) <= _TOLERANCE_SECONDS:
            self._doubt = None
        elif self._doubt is None or abs(reading - self._doubt[0]) > 1:
            self._doubt = reading, monotonic
        elif monotonic - self._doubt[1] >= _TOLERANCE_SECONDS:
            self._adopt(reading)

    def _adopt(self, reading: float) -> None:
        self.seconds = round(reading) if abs(reading) > _TOLERANCE_SECONDS else 0
        self._doubt = None
