"""The child process that drives an ACP agent, so that the daemon never imports the library.

It exchanges the messages of `worker_messages.py` with `runtime.py`.
The end of its input, which also comes when the daemon is killed, ends it and all that it started.
"""

import asyncio
import contextlib
import json
import os
import signal
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from pydantic import ValidationError

from agent_hub.daemon.presence.identity import is_name
from agent_hub.watchers.agents.acp import worker_messages as messages
from agent_hub.watchers.agents.acp.agent_process import AgentProcess
from agent_hub.watchers.agents.acp.chat_log import ChatLog
from agent_hub.watchers.agents.acp.client import AcpClient
from agent_hub.watchers.agents.acp.command import MCP_SERVER
from agent_hub.watchers.sdk import (
    HubError,
    Parent,
    RunState,
    TurnEnd,
    Unavailable,
    __version__,
    one_line,
    scrub,
    turn_messages,
)

Reporter = Callable[[messages.Report], None]

_AUTH_REQUIRED = acp.RequestError.auth_required().code
# An agent may answer a load before it has replayed the chat. This long a silence ends the replay.
_REPLAY_SECONDS = 0.3
_DISCONNECT_SECONDS = 0.2
_STOPS = {
    "max_tokens": "reached its limit of tokens",
    "max_turn_requests": "reached its limit of requests for one turn",
    "refusal": "refused to go on",
}


class AcpWorker:
    def __init__(
        self, start: messages.OpenSession, process: AgentProcess, report: Reporter
    ) -> None:
        self._start, self._process, self._report = start, process, report
        self._client = AcpClient(report)
        # The library answers "method not found" for the optional methods that `AcpClient` lacks.
        client = cast(acp.Client, self._client)
        self._agent = acp.connect_to_agent(client, process.input, process.output)
        self._prompts: asyncio.Queue[str] = asyncio.Queue(maxsize=1)
        self._role = start.role
        self._cancelling: asyncio.Task[None] | None = None
        self.busy = True

    async def run(self) -> None:
        """Serve prompts, and return only after reporting why that is no longer possible."""
        serving = asyncio.create_task(self._serve())
        exiting = asyncio.create_task(self._process.wait_for_exit())
        try:
            await asyncio.wait([serving, exiting], return_when=asyncio.FIRST_COMPLETED)
            error = await self._explain(serving.exception() if serving.done() else None)
        except asyncio.CancelledError:
            self._client.end_turn(TurnEnd(RunState.CANCELLED))
            raise
        finally:
            serving.cancel()
            exiting.cancel()
        with contextlib.suppress(OSError):  # the log itself may be what failed
            self._client.end_turn(TurnEnd(RunState.FAILED, error))
        self._report(turn_messages.Crashed(error))

    def handle(self, command: messages.Command) -> None:
        match command:
            case turn_messages.Send(prompt):
                self.busy, self._cancelling = True, None
                self._prompts.put_nowait(prompt)
            case turn_messages.Cancel() if self.busy and self._cancelling is None:
                self._cancelling = asyncio.create_task(self._cancel())
            case turn_messages.Decided(number, decision):
                self._client.answer(number, decision)
                self._process.note_family()

    async def disconnect(self) -> None:
        """From here on, nothing is sent to the agent, not even an answer that is on its way."""
        with contextlib.suppress(TimeoutError, ConnectionError):
            async with asyncio.timeout(_DISCONNECT_SECONDS):
                await self._agent.close()

    async def _serve(self) -> None:
        session = await self._open()
        pid, self.busy = self._process.pid, False
        others = frozenset(each.pid for each in self._process.note_family()) - {pid}
        self._report(messages.SessionOpened(session, pid, others))
        while True:
            end = await self._turn(session, await self._prompts.get())
            while self._client.notes and end.state is RunState.FINISHED:
                notes, self._client.notes = self._client.notes, []
                end = await self._turn(session, "\n\n".join(notes))
            self.busy = False
            self._report(end)

    async def _open(self) -> str:
        start = self._start
        hub = schema.Implementation(name="agent-hub", version=__version__)
        hello = await self._agent.initialize(acp.PROTOCOL_VERSION, client_info=hub)
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            raise Unavailable(
                f"{start.label} speaks version {hello.protocol_version} of the Agent Client "
                f"Protocol, and the hub speaks version {acp.PROTOCOL_VERSION}."
            )
        if session := start.session:
            options = await self._load(session, hello.agent_capabilities)
        else:
            made = await self._agent.new_session(cwd=start.cwd, mcp_servers=self._servers())
            session, options = made.session_id, made.config_options or []
        if not is_name(session):
            raise Unavailable(f"{start.label} gave the session an id that the hub can't use.")
        model = await self._choose_model(session, options)
        if start.log_folder:
            path = Path(start.log_folder, f"{session}.jsonl")
            self._client.log = ChatLog(path, start.cwd, model, self._report)
        self._client.session = session
        return session

    async def _load(self, session: str, able: schema.AgentCapabilities | None) -> list[Any]:
        if not (able and able.load_session):
            raise Unavailable(f"{self._start.label} can't resume a session. Start a new chat.")
        loaded = await self._agent.load_session(
            cwd=self._start.cwd, session_id=session, mcp_servers=self._servers()
        )
        seen = None
        while seen != self._client.updates_seen:
            seen = self._client.updates_seen
            await asyncio.sleep(_REPLAY_SECONDS)
        return loaded.config_options or []

    def _servers(self) -> list[Any]:
        if not self._start.mcp_command:
            return []
        command, *arguments = self._start.mcp_command
        env = [schema.EnvVariable(name=k, value=v) for k, v in self._start.mcp_env.items()]
        return [schema.McpServerStdio(name=MCP_SERVER, command=command, args=arguments, env=env)]

    async def _choose_model(self, session: str, options: list[Any]) -> str | None:
        option = next((each for each in options if each.category == "model"), None)
        if (wanted := self._start.model) is None:
            return str(option.current_value) if option else None
        if option is None:
            raise Unavailable(
                f"{self._start.label} offers no choice of model. Start the chat without one."
            )
        await self._agent.set_config_option(config_id=option.id, session_id=session, value=wanted)
        return wanted

    async def _turn(self, session: str, prompt: str) -> TurnEnd:
        if self._cancelling:
            return TurnEnd(RunState.CANCELLED)
        # The role follows the prompt, as agents take a chat's title from its first words.
        role, self._role = self._role, ""
        text = f"{prompt}\n\nYour role in this whole session:\n\n{role}" if role else prompt
        self._client.begin_turn(prompt)
        try:
            block = schema.TextContentBlock(type="text", text=text)
            reason = (await self._agent.prompt(session_id=session, prompt=[block])).stop_reason
        except acp.RequestError as error:
            end = TurnEnd(RunState.FAILED, self._refusal(error, "stopped on an error"))
        else:
            self._report(turn_messages.PromptTaken())
            end = TurnEnd(RunState.CANCELLED if reason == "cancelled" else RunState.FINISHED)
            if reason in _STOPS:
                end = TurnEnd(RunState.FAILED, f"{self._start.label} {_STOPS[reason]}.")
        if self._cancelling:  # some agents answer a cancel with an error
            end = TurnEnd(RunState.CANCELLED)
        self._client.end_turn(end)
        return end

    async def _cancel(self) -> None:
        with contextlib.suppress(ConnectionError):  # `run` reports the exit
            if self._client.session:
                await self._agent.cancel(session_id=self._client.session)
        self._client.withdraw_requests()

    async def _explain(self, error: BaseException | None) -> str:
        label, opened = self._start.label, self._client.session is not None
        what = "stopped unexpectedly" if opened else "did not start"
        match error:
            case HubError():
                return str(error)
            case acp.RequestError():
                failed = "could not resume this chat" if self._start.session else what
                return self._refusal(error, failed)
            case ValidationError():
                return f"{label} {what}: its answer does not follow the Agent Client Protocol."
            case None | ConnectionError():
                return f"{label} {what}: {await self._process.cause_of_exit()}"
        return f"{label} {what}: {one_line(str(error), 300)}"

    def _refusal(self, error: acp.RequestError, what: str) -> str:
        details = f" {json.dumps(error.data, ensure_ascii=False)}" if error.data else ""
        if error.code == _AUTH_REQUIRED:
            program = os.path.basename(self._start.command[0])
            what = f"is not logged in. Run `{program}` in a terminal, log in there, and send again"
        return f"{self._start.label} {what}. It said: {one_line(f'{error}{details}', 500)}"


async def _serve(
    start: messages.OpenSession, commands: Iterable[messages.Command], report: Reporter
) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    # A service manager signals every process of the unit.
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    try:
        process = await AgentProcess.start(start.command, start.cwd)
    except (OSError, ValueError) as error:
        report(turn_messages.Crashed(scrub(f"{start.label} did not start: {error}.")))
        return
    worker = AcpWorker(start, process, report)

    def read_commands() -> None:
        for command in commands:
            loop.call_soon_threadsafe(worker.handle, command)
        loop.call_soon_threadsafe(stop.set)

    threading.Thread(target=read_commands, daemon=True).start()
    running = asyncio.create_task(worker.run())
    running.add_done_callback(lambda _: stop.set())
    await stop.wait()
    running.cancel()
    await worker.disconnect()
    await process.end(gently=not worker.busy)
    os._exit(0)


def main() -> None:
    parent: Parent[messages.Command, messages.Report] = Parent()
    commands = iter(parent)
    if isinstance(start := next(commands, None), messages.OpenSession):
        asyncio.run(_serve(start, commands, parent.send))
