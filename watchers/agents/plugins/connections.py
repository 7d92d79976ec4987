"""The socket on which an agent's plugins wait for commands, and list their open requests.

A plugin is known by the pid that the OS gives for its connection, never by what it says. All that
it can do here is to list requests of the sessions that its own process holds.
"""

import asyncio
import contextlib
import itertools
import json
import os
from dataclasses import dataclass, field

import psutil

from agent_hub.daemon.control.terminal import NotNow
from agent_hub.daemon.core.clock import deadline
from agent_hub.daemon.core.errors import Conflict, HubError, Unavailable
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.text import one_line, scrub
from agent_hub.watchers.adapters import AdapterContext
from agent_hub.watchers.formats.fields import Json, count, mappings, string
from agent_hub.watchers.formats.jsonl import decode
from agent_hub.watchers.hooks.linked_plugin import command_socket
from agent_hub.watchers.system.peers import peer_pid

_MAX_LINE_BYTES = 16 * 1024 * 1024
# A plugin tries to connect once a second.
_CONNECT_SECONDS, _POLL_SECONDS = 3.0, 0.05
_REPLY_SECONDS = 20.0


@dataclass(eq=False, slots=True)
class _Connection:
    writer: asyncio.StreamWriter
    requests: list[Json] = field(default_factory=list)
    # By command. None means that the connection was lost first.
    replies: dict[int, asyncio.Future[Json | None]] = field(default_factory=dict)


class PluginConnections:
    def __init__(self, context: AdapterContext) -> None:
        self._context, self._ids = context, itertools.count(1)
        self._by_pid: dict[int, _Connection] = {}
        self.on_requests: Listeners[[]] = Listeners()

    def requests(self) -> list[tuple[int, Json]]:
        """List each open request with the pid of its process."""
        return [(pid, each) for pid, known in self._by_pid.items() for each in known.requests]

    async def run(self) -> None:
        path = command_socket(self._context.home.root, self._context.agent)
        part = f"{self._context.agent} plugin"
        try:
            server = await asyncio.start_unix_server(self._accept, path, limit=_MAX_LINE_BYTES)
        except OSError as error:
            why = f"The hub can't send or answer, as it can't listen on {path}: {error}"
            self._context.health.problem(part, why)
            return
        self._context.health.problem(part, None)
        try:
            path.chmod(0o600)
            await asyncio.Event().wait()
        finally:
            server.close()
            path.unlink(missing_ok=True)
            for connection in self._by_pid.values():
                connection.writer.close()

    async def command(self, pid: int, command: Json) -> None:
        """Have a plugin carry out a command. Raises NotNow only if it certainly did nothing."""
        connection, number = await self._connection(pid), next(self._ids)
        awaited = connection.replies[number] = asyncio.get_running_loop().create_future()
        reply = None
        try:
            connection.writer.write(json.dumps(command | {"id": number}).encode() + b"\n")
            with contextlib.suppress(TimeoutError):
                async with deadline(self._context.clock, _REPLY_SECONDS):
                    reply = await awaited
        finally:
            del connection.replies[number]
        if reply is None:
            raise Unavailable("The hub's plugin in the agent did not reply. Look at its terminal.")
        if error := string(reply.get("error")):
            if reply.get("later"):
                raise NotNow(one_line(error, 500))
            raise Conflict(f"The hub's plugin in the agent failed: {one_line(error, 500)}")

    async def _connection(self, pid: int) -> _Connection:
        clock = self._context.clock
        give_up = clock.monotonic() + _CONNECT_SECONDS
        while not self._context.processes.is_suspended(pid):
            if connection := self._by_pid.get(pid):
                return connection
            if clock.monotonic() > give_up:
                raise NotNow("The hub's plugin in the agent is not connected to this hub.")
            await clock.sleep(_POLL_SECONDS)
        raise NotNow("It is suspended. Run `fg` in its terminal.")

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if pid := peer_pid(writer.get_extra_info("socket")):
            self._context.supervisor.spawn("a plugin", self._serve(pid, reader, writer))
        else:
            writer.close()

    async def _serve(
        self, pid: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        connection = _Connection(writer)
        try:
            with contextlib.suppress(OSError, ValueError, HubError, psutil.Error):
                start = await self._context.work.run(str(pid), "Reading a process", _start, pid)
                writer.write(json.dumps(start).encode() + b"\n")
                self._by_pid[pid] = connection
                while line := await reader.readline():
                    self._take(connection, decode(line) or {})
        finally:
            writer.close()
            for reply in connection.replies.values():
                if not reply.done():
                    reply.set_result(None)
            if self._by_pid.get(pid) is connection:
                del self._by_pid[pid]
                self.on_requests.notify()

    def _take(self, connection: _Connection, message: Json) -> None:
        if "requests" in message:
            connection.requests = mappings(message["requests"])
            self.on_requests.notify()
        elif (reply := connection.replies.get(count(message.get("id")))) and not reply.done():
            reply.set_result(message)


def _start(pid: int) -> Json:
    process = psutil.Process(pid)
    hosted = any(parent.pid == os.getpid() for parent in process.parents())
    return {"id": 0, "do": "start", "words": scrub(process.cmdline()), "hosted": hosted}
