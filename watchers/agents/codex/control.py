"""Listening to Codex's shared daemon, which knows exactly what each of its threads does.

It speaks JSON-RPC over a WebSocket on a Unix socket, and pushes every change of status to every
client. This client subscribes to no thread, so it keeps none loaded and is asked for no approval.
"""

import asyncio
import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from agent_hub.watchers.agents.codex.protocol import GREETING
from agent_hub.watchers.formats.fields import Json, mapping, string
from agent_hub.watchers.sdk import Doing, WaitingFor, decode

SOCKET = "app-server-control/app-server-control.sock"
_CONNECT_SECONDS = 10
_MAX_MESSAGE_BYTES = 16 * 1024 * 1024
_STATES = {"idle": Doing.IDLE, "active": Doing.WORKING, "systemError": Doing.FAILED}
_FLAGS = {"waitingOnApproval": WaitingFor.PERMISSION, "waitingOnUserInput": WaitingFor.QUESTION}


@dataclass(frozen=True, slots=True)
class State:
    """What the daemon says that a thread does. A status that is new to us gives None."""

    doing: Doing | None = None
    waiting_for: WaitingFor | None = None


@dataclass(frozen=True, slots=True)
class Description:
    cwd: str | None
    is_subagent: bool


# The thread's id, its state, and what else the message told.
Report = Callable[[str, State, Description | None], None]


async def listen(home: Path, report: Report) -> None:
    """Report each loaded thread, then each change, until the daemon goes. Raises OSError."""
    # The link leads to a short path, as a socket's must be.
    connector = aiohttp.UnixConnector(os.path.realpath(home / SOCKET))
    try:
        async with aiohttp.ClientSession(connector=connector) as http:
            async with asyncio.timeout(_CONNECT_SECONDS):
                link = await http.ws_connect("http://localhost/", max_msg_size=_MAX_MESSAGE_BYTES)
            async with link:
                await _converse(link, report)
    except aiohttp.ClientConnectorError as error:
        raise error.os_error from None
    except aiohttp.ClientError as error:
        raise OSError(str(error)) from error


async def _converse(link: aiohttp.ClientWebSocketResponse, report: Report) -> None:
    numbers, asked = itertools.count(1), dict[int, str]()

    async def ask(method: str, params: Json) -> None:
        asked[number := next(numbers)] = method
        await link.send_json({"id": number, "method": method, "params": params})

    await ask("initialize", GREETING)
    async for frame in link:
        message = decode(frame.data.encode()) if isinstance(frame.data, str) else None
        if message is None:
            continue
        number = message.get("id")
        answered = asked.pop(number, None) if isinstance(number, int) else None
        body = mapping(message.get("params") or message.get("result"))
        match message.get("method") or answered:
            case "initialize" | "thread/loaded/list" if "error" in message:
                raise OSError(f"it refused {answered}: {mapping(message['error']).get('message')}")
            case "initialize":
                await link.send_json({"method": "initialized"})
                await ask("thread/loaded/list", {})
            case "thread/loaded/list":
                for thread_id in body["data"] if isinstance(body.get("data"), list) else ():
                    await ask("thread/read", {"threadId": thread_id})
                if cursor := body.get("nextCursor"):
                    await ask("thread/loaded/list", {"cursor": cursor})
            case "thread/read" | "thread/started":
                thread = mapping(body.get("thread"))
                if thread_id := string(thread.get("id")):
                    report(thread_id, _state(thread.get("status")), _description(thread))
            case "thread/status/changed" if thread_id := string(body.get("threadId")):
                report(thread_id, _state(body.get("status")), None)


def _state(status: object) -> State:
    flags = mapping(status).get("activeFlags")
    for flag, waiting_for in _FLAGS.items():
        if isinstance(flags, list) and flag in flags:
            return State(Doing.WAITING, waiting_for)
    return State(_STATES.get(str(mapping(status).get("type"))))


def _description(thread: Json) -> Description:
    spawned = thread.get("parentThreadId") or "subAgent" in mapping(thread.get("source"))
    return Description(string(thread.get("cwd")), bool(spawned))
