"""Which agent processes are the hub's own, as opposed to a terminal's."""

from collections import deque

from agent_hub.daemon.control.driver import Driver
from agent_hub.daemon.presence.agent import Agent


class HostedProcesses:
    def __init__(self) -> None:
        # The runs under way, by hub id.
        self.drivers: dict[str, Driver] = {}
        # The hub id and pid of each recent run. Presence may learn of an exit later than we do.
        self.exited: deque[tuple[str, int | None]] = deque(maxlen=256)

    def drives(self, agent: Agent) -> bool:
        """Tell whether the process that speaks for a session is, or was, the hub's."""
        driver = self.drivers.get(agent.session_id)
        if driver and (driver.pid is None or agent.pid in driver.pids):
            return True
        return (agent.session_id, agent.pid) in self.exited
