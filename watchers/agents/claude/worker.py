"""The child process that drives Claude Code, so that the daemon never imports the SDK.

It speaks JSON lines with `runtime.py`, each an object with a `type`:

    in    start {launch, program}, send {prompt}, cancel, decision {id, decision}
    out   ready {pid}, taken, text {text, opens}, recorded, ask {id, need}, withdraw {id},
          end {…}, crash {error}

The end of its input, which also comes when the daemon is killed, ends it and all that it started.
"""

import asyncio
import contextlib
import itertools
import json
import os
import signal
import sys
from collections import deque
from dataclasses import asdict
from typing import Any

import psutil
from claude_agent_sdk import (
    AssistantMessage,
    ClaudeSDKClient,
    PermissionResultAllow,
    PermissionResultDeny,
    ResultMessage,
    StreamEvent,
    TextBlock,
    ToolPermissionContext,
)

from agent_hub.daemon.control.runtime import MAX_PASSAGE, Confinement, Launch, RunState, TurnEnd
from agent_hub.daemon.core.text import one_line, scrub
from agent_hub.daemon.inbox.questions import Need
from agent_hub.watchers.agents.claude.dialogs import Json, describe, verdict
from agent_hub.watchers.agents.claude.program import version_problem
from agent_hub.watchers.agents.claude.runtime import EXIT_SECONDS, LINE_BYTES
from agent_hub.watchers.agents.claude.sdk_options import options_for

_PACE_SECONDS = 0.04
_ADVICE = {
    "authentication_failed": "Claude Code is not logged in, or its login was refused. "
    "Run `claude` in a terminal, use /login there, and send again",
    "rate_limit": "Claude Code hit a rate limit. Send again once it has reset",
    "billing_error": "Claude Code's account has a billing problem",
}


def emit(kind: str, **fields: Any) -> None:
    with contextlib.suppress(BrokenPipeError):  # the daemon is gone, and our input ends next
        line = json.dumps(scrub({"type": kind, **fields})).encode() + b"\n"
        while line:
            line = line[os.write(sys.stdout.fileno(), line) :]


class TextStream:
    """Streamed text, sent at most every `_PACE_SECONDS`: an event a token would flood the bus."""

    def __init__(self) -> None:
        self._text, self._opens = "", True
        self._pause: asyncio.TimerHandle | None = None

    def add(self, text: str) -> None:
        self._text += text
        if self._pause is None:
            self._flush()

    def end_passage(self) -> None:
        self._flush()
        self._opens = True

    def _flush(self) -> None:
        if self._pause:
            self._pause.cancel()
        self._pause = None
        if self._text:
            emit("text", text=self._text[:MAX_PASSAGE], opens=self._opens)
            self._text, self._opens = "", False
            self._pause = asyncio.get_running_loop().call_later(_PACE_SECONDS, self._flush)


class Worker:
    def __init__(self, launch: Launch, program: str | None) -> None:
        options = options_for(launch, program)
        self._complaints: deque[str] = deque(maxlen=3)
        options.stderr = lambda line: self._complaints.append(one_line(line, 300))
        if launch.confinement is None:
            options.can_use_tool = self._ask
        self._client = ClaudeSDKClient(options)
        self._prompts: asyncio.Queue[str | None] = asyncio.Queue(maxsize=2)
        self._decisions: dict[int, asyncio.Future[Json]] = {}
        self._numbers = itertools.count()
        self._interrupt: asyncio.Task[None] | None = None
        self._speech = TextStream()
        self.in_turn = False
        self.ready = False

    async def converse(self) -> None:
        try:
            async with self._client:
                info = await self._client.get_server_info() or {}
                self.ready = True
                emit("ready", pid=info.get("pid"))
                while (prompt := await self._prompts.get()) is not None:
                    end = await self._turn(prompt)
                    self.in_turn = False
                    emit("end", **asdict(end))
        except Exception as error:  # the SDK raises plain Exceptions too
            emit("crash", error=self._explain(error))

    def take(self, order: Json) -> None:
        match order["type"]:
            case "send":
                self.in_turn, self._interrupt = True, None
                self._prompts.put_nowait(order["prompt"])
            case "cancel" if self.in_turn and self._interrupt is None:
                self._interrupt = asyncio.create_task(self._interrupt_turn())
            case "decision":
                waiting = self._decisions.get(order["id"])
                if waiting and not waiting.done():
                    waiting.set_result(order["decision"])

    def finish(self) -> None:
        self._prompts.put_nowait(None)

    async def _interrupt_turn(self) -> None:
        with contextlib.suppress(Exception):  # if it does not stop, the daemon ends it
            await self._client.interrupt()

    async def _turn(self, prompt: str) -> TurnEnd:
        if self._interrupt:
            return TurnEnd(RunState.CANCELLED)
        await self._client.query(prompt)
        result = model = fault = streaming = None
        taken = False
        async for message in self._client.receive_response():
            if not taken:
                taken = True
                emit("taken")
            match message:
                case StreamEvent(parent_tool_use_id=None, event=event):
                    streaming = event.get("message", {}).get("id", streaming)
                    if text := event.get("delta", {}).get("text"):
                        self._speech.add(text)
                    elif event.get("type") in ("content_block_start", "content_block_stop"):
                        self._speech.end_passage()
                case AssistantMessage(parent_tool_use_id=None):
                    fault = message.error
                    model = model if fault else message.model
                    # A slash command's output, or a reply from a gateway that does not stream.
                    if not fault and message.message_id != streaming:
                        texts = (b.text for b in message.content if isinstance(b, TextBlock))
                        self._speech.add("\n\n".join(texts))
                        self._speech.end_passage()
                    if not fault and any(isinstance(b, TextBlock) for b in message.content):
                        self._speech.end_passage()
                        emit("recorded")
                case ResultMessage():
                    result = message
                    self._speech.end_passage()
        if result is None:
            raise ConnectionError("it exited in the middle of a turn")
        window = _window(result, model)
        if self._interrupt:
            return TurnEnd(RunState.CANCELLED, context_window=window)
        if result.is_error:
            return TurnEnd(RunState.FAILED, _failure(result, fault), context_window=window)
        return TurnEnd(RunState.FINISHED, context_window=window)

    async def _ask(
        self, tool_name: str, tool_input: Json, context: ToolPermissionContext
    ) -> PermissionResultAllow | PermissionResultDeny:
        need = describe(tool_name, tool_input, context.agent_id)
        if not _can_be_shown(need):
            return PermissionResultDeny(message="The call is too large to show to the user.")
        number = next(self._numbers)
        self._decisions[number] = asyncio.get_running_loop().create_future()
        emit("ask", id=number, need=need)
        try:
            answer = verdict(tool_input, await self._decisions[number])
        except asyncio.CancelledError:
            emit("withdraw", id=number)
            raise
        finally:
            del self._decisions[number]
        if answer["behavior"] == "allow":
            return PermissionResultAllow(updated_input=answer["updatedInput"])
        return PermissionResultDeny(message=answer["message"])

    def _explain(self, error: Exception) -> str:
        code = getattr(error, "exit_code", None)
        if code is None:
            cause = one_line(str(error), 300)
        else:
            cause = f"it was killed by signal {-code}" if code < 0 else f"it exited with {code}"
        what = "stopped unexpectedly" if self.ready else "did not start"
        return " ".join([f"Claude Code {what}: {cause}.", *self._complaints])


def _can_be_shown(need: Json) -> bool:
    try:
        Need(**need).model_dump_json()  # it fails on very deep nesting
    except ValueError:
        return False
    return len(json.dumps(need)) < LINE_BYTES - 1024


def _window(result: ResultMessage, model: str | None) -> int | None:
    """Pick the main model's window. A key may carry a suffix, such as `[1m]`."""
    usages = (result.model_usage or {}).items()
    own = (usage for name, usage in usages if name.partition("[")[0] == model)
    return next((usage.get("contextWindow") for usage in own), None)


def _failure(result: ResultMessage, fault: str | None) -> str:
    if result.subtype == "error_max_turns":
        return "It reached its limit of turns."
    said = one_line(" ".join(result.errors or ()) or result.result or result.subtype, 500)
    return f"{_ADVICE.get(fault or '', 'The turn stopped on an error')}. It said: {said}"


def _end_descendants() -> None:
    """End Claude Code, which then removes its pid file, and whatever it would leave running."""
    this = psutil.Process()
    children, descendants = this.children(), this.children(recursive=True)
    for process in children:
        with contextlib.suppress(psutil.Error):
            process.terminate()
    psutil.wait_procs(children, timeout=EXIT_SECONDS)
    for process in descendants:
        with contextlib.suppress(psutil.Error):
            process.kill()


async def main() -> None:
    loop, orders = asyncio.get_running_loop(), asyncio.StreamReader(LINE_BYTES)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(orders), sys.stdin)
    if not (first := await orders.readline()):
        return
    start = json.loads(first)
    if start["program"] and (problem := version_problem(start["program"])):
        emit("crash", error=problem)
        return
    limits = start["launch"].pop("confinement")
    launch = Launch(**start["launch"], env={}, confinement=limits and Confinement(**limits))
    worker = Worker(launch, start["program"])

    async def obey() -> None:
        async for line in orders:
            worker.take(json.loads(line))

    obeying, conversing = asyncio.create_task(obey()), asyncio.create_task(worker.converse())
    # A service manager signals every process of the unit.
    loop.add_signal_handler(signal.SIGTERM, obeying.cancel)
    await asyncio.wait([obeying, conversing], return_when=asyncio.FIRST_COMPLETED)
    if worker.ready and not worker.in_turn:
        worker.finish()
        await asyncio.wait([conversing], timeout=EXIT_SECONDS)
    # This blocks the loop on purpose: nothing may be started, or answered, from here on.
    _end_descendants()
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main())
