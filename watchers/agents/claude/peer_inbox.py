"""Claude Code's inbox socket. The model is told that a message comes from another session."""

import asyncio
import contextlib
import json

from agent_hub.watchers.formats.report_file import ReportFile
from agent_hub.watchers.sdk import AdapterContext, Agent, Conflict, HubError, deadline, is_path

_WRITE_SECONDS = 5.0


class ClaudePeerInbox:
    def __init__(self, context: AdapterContext) -> None:
        self._context = context
        # By the pid of each live session that has one.
        self._sockets: dict[int, str] = {}
        context.processes.on_exit(self._exited)

    def reaches(self, agent: Agent) -> bool:
        return self._socket(agent) is not None

    async def post(self, agent: Agent, text: str) -> None:
        line = json.dumps({"type": "user", "message": {"role": "user", "content": text}})
        try:
            async with deadline(self._context.clock, _WRITE_SECONDS):
                _, writer = await asyncio.open_unix_connection(self._socket(agent))
                with contextlib.closing(writer):
                    writer.write(f"{line}\n".encode())
                await writer.wait_closed()
        except OSError as error:
            why = error.strerror or "it did not answer"
            raise Conflict(f"Its inbox did not take the message: {why}.") from None

    def _socket(self, agent: Agent) -> str | None:
        if agent.pid is None:
            return None
        if agent.pid not in self._sockets:
            for home in self._context.homes:
                with contextlib.suppress(OSError, HubError):
                    file = ReportFile(home / "sessions" / f"{agent.pid}.json")
                    if is_path(path := file.hint("messagingSocketPath")):
                        self._sockets[agent.pid] = path
        return self._sockets.get(agent.pid)

    def _exited(self, pid: int) -> None:
        self._sockets.pop(pid, None)
