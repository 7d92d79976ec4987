"""The lifecycles that a session went through lately."""

from array import array
from collections.abc import Iterable

from agent_hub.daemon.presence.agent import Lifecycle

MAX_MARKS = 400
# The time at which a lifecycle began, and that lifecycle.
Mark = tuple[float, Lifecycle]


class LifecycleLog:
    __slots__ = ("_lifecycles", "_times")

    def __init__(self, marks: Iterable[Mark] = ()) -> None:
        self._lifecycles: list[Lifecycle] = []
        self._times = array("d")  # a tuple for each mark would take five times the memory
        for since, lifecycle in marks:
            self.note(since, lifecycle)

    def note(self, since: float, lifecycle: Lifecycle) -> None:
        if not self._lifecycles or self._lifecycles[-1] is not lifecycle:
            self._lifecycles.append(lifecycle)
            self._times.append(max([since, *self._times[-1:]]))
            del self._lifecycles[:-MAX_MARKS], self._times[:-MAX_MARKS]

    def marks(self) -> list[Mark]:
        return list(zip(self._times, self._lifecycles, strict=True))
