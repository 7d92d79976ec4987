"""Claude Code behind the runtime port. Each conversation is a `worker.py` process."""

import asyncio
import contextlib
import glob
import json
import os
import signal
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent_hub.daemon.control.runtime import (
    Abilities,
    Conversation,
    Launch,
    RunState,
    TurnEnd,
    TurnListener,
)
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.inbox.questions import Need
from agent_hub.watchers.agents.claude.program import installed_program
from agent_hub.watchers.agents.claude.trust import is_trusted

if TYPE_CHECKING:
    from agent_hub.watchers.adapters import AdapterContext

LINE_BYTES = 4 * 1024 * 1024
# What Claude Code gets to exit: once after its input ends, and once more after SIGTERM.
EXIT_SECONDS = 3.0
_START_SECONDS = 90.0
# Set when the daemon was started from inside a Claude Code session, which a chat is no part of.
_OF_ANOTHER_SESSION = (
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_SESSION_",
)


class ClaudeRuntime:
    abilities = Abilities(fork=True, confine=True)

    def __init__(self, context: "AdapterContext") -> None:
        self._folders = context.homes

    async def start(self, launch: Launch) -> Conversation:
        env = {k: v for k, v in launch.env.items() if not k.startswith(_OF_ANOTHER_SESSION)}
        env.pop("CLAUDE_CONFIG_DIR", None)  # a login shell's may be one that the hub doesn't watch
        holder = await asyncio.to_thread(self._holder, launch.history) if launch.history else None
        if holder is None and launch.may_lack_history:
            launch = replace(launch, history=None)
        if folder := self._folder_to_name(holder):
            env["CLAUDE_CONFIG_DIR"] = str(folder)
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "agent_hub.watchers.agents.claude.worker"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env=env,
                limit=LINE_BYTES,
                # A Ctrl-C at the daemon's terminal is for the daemon, which then ends its chats.
                start_new_session=True,
            )
        except OSError as error:
            raise Unavailable(f"Can't start a process for the chat: {error}") from error
        conversation = ClaudeConversation(process, launch.sdk_uuid)
        try:
            await conversation.open(launch, installed_program(env.get("PATH", "")))
        except BaseException:
            await conversation.close()
            raise
        return conversation

    async def trusts(self, project: str, history: str | None) -> bool:
        holder = await asyncio.to_thread(self._holder, history) if history else None
        record = (self._folder_to_name(holder) or Path.home()) / ".claude.json"
        return await asyncio.to_thread(is_trusted, record, project)

    def _folder_to_name(self, holder: Path | None) -> Path | None:
        """Give the value for CLAUDE_CONFIG_DIR, if it needs one.

        Naming even the default folder would move Claude Code's `.claude.json` into it.
        """
        usual = self._folders[0]
        if holder not in (None, usual) or os.environ.get("CLAUDE_CONFIG_DIR"):
            return holder or usual
        return None

    def _holder(self, sdk_uuid: str) -> Path | None:
        """Find which of Claude Code's folders has a session's transcript."""
        pattern = f"projects/*/{glob.escape(sdk_uuid)}.jsonl"
        return next((folder for folder in self._folders if any(folder.glob(pattern))), None)


class ClaudeConversation:
    def __init__(self, process: asyncio.subprocess.Process, sdk_uuid: str) -> None:
        assert process.stdin and process.stdout
        self._process, self._orders, self._reports = process, process.stdin, process.stdout
        self.pid: int | None = None
        self.sdk_uuid = sdk_uuid

    async def open(self, launch: Launch, program: str | None) -> None:
        fields = {key: value for key, value in asdict(launch).items() if key != "env"}
        self._order("start", launch=fields, program=program)
        try:
            report = await asyncio.wait_for(self._next_report(), _START_SECONDS)
        except TimeoutError:
            raise Unavailable(f"Claude Code did not start in {_START_SECONDS:.0f} s.") from None
        if report["type"] != "ready":
            raise Unavailable(report["error"])
        self.pid = report["pid"]

    async def send(self, prompt: str, listener: TurnListener) -> TurnEnd:
        self._order("send", prompt=prompt)
        async with asyncio.TaskGroup() as group:
            asking: dict[int, asyncio.Task[None]] = {}
            while (report := await self._next_report())["type"] not in ("end", "crash"):
                match report["type"]:
                    case "taken":
                        listener.prompt_taken()
                    case "recorded":
                        listener.passage_recorded()
                    case "text":
                        listener.text_streamed(report["text"], opens=report["opens"])
                    case "ask":
                        asking[report["id"]] = group.create_task(self._ask(report, listener))
                    case "withdraw" if task := asking.pop(report["id"], None):
                        task.cancel()
            for task in asking.values():
                task.cancel()
        if report.pop("type") == "crash":
            return TurnEnd(RunState.FAILED, report["error"])
        return TurnEnd(RunState(report.pop("state")), **report)

    def cancel(self) -> None:
        self._order("cancel")

    async def close(self) -> None:
        self._orders.close()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2 * EXIT_SECONDS + 1):
                while await self._reports.read(65_536):
                    pass  # a worker that can't write would never see the end of its input
                await self._process.wait()
        if self._process.returncode != 0:
            await self._end_group()

    async def _end_group(self) -> None:
        """End what a crashed or stuck worker left. SIGTERM lets Claude Code end its own tools."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGTERM)
            for _ in range(int(EXIT_SECONDS * 20)):
                await asyncio.sleep(0.05)
                os.killpg(self._process.pid, 0)
            os.killpg(self._process.pid, signal.SIGKILL)

    async def _ask(self, report: dict[str, Any], listener: TurnListener) -> None:
        decision = await listener.ask(Need.model_validate(report["need"]))
        self._order("decision", id=report["id"], decision=decision.model_dump())

    def _order(self, kind: str, **fields: Any) -> None:
        if not self._orders.is_closing():
            self._orders.write(json.dumps({"type": kind, **fields}).encode() + b"\n")

    async def _next_report(self) -> dict[str, Any]:
        try:
            report: dict[str, Any] = json.loads(await self._reports.readline())
        except ValueError:
            error = "The process that drives Claude Code stopped unexpectedly."
            return {"type": "crash", "error": error}
        return report
