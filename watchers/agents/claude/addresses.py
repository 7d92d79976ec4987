"""Where a live session can be reached, as its pid file says."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from agent_hub.watchers.formats.report_file import ReportFile
from agent_hub.watchers.sdk import AdapterContext, Agent, HubError, is_path


@dataclass(frozen=True, slots=True)
class SessionAddress:
    # The config folder that holds the session.
    home: Path
    inbox_socket: str | None
    # Its id as a background job.
    job: str | None


class SessionAddresses:
    """Reads a pid file once for each session, as every change of the session's Agent asks."""

    def __init__(self, context: AdapterContext) -> None:
        self._homes = context.homes
        self._by_pid: dict[int, tuple[str | None, SessionAddress]] = {}
        context.processes.on_exit(self._exited)

    def of(self, agent: Agent) -> SessionAddress | None:
        if agent.pid is None:
            return None
        session, address = self._by_pid.get(agent.pid, (None, None))
        if session != agent.sdk_uuid:
            address = self._read(agent)
            if address and address.inbox_socket:  # it is missing in the first moments
                self._by_pid[agent.pid] = (agent.sdk_uuid, address)
        return address

    def _read(self, agent: Agent) -> SessionAddress | None:
        for home in self._homes:
            with contextlib.suppress(OSError, HubError):
                file = ReportFile(home / "sessions" / f"{agent.pid}.json")
                if file.hint("sessionId") == agent.sdk_uuid:
                    socket = file.hint("messagingSocketPath")
                    job = file.name("jobId") if file.hint("kind") == "bg" else None
                    return SessionAddress(home, socket if is_path(socket) else None, job)
        return None

    def _exited(self, pid: int) -> None:
        self._by_pid.pop(pid, None)
