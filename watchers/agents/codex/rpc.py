"""A client of Codex's app-server protocol, which is JSON-RPC, whatever carries its messages.

This module never answers a request of Codex's, so nothing is accepted by default.
"""

import asyncio
import itertools
from collections.abc import Awaitable, Callable

from agent_hub.watchers.agents.codex.protocol import GREETING
from agent_hub.watchers.formats.fields import Json, mapping, string
from agent_hub.watchers.sdk import Conflict, Unavailable, one_line

# Without this, Codex leaves out the choices of an approval, and sends no questions.
_CAPABILITIES = {"capabilities": {"experimentalApi": True}}
_UNKNOWN_METHOD = -32601


class Refused(Conflict):
    """Codex answered a call with an error."""


class Disconnected(Unavailable):
    """The app-server is gone. It may or may not have acted on a call that was under way."""


class Connection:
    def __init__(
        self, write: Callable[[Json], Awaitable[None]], on_message: Callable[[Json], None]
    ) -> None:
        """`on_message` gets Codex's notifications, and its requests, which have an `id`."""
        self._write, self._on_message = write, on_message
        self._numbers = itertools.count(1)
        self._calls: dict[int, asyncio.Future[Json | None]] = {}
        self._why_closed: str | None = None

    async def greet(self) -> None:
        await self.call("initialize", GREETING | _CAPABILITIES)
        await self._send({"method": "initialized"})

    async def call(self, method: str, params: Json) -> Json:
        """Raises Refused or Disconnected."""
        number = next(self._numbers)
        pending = self._calls[number] = asyncio.get_running_loop().create_future()
        try:
            await self._send({"id": number, "method": method, "params": params})
            answer = None if self._why_closed else await pending
        finally:
            del self._calls[number]
        if answer is None:
            raise Disconnected(self._why_closed or "")
        if "error" in answer:
            said = string(mapping(answer["error"]).get("message")) or "it gave no reason"
            raise Refused(f"Codex refused: {one_line(said, 500)}")
        return mapping(answer.get("result"))

    async def answer(self, request: Json, result: Json) -> None:
        await self._send({"id": request["id"], "result": result})

    async def reject(self, request: Json) -> None:
        """Answer with an error, which Codex takes as a refusal."""
        error = {"code": _UNKNOWN_METHOD, "message": "Agent Hub can't show this request."}
        await self._send({"id": request["id"], "error": error})

    def received(self, message: Json) -> None:
        number = message.get("id")
        if "method" in message:
            self._on_message(message)
        elif isinstance(number, int) and (call := self._calls.get(number)) and not call.done():
            call.set_result(message)

    def closed(self, why: str) -> None:
        self._why_closed = self._why_closed or why
        for call in self._calls.values():
            if not call.done():
                call.set_result(None)

    async def _send(self, message: Json) -> None:
        try:
            if not self._why_closed:
                await self._write(message)
        except ConnectionError:
            pass  # the reader meets the same end, and knows why


def text_input(text: str) -> list[Json]:
    """Give a prompt as the `input` of a turn. Codex reads no command out of it."""
    return [{"type": "text", "text": text}]
