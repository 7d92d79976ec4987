"""Puts the dialogs of terminals on the shared daemon in the inbox too.

The daemon sends a request to each subscriber of its thread, also to one that comes late, and the
first answer counts. The hub subscribes only while a session waits, as a subscriber keeps a thread
loaded. It sends nothing but the user's answer: even an error would close the terminal's dialog.
"""

import asyncio
import contextlib

from agent_hub.watchers.agents.codex.control import SharedDaemon
from agent_hub.watchers.agents.codex.open_requests import OpenRequests
from agent_hub.watchers.agents.codex.presence import presence_of
from agent_hub.watchers.agents.codex.rpc import Connection, Disconnected, Refused
from agent_hub.watchers.formats.fields import Json, count, mapping, mappings
from agent_hub.watchers.sdk import (
    AdapterContext,
    Agent,
    Decision,
    Doing,
    Lifecycle,
    Need,
    OpenDialog,
)

# The turn under way holds the patch that a request is about.
_WITH_LAST_TURN = {"excludeTurns": True, "initialTurnsPage": {"limit": 1, "itemsView": "full"}}


class CodexDialogs:
    def __init__(self, context: AdapterContext) -> None:
        self._context = context

    async def run(self, ask: OpenDialog) -> None:
        async with asyncio.TaskGroup() as tasks:
            for daemon in presence_of(self._context).daemons.values():
                tasks.create_task(_Subscriber(self._context, daemon, ask).run())


class _Subscriber:
    def __init__(self, context: AdapterContext, daemon: SharedDaemon, ask: OpenDialog) -> None:
        self._context, self._daemon, self._ask_user = context, daemon, ask
        self._wake = asyncio.Event()

    async def run(self) -> None:
        with contextlib.ExitStack() as stack:
            stack.callback(self._daemon.on_change(self._wake.set))
            stack.callback(self._context.sessions.on_change(lambda *_: self._wake.set()))
            while True:
                if connection := self._daemon.connection:
                    with contextlib.suppress(Disconnected):
                        await self._serve(connection)
                if self._daemon.connection in (None, connection):
                    await self._changed()

    async def _changed(self) -> None:
        await self._wake.wait()
        self._wake.clear()

    async def _serve(self, connection: Connection) -> None:
        requests = OpenRequests(connection, self._ask, self._context.supervisor.spawn, alone=False)
        subscribed: set[str] = set()
        stop_listening = self._daemon.on_message(requests.take)
        try:
            while self._daemon.connection is connection:
                waiting = {name for name in self._daemon.threads if self._waiting_session(name)}
                for name in subscribed - waiting:
                    with contextlib.suppress(Refused):
                        await connection.call("thread/unsubscribe", {"threadId": name})
                    requests.withdraw(name)
                for name in waiting - subscribed:
                    with requests.paused(), contextlib.suppress(Refused):
                        for item in await _subscribe(connection, name):
                            requests.note_item(name, item)
                subscribed = waiting
                await self._changed()
        finally:
            stop_listening()
            requests.close()

    def _waiting_session(self, name: str) -> Agent | None:
        """Give the session for which a thread waits. One whose terminal is gone needs nobody."""
        thread = self._daemon.threads.get(name)
        if not (thread and thread.description and thread.state.doing is Doing.WAITING):
            return None
        agent = self._context.sessions.peek(thread.description.session or name)
        return agent if agent and agent.lifecycle is Lifecycle.WAITING else None

    async def _ask(self, request: Json, need: Need) -> Decision | None:
        params = request["params"]
        thread = self._daemon.threads.get(name := params["threadId"])
        session = thread and thread.description and thread.description.session
        if not (agent := self._context.sessions.peek(session or name)):
            return None
        need.subagent = None if name == agent.sdk_uuid else name
        asked_at = count(params.get("startedAtMs")) / 1000 or self._context.clock.now()
        key = f"{params.get('turnId')} {request['id']}"
        return await self._ask_user(agent, need, key=key, asked_at=asked_at)


async def _subscribe(connection: Connection, thread: str) -> list[Json]:
    """Subscribe to a loaded thread, which changes nothing in it. Give its turn's items."""
    answer = await connection.call("thread/resume", {"threadId": thread} | _WITH_LAST_TURN)
    turns = mappings(mapping(answer.get("initialTurnsPage")).get("data"))
    return [item for turn in turns for item in mappings(turn.get("items"))]
