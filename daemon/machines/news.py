"""Where the changes on other machines are announced."""

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.presence.agent import Agent


class RemoteNews:
    """They have a bus of their own, so no local feature acts on them and no link relays them."""

    def __init__(self) -> None:
        self.bus = Bus()
        # A session's own change, with the Agent before it. A machine that goes silent is none.
        self.on_change: Listeners[[Agent | None, Agent]] = Listeners()
        # Sessions left the view without having ended, which no `agent` event can say.
        self.on_vanished: Listeners[[]] = Listeners()
