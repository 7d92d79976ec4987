"""The connection to Codex's shared daemon, which knows exactly what each of its threads does.

It speaks JSON-RPC over a WebSocket on a Unix socket, and pushes every change of status to every
client. Listening subscribes to no thread, so it keeps none loaded and is asked for no approval.
"""

import asyncio
import contextlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp

from agent_hub.watchers.agents.codex.rpc import Connection, Disconnected, Refused
from agent_hub.watchers.formats.fields import Json, mapping, mappings, string
from agent_hub.watchers.sdk import Doing, Listeners, WaitingFor, decode

SOCKET = "app-server-control/app-server-control.sock"
_CONNECT_SECONDS = 10
_MAX_MESSAGE_BYTES = 64 * 1024 * 1024
_STATES = {"idle": Doing.IDLE, "active": Doing.WORKING, "systemError": Doing.FAILED}
_FLAGS = {"waitingOnApproval": WaitingFor.PERMISSION, "waitingOnUserInput": WaitingFor.QUESTION}
# A terminal gives each thread that it opens some tools of its own, which it serves on a port.
_TERMINAL_TOOLS = {"serverName": "codex_tui", "detail": "toolsAndAuthOnly"}
_GONE = "The connection to Codex's shared daemon has closed."


@dataclass(frozen=True, slots=True)
class ThreadState:
    """What the daemon says that a thread does. A status that is new to us gives None."""

    doing: Doing | None = None
    waiting_for: WaitingFor | None = None


@dataclass(frozen=True, slots=True)
class ThreadDescription:
    cwd: str | None
    is_subagent: bool
    # The thread of the user's that it is, or that it works for.
    session: str | None = None
    # A helper that lives for a moment, as to make a title.
    ephemeral: bool = False


# The thread's id, its state, and what else the message told.
Report = Callable[[str, ThreadState, ThreadDescription | None], None]


@dataclass(slots=True)
class LoadedThread:
    state: ThreadState
    description: ThreadDescription | None = None
    # The port of the terminal that loaded it, if one did. It means nothing until `port_known`.
    port: int | None = None
    port_known: bool = False

    @property
    def is_helper(self) -> bool:
        return bool(
            self.description and (self.description.is_subagent or self.description.ephemeral)
        )


@dataclass(slots=True)
class SharedDaemon:
    """What the hub knows of the daemon of one `CODEX_HOME`. It is empty while none is connected."""

    home: Path
    connection: Connection | None = None
    threads: dict[str, LoadedThread] = field(default_factory=dict)
    # Every notification and request, and any change of the fields above.
    on_message: Listeners[[Json]] = field(default_factory=Listeners)
    on_change: Listeners[[]] = field(default_factory=Listeners)


async def listen(home: Path, report: Report, daemon: SharedDaemon | None = None) -> None:
    """Report each loaded thread, then each change, until the daemon goes. Raises OSError."""
    daemon = daemon or SharedDaemon(home)
    # The link leads to a short path, as a socket's must be.
    connector = aiohttp.UnixConnector(os.path.realpath(home / SOCKET))
    try:
        async with aiohttp.ClientSession(connector=connector) as http:
            async with asyncio.timeout(_CONNECT_SECONDS):
                link = await http.ws_connect("http://localhost/", max_msg_size=_MAX_MESSAGE_BYTES)
            async with link:
                await _Follower(link, report, daemon).run()
    except aiohttp.ClientConnectorError as error:
        raise error.os_error from None
    except aiohttp.ClientError as error:
        raise OSError(str(error)) from error
    finally:
        daemon.connection = None
        daemon.threads.clear()
        daemon.on_change.notify()


class _Follower:
    def __init__(
        self, link: aiohttp.ClientWebSocketResponse, report: Report, daemon: SharedDaemon
    ) -> None:
        self._link, self._report, self._daemon = link, report, daemon
        self._connection = Connection(link.send_json, self._take)
        self._tasks = asyncio.TaskGroup()

    async def run(self) -> None:
        try:
            async with self._tasks:
                self._tasks.create_task(self._read())
                await self._list_threads()
        except* Disconnected:
            pass
        except* Refused as errors:
            raise OSError(str(errors.exceptions[0])) from None

    async def _read(self) -> None:
        try:
            async for frame in self._link:
                if isinstance(frame.data, str) and (message := decode(frame.data.encode())):
                    self._connection.received(message)
        finally:
            self._connection.closed(_GONE)

    async def _list_threads(self) -> None:
        await self._connection.greet()
        self._daemon.connection, cursor = self._connection, None
        while True:
            page = await self._connection.call("thread/loaded/list", {"cursor": cursor})
            for thread_id in page["data"] if isinstance(page.get("data"), list) else ():
                self._note(thread_id)
            if not (cursor := page.get("nextCursor")):
                return

    def _take(self, message: Json) -> None:
        params = mapping(message.get("params"))
        unloaded = mapping(params.get("status")).get("type") == "notLoaded"
        if unloaded or message["method"] == "thread/closed":
            thread_id = string(params.get("threadId")) or ""
            self._daemon.threads.pop(thread_id, None)
            self._report(thread_id, ThreadState(), None)
            self._daemon.on_change.notify()
        else:
            report_change(message, self._changed)
        self._daemon.on_message.notify(message)

    def _note(self, thread_id: str) -> LoadedThread:
        if thread_id not in self._daemon.threads:
            thread = self._daemon.threads[thread_id] = LoadedThread(ThreadState())
            self._tasks.create_task(self._describe(thread_id, thread))
        return self._daemon.threads[thread_id]

    def _changed(
        self, thread_id: str, state: ThreadState, description: ThreadDescription | None
    ) -> None:
        thread = self._note(thread_id)
        thread.state, thread.description = state, description or thread.description
        self._report(thread_id, state, description)
        self._daemon.on_change.notify()

    async def _describe(self, thread_id: str, thread: LoadedThread) -> None:
        """Ask what a thread is and which terminal loaded it, once each time that it is loaded."""
        named = {"threadId": thread_id}
        with contextlib.suppress(Refused):  # it was unloaded meanwhile
            if thread.description is None:
                found = mapping((await self._connection.call("thread/read", named)).get("thread"))
                if self._daemon.threads.get(thread_id) is not thread:
                    return
                # A change that was pushed meanwhile may be newer than this answer.
                state = thread.state if thread.state.doing else _state(found.get("status"))
                self._changed(thread_id, state, _description(found))
            if not thread.is_helper:
                listed = await self._connection.call(
                    "mcpServerStatus/list", named | _TERMINAL_TOOLS
                )
                thread.port = _port(listed)
        thread.port_known = True
        self._daemon.on_change.notify()


def report_change(message: Json, report: Report) -> None:
    """Pass on what a notification of any app-server says of a thread's state."""
    params = mapping(message.get("params"))
    thread = mapping(params.get("thread"))
    match message["method"]:
        case "thread/started" if thread_id := string(thread.get("id")):
            report(thread_id, _state(thread.get("status")), _description(thread))
        case "thread/status/changed" if thread_id := string(params.get("threadId")):
            report(thread_id, _state(params.get("status")), None)


def _state(status: object) -> ThreadState:
    flags = mapping(status).get("activeFlags")
    for flag, waiting_for in _FLAGS.items():
        if isinstance(flags, list) and flag in flags:
            return ThreadState(Doing.WAITING, waiting_for)
    return ThreadState(_STATES.get(str(mapping(status).get("type"))))


def _description(thread: Json) -> ThreadDescription:
    spawned = thread.get("parentThreadId") or "subAgent" in mapping(thread.get("source"))
    session = string(thread.get("sessionId" if spawned else "id"))
    return ThreadDescription(
        string(thread.get("cwd")), bool(spawned), session, thread.get("ephemeral") is True
    )


def _port(servers: Json) -> int | None:
    for server in mappings(servers.get("data")):
        origin = re.fullmatch(r"http://127\.0\.0\.1:(\d+)", string(server.get("httpOrigin")) or "")
        if origin and server.get("name") == _TERMINAL_TOOLS["serverName"]:
            return int(origin[1])
    return None
