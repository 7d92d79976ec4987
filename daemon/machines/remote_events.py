"""Where the changes on other machines are announced."""

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.presence.agent import Agent


class RemoteEvents:
    """They have a bus of their own, so no local feature acts on them and no link relays them."""

    def __init__(self) -> None:
        self.bus = Bus()
        # Gets the Agent before and after a change. It is not called when a machine stops answering.
        self.on_change: Listeners[[Agent | None, Agent]] = Listeners()
        # Sessions left the view without having ended, which no `agent` event can say.
        self.on_vanished: Listeners[[]] = Listeners()
