"""The bus, on which features announce their changes as typed events."""

from collections.abc import Callable

from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.listeners import Listeners


class Bus:
    def __init__(self) -> None:
        self._subscribers: Listeners[[Event]] = Listeners()

    def publish(self, event: Event) -> None:
        """Hand an event to every subscriber, at once and in order. Publishing never waits."""
        self._subscribers.notify(event)

    def subscribe(self, callback: Callable[[Event], object]) -> Callable[[], None]:
        """Add a subscriber, and return what removes it.

        The publisher may change an event afterwards, so a subscriber copies what it keeps.
        """
        return self._subscribers(callback)
