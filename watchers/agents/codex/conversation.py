"""A thread in an app-server of the hub's own: its turns, their streamed text and their requests."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agent_hub.watchers.agents.codex import control
from agent_hub.watchers.agents.codex.app_server import AppServer
from agent_hub.watchers.agents.codex.locks import find_holders, lock_of
from agent_hub.watchers.agents.codex.open_requests import OpenRequests
from agent_hub.watchers.agents.codex.rollout import error_text
from agent_hub.watchers.agents.codex.rpc import Refused, text_input
from agent_hub.watchers.formats.fields import Json, mapping, string
from agent_hub.watchers.sdk import (
    AdapterContext,
    Conflict,
    Decision,
    HubError,
    Need,
    RunState,
    TurnEnd,
    TurnListener,
    wait_for_event,
)

# Codex's shared daemon keeps a thread for a minute after its terminal has closed.
_HELD_SECONDS = 75
_HELD = "already has an active writer"
_STILL_HELD = "Another Codex process holds this thread. Close it there, or fork the chat."


@dataclass(slots=True)
class _Turn:
    listener: TurnListener
    end: asyncio.Future[TurnEnd] = field(default_factory=asyncio.Future)
    # Codex takes an interrupt or a further prompt only once this is set.
    began: asyncio.Event = field(default_factory=asyncio.Event)
    id: str | None = None
    # The item whose text was streamed last.
    passage: str | None = None


class CodexConversation:
    def __init__(self, context: AdapterContext, home: Path, report: control.Report) -> None:
        """`report` tells presence what the thread does, which its rollout does not show."""
        self._context, self._home, self._report = context, home, report
        self._server: AppServer | None = None
        self._requests: OpenRequests | None = None
        self._turn: _Turn | None = None
        self._cancelled = asyncio.Event()
        # The arguments of a `thread/resume` that has to wait for another process to let go.
        self._postponed: Json | None = None
        self.pid: int | None = None
        self.sdk_uuid = ""

    async def start(self, program: str, env: dict[str, str]) -> None:
        self._server = await AppServer.start(program, env, on_message=self._take)
        spawn = self._context.supervisor.spawn
        self._requests = OpenRequests(self._server.connection, self._ask, spawn, alone=True)

    async def open(self, method: str, thread: Json, instructions: Sequence[str]) -> None:
        """Start, resume or fork the thread. The instructions join the user's own."""
        config = mapping((await self._call("config/read", {})).get("config"))
        parts = [string(config.get("developer_instructions")), *instructions]
        thread = thread | {"developerInstructions": "\n\n".join(filter(None, parts))}
        if not await self._load(method, thread):
            self.sdk_uuid, self._postponed = thread["threadId"], thread

    async def send(self, prompt: str, listener: TurnListener) -> TurnEnd:
        assert self._server and self._requests
        turn = self._turn = _Turn(listener)
        try:
            await self._wait_for_thread()
            if self._cancelled.is_set():
                return TurnEnd(RunState.CANCELLED)
            await self._call("turn/start", {"threadId": self.sdk_uuid, "input": text_input(prompt)})
            ends: list[asyncio.Future[TurnEnd] | asyncio.Future[str]]
            ends = [turn.end, self._server.ended]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        except HubError as error:
            return TurnEnd(RunState.FAILED, str(error))
        finally:
            self._turn = None
            turn.began.set()
            self._requests.close()
        if turn.end.done():
            return turn.end.result()
        return TurnEnd(RunState.FAILED, self._server.ended.result())

    async def steer(self, prompt: str) -> None:
        if turn := self._turn:
            await turn.began.wait()
        if turn is None or turn is not self._turn:
            raise Conflict("The turn has just ended, so there is nothing to steer. Send again.")
        params = {"threadId": self.sdk_uuid, "expectedTurnId": turn.id}
        await self._call("turn/steer", params | {"input": text_input(prompt)})

    def cancel(self) -> None:
        self._cancelled.set()
        if self._requests:
            self._requests.close()
        if self._turn:
            self._context.supervisor.spawn("interrupting Codex", self._interrupt(self._turn))

    async def close(self) -> None:
        if self._requests:
            self._requests.close()
        if self._server:
            await self._server.close()

    async def _call(self, method: str, params: Json) -> Json:
        assert self._server
        return await self._server.connection.call(method, params)

    async def _load(self, method: str, thread: Json) -> bool:
        """Give False if another process holds the thread."""
        try:
            opened = await self._call(method, thread)
        except Refused as error:
            if method == "thread/resume" and _HELD in str(error):
                return False
            raise
        self.sdk_uuid = string(mapping(opened.get("thread")).get("id")) or ""
        # Presence knows a thread by its lock's holder, which is a child of npm's `codex` script.
        lock = lock_of(self._home, self.sdk_uuid)
        what = "Finding Codex's process"
        holders = await self._context.work.run(str(self._home), what, find_holders, [lock])
        self.pid = holders[lock].process.pid if holders else None
        return True

    async def _wait_for_thread(self) -> None:
        thread, self._postponed = self._postponed, None
        if thread is None:
            return
        for _ in range(_HELD_SECONDS):
            if await wait_for_event(self._context.clock, self._cancelled, 1):
                return
            if await self._load("thread/resume", thread):
                return
        raise Conflict(_STILL_HELD)

    async def _interrupt(self, turn: _Turn) -> None:
        await turn.began.wait()
        if turn is self._turn:
            with contextlib.suppress(HubError):  # it has ended by itself
                await self._call("turn/interrupt", {"threadId": self.sdk_uuid, "turnId": turn.id})

    async def _ask(self, request: Json, need: Need) -> Decision | None:
        if self._turn is None or self._cancelled.is_set():
            return None
        thread = string(request["params"].get("threadId"))
        need.subagent = None if thread == self.sdk_uuid else thread
        return await self._turn.listener.ask(need)

    def _take(self, message: Json) -> None:
        control.report_change(message, self._report)
        if self._requests:
            self._requests.take(message)
        params = mapping(message.get("params"))
        if self._turn and params.get("threadId") == self.sdk_uuid:
            _follow(self._turn, message["method"], params)


def _follow(turn: _Turn, method: str, params: Json) -> None:
    item, listener = mapping(params.get("item")), turn.listener
    match method, item.get("type"):
        case "turn/started", _:
            turn.id = string(mapping(params.get("turn")).get("id"))
            turn.began.set()
        case "item/completed", "userMessage":
            listener.prompt_taken()
        case "item/agentMessage/delta", _:
            opens, turn.passage = turn.passage != params.get("itemId"), params.get("itemId")
            listener.text_streamed(string(params.get("delta")) or "", opens=opens)
        case "item/completed", "agentMessage":
            if turn.passage != item.get("id"):  # the model's provider does not stream
                listener.text_streamed(string(item.get("text")) or "", opens=True)
            listener.passage_recorded()
        case "turn/completed", _ if not turn.end.done():
            turn.end.set_result(_end_of(mapping(params.get("turn"))))


def _end_of(turn: Json) -> TurnEnd:
    match turn.get("status"):
        case "completed":
            return TurnEnd(RunState.FINISHED)
        case "interrupted":
            return TurnEnd(RunState.CANCELLED)
    return TurnEnd(RunState.FAILED, error_text(turn.get("error")) or "Codex gave no reason.")
