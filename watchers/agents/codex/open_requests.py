"""The requests on one connection that wait for the user, from their arrival to their answer."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine, Iterator

from agent_hub.watchers.agents.codex.needs import translate
from agent_hub.watchers.agents.codex.rpc import Connection, text_input
from agent_hub.watchers.formats.fields import Json, mapping, string
from agent_hub.watchers.sdk import Decision, HubError, Need

# Takes a request and its need. None leaves the request unanswered.
AskUser = Callable[[Json, Need], Awaitable[Decision | None]]
Spawn = Callable[[str, Coroutine[object, object, None]], asyncio.Task[None]]


class OpenRequests:
    def __init__(self, connection: Connection, ask: AskUser, spawn: Spawn, *, alone: bool) -> None:
        """With `alone`, no other client can answer, so what the inbox can't show is refused."""
        self._connection, self._ask, self._spawn, self._alone = connection, ask, spawn, alone
        # Both by thread: each request's task by its id, and each unfinished patch by its item's id.
        self._tasks: dict[str, dict[object, asyncio.Task[None]]] = {}
        self._patches: dict[str, dict[object, Json]] = {}
        self._unpaused = asyncio.Event()
        self._unpaused.set()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Hold new requests back, while the items that they are about are being fetched."""
        self._unpaused.clear()
        try:
            yield
        finally:
            self._unpaused.set()

    def take(self, message: Json) -> None:
        """Take any request or notification of Codex's."""
        params = mapping(message.get("params"))
        thread, item = string(params.get("threadId")) or "", mapping(params.get("item"))
        if "id" in message:
            tasks = self._tasks.setdefault(thread, {})
            if message["id"] not in tasks:
                tasks[message["id"]] = self._spawn("a request of Codex", self._settle(message))
            return
        match message["method"]:
            case "item/started":
                self.note_item(thread, item)
            case "item/completed":
                self._patches.get(thread, {}).pop(item.get("id"), None)
            case "serverRequest/resolved":
                if task := self._tasks.get(thread, {}).pop(params.get("requestId"), None):
                    task.cancel()
            case "turn/completed":
                self.withdraw(thread)

    def note_item(self, thread: str, item: Json) -> None:
        """Keep a patch, as the request to approve it names only its id."""
        if item.get("type") == "fileChange" and item.get("status") == "inProgress":
            self._patches.setdefault(thread, {})[item.get("id")] = item

    def withdraw(self, thread: str) -> None:
        """Take a thread's requests out of the inbox, without an answer."""
        self._patches.pop(thread, None)
        for task in self._tasks.pop(thread, {}).values():
            task.cancel()

    def close(self) -> None:
        for thread in list(self._tasks):
            self.withdraw(thread)

    async def _settle(self, request: Json) -> None:
        await self._unpaused.wait()
        params = mapping(request.get("params"))
        item = self._patches.get(params.get("threadId", ""), {}).get(params.get("itemId"), {})
        translation = translate(request["method"], params, item)
        if translation is None:
            if self._alone:
                await self._connection.reject(request)
            return
        decision = await self._ask(request, translation.need)
        if decision is None:
            return
        if decision.message:
            # No answer has room for a note. As a prompt, the model reads it with the refusal.
            turn = {"threadId": params.get("threadId"), "expectedTurnId": params.get("turnId")}
            with contextlib.suppress(HubError):  # the turn has just ended
                await self._connection.call(
                    "turn/steer", turn | {"input": text_input(decision.message)}
                )
        await self._connection.answer(request, translation.result(decision))
