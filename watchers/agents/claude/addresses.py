"""Where a live session can be reached, as its pid file says."""

import contextlib
import os
from collections.abc import Sequence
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
        # The session, the stamps of its pid files when they were read, and what they said.
        self._by_pid: dict[int, tuple[str | None, Sequence[object], SessionAddress]] = {}
        context.processes.on_exit(self._exited)

    def of(self, agent: Agent) -> SessionAddress | None:
        if agent.pid is None:
            return None
        session, read_at, address = self._by_pid.get(agent.pid, (None, (), None))
        if session == agent.sdk_uuid and address and address.inbox_socket:
            return address
        # The socket is missing in the first moments, and older versions have none.
        stamps = [_stamp(f"{home}/sessions/{agent.pid}.json") for home in self._homes]
        if (session, read_at) != (agent.sdk_uuid, stamps) and (address := self._read(agent)):
            self._by_pid[agent.pid] = (agent.sdk_uuid, stamps, address)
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


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
