"""The base of everything that the bus carries."""

from typing import ClassVar

from agent_hub.daemon.core.model import Model


class Event(Model):
    # The name by which clients know this kind of event. It is defined only here.
    event_name: ClassVar[str]
