"""The child process that drives Claude Code, so that the daemon never imports the SDK.

It exchanges the messages of `worker_messages.py` with `runtime.py`.
The end of its input, which also comes when the daemon is killed, ends it and all that it started.
"""

import asyncio
import contextlib
import itertools
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable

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

from agent_hub.watchers.agents.claude import worker_messages as messages
from agent_hub.watchers.agents.claude.dialogs import describe, verdict
from agent_hub.watchers.agents.claude.program import version_problem
from agent_hub.watchers.agents.claude.sdk_options import options_for
from agent_hub.watchers.agents.claude.suggestions import SCOPES, in_words
from agent_hub.watchers.sdk import (
    Decision,
    Json,
    Launch,
    Need,
    PacedText,
    Parent,
    RunState,
    TurnEnd,
    one_line,
    scrub,
    turn_messages,
)

Reporter = Callable[[messages.Report], None]

_ADVICE = {
    "authentication_failed": "Claude Code is not logged in, or its login was refused. "
    "Run `claude` in a terminal, use /login there, and send again",
    "rate_limit": "Claude Code hit a rate limit. Send again once it has reset",
    "billing_error": "Claude Code's account has a billing problem",
}


class TextStream(PacedText):
    def __init__(self, report: Reporter) -> None:
        super().__init__(lambda text, opens: report(turn_messages.TextStreamed(text, opens)))


class ClaudeWorker:
    def __init__(self, launch: Launch, program: str | None, report: Reporter) -> None:
        self._report, self._scopes = report, _scopes(trusted=launch.trusted)
        options = options_for(launch, program)
        self._stderr: deque[str] = deque(maxlen=3)
        options.stderr = lambda line: self._stderr.append(one_line(line, 300))
        if launch.confinement is None:
            options.can_use_tool = self._ask
        self._client = ClaudeSDKClient(options)
        self._prompts: asyncio.Queue[str | None] = asyncio.Queue(maxsize=2)
        self._decisions: dict[int, asyncio.Future[Decision]] = {}
        self._numbers = itertools.count()
        self._interrupt: asyncio.Task[None] | None = None
        self._stream = TextStream(report)
        self.in_turn = False
        self.ready = False

    async def run(self) -> None:
        try:
            async with self._client:
                info = await self._client.get_server_info() or {}
                self.ready = True
                self._report(messages.Ready(info.get("pid")))
                while (prompt := await self._prompts.get()) is not None:
                    end = await self._turn(prompt)
                    self.in_turn = False
                    self._report(end)
        except Exception as error:  # the SDK raises plain Exceptions too
            self._report(turn_messages.Crashed(scrub(self._explain(error))))

    def handle(self, command: messages.Command) -> None:
        match command:
            case turn_messages.Send(prompt):
                self.in_turn, self._interrupt = True, None
                self._prompts.put_nowait(prompt)
            case turn_messages.Cancel() if self.in_turn and self._interrupt is None:
                self._interrupt = asyncio.create_task(self._interrupt_turn())
            case turn_messages.Decided(number, decision):
                waiting = self._decisions.get(number)
                if waiting and not waiting.done():
                    waiting.set_result(decision)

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
                self._report(turn_messages.PromptTaken())
            match message:
                case StreamEvent(parent_tool_use_id=None, event=event):
                    streaming = event.get("message", {}).get("id", streaming)
                    if text := event.get("delta", {}).get("text"):
                        self._stream.add(text)
                    elif event.get("type") in ("content_block_start", "content_block_stop"):
                        self._stream.end_passage()
                case AssistantMessage(parent_tool_use_id=None):
                    fault = message.error
                    model = model if fault else message.model
                    # A slash command's output, or a reply from a gateway that does not stream.
                    if not fault and message.message_id != streaming:
                        texts = (b.text for b in message.content if isinstance(b, TextBlock))
                        self._stream.add("\n\n".join(texts))
                        self._stream.end_passage()
                    if not fault and any(isinstance(b, TextBlock) for b in message.content):
                        self._stream.end_passage()
                        self._report(turn_messages.PassageRecorded())
                case ResultMessage():
                    result = message
                    self._stream.end_passage()
        if result is None:
            raise ConnectionError("it exited in the middle of a turn")
        window = _window(result, model)
        if self._interrupt:
            return TurnEnd(RunState.CANCELLED, context_window=window)
        if result.is_error:
            return TurnEnd(RunState.FAILED, scrub(_failure(result, fault)), context_window=window)
        return TurnEnd(RunState.FINISHED, context_window=window)

    async def _ask(
        self, tool_name: str, tool_input: Json, context: ToolPermissionContext
    ) -> PermissionResultAllow | PermissionResultDeny:
        always = self._offer(context)
        need = _showable(describe(tool_name, tool_input, context.agent_id, always))
        if need is None:
            return PermissionResultDeny(message="The call is too large to show to the user.")
        number = next(self._numbers)
        self._decisions[number] = asyncio.get_running_loop().create_future()
        self._report(turn_messages.Asked(number, need))
        try:
            decision = await self._decisions[number]
        except asyncio.CancelledError:
            self._report(turn_messages.Withdrawn(number))
            raise
        finally:
            del self._decisions[number]
        answer = verdict(tool_input, decision.model_dump())
        if answer["behavior"] == "allow":
            return PermissionResultAllow(
                updated_input=answer["updatedInput"],
                updated_permissions=context.suggestions if decision.always else None,
            )
        return PermissionResultDeny(message=answer["message"])

    def _offer(self, context: ToolPermissionContext) -> str | None:
        if context.auto_mode_unchecked:  # Claude Code would drop the rule
            return None
        try:
            return in_words([update.to_dict() for update in context.suggestions], self._scopes)
        except ValueError:  # the SDK can't send this kind of change back
            return None

    def _explain(self, error: Exception) -> str:
        code = getattr(error, "exit_code", None)
        if code is None:
            cause = one_line(str(error), 300)
        else:
            cause = f"it was killed by signal {-code}" if code < 0 else f"it exited with {code}"
        what = "stopped unexpectedly" if self.ready else "did not start"
        return " ".join([f"Claude Code {what}: {cause}.", *self._stderr])


def _scopes(*, trusted: bool) -> dict[str, str]:
    """A chat's process ends with its turn, and reads a project's settings only if it is trusted."""
    scopes = SCOPES | {"session": "until this turn ends"}
    for place in () if trusted else ("localSettings", "projectSettings"):
        scopes[place] += ". Later turns of a hub chat follow it only once you trust the project"
    return scopes


def _showable(fields: Json) -> Need | None:
    """Give None for a request that is too large, or too deeply nested, to reach the user."""
    try:
        need = Need(**fields)
        need.model_dump_json()
        return need if len(pickle.dumps(need)) < messages.MAX_BYTES - 1024 else None
    except (ValueError, RecursionError):
        return None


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
    psutil.wait_procs(children, timeout=messages.TERMINATE_SECONDS)
    for process in descendants:
        with contextlib.suppress(psutil.Error):
            process.kill()


async def _serve(worker: ClaudeWorker, commands: Iterable[messages.Command]) -> None:
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()

    def read_commands() -> None:
        for command in commands:
            loop.call_soon_threadsafe(worker.handle, command)
        loop.call_soon_threadsafe(stop.set)

    threading.Thread(target=read_commands, daemon=True).start()
    # A service manager signals every process of the unit.
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    running = asyncio.create_task(worker.run())
    running.add_done_callback(lambda _: stop.set())
    await stop.wait()
    if worker.ready and not worker.in_turn:
        worker.finish()
        await asyncio.wait([running], timeout=messages.EXIT_SECONDS)
    # This blocks the loop on purpose: nothing may be started, or answered, from here on.
    _end_descendants()
    os._exit(0)


def main() -> None:
    parent: Parent[messages.Command, messages.Report] = Parent()
    commands = iter(parent)
    if not isinstance(start := next(commands, None), messages.Start):
        return
    if start.program and (problem := version_problem(start.program)):
        parent.send(turn_messages.Crashed(problem))
        return
    asyncio.run(_serve(ClaudeWorker(start.launch, start.program, parent.send), commands))
