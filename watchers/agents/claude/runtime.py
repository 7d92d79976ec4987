"""Claude Code behind the runtime port. Each conversation is a `worker.py` process."""

import asyncio
import glob
import os
from dataclasses import replace
from pathlib import Path

from agent_hub.watchers.agents.claude import worker_messages as messages
from agent_hub.watchers.agents.claude.program import installed_program
from agent_hub.watchers.agents.claude.trust import is_trusted
from agent_hub.watchers.sdk import (
    Abilities,
    AdapterContext,
    Child,
    ChildFailed,
    Clock,
    Conversation,
    Launch,
    Program,
    RunState,
    TurnEnd,
    TurnListener,
    Unavailable,
    deadline,
    turn_messages,
)

_WORKER = Program(
    "agent_hub.watchers.agents.claude.worker",
    max_bytes=messages.MAX_BYTES,
    # A shutdown of the daemon does not wait this long: it cancels the wait, which kills the worker.
    exit_seconds=messages.EXIT_SECONDS + messages.TERMINATE_SECONDS + 1,
)
_START_SECONDS = 90.0


class ClaudeRuntime:
    abilities = Abilities(fork=True, confine=True)

    def __init__(self, context: AdapterContext) -> None:
        self._folders, self._work, self._clock = context.homes, context.work, context.clock
        self._adapter = context.adapter

    async def start(self, launch: Launch) -> Conversation:
        env = self._adapter.without_session(launch.env)
        env.pop("CLAUDE_CONFIG_DIR", None)  # a login shell's may be one that the hub doesn't watch
        holder = await self._holder(launch.history)
        if holder is None and launch.may_lack_history:
            launch = replace(launch, history=None)
        if folder := self._folder_to_name(holder):
            env["CLAUDE_CONFIG_DIR"] = str(folder)
        conversation = ClaudeConversation(await Child.start(_WORKER, env), launch.sdk_uuid)
        try:
            await conversation.open(launch, installed_program(env.get("PATH", "")), self._clock)
        except BaseException:
            await conversation.close()
            raise
        return conversation

    async def trusts(self, project: str, history: str | None) -> bool:
        holder = await self._holder(history)
        record = (self._folder_to_name(holder) or Path.home()) / ".claude.json"
        return await self._work.run(str(record), f"Reading {record}", is_trusted, record, project)

    def _folder_to_name(self, holder: Path | None) -> Path | None:
        """Give the value for CLAUDE_CONFIG_DIR, if it needs one.

        Naming even the default folder would move Claude Code's `.claude.json` into it.
        """
        usual = self._folders[0]
        if holder not in (None, usual) or os.environ.get("CLAUDE_CONFIG_DIR"):
            return holder or usual
        return None

    async def _holder(self, sdk_uuid: str | None) -> Path | None:
        """Find which of Claude Code's folders has a session's transcript."""
        if sdk_uuid is None:
            return None
        pattern = f"projects/*/{glob.escape(sdk_uuid)}.jsonl"
        holders = (folder for folder in self._folders if any(folder.glob(pattern)))
        what = f"Finding the transcript of {sdk_uuid}"
        return await self._work.run(sdk_uuid, what, lambda: next(holders, None))


class ClaudeConversation:
    def __init__(self, worker: Child[messages.Command, messages.Report], sdk_uuid: str) -> None:
        self._worker, self.sdk_uuid = worker, sdk_uuid
        self.pid: int | None = None

    async def open(self, launch: Launch, program: str | None, clock: Clock) -> None:
        # The worker has the environment already, as its own.
        self._worker.send(messages.Start(replace(launch, env={}), program))
        try:
            async with deadline(clock, _START_SECONDS):
                report = await self._next_report()
        except TimeoutError:
            raise Unavailable(f"Claude Code did not start in {_START_SECONDS:.0f} s.") from None
        if isinstance(report, turn_messages.Crashed):
            raise Unavailable(report.error)
        assert isinstance(report, messages.Ready)
        self.pid = report.pid

    async def send(self, prompt: str, listener: TurnListener) -> TurnEnd:
        self._worker.send(turn_messages.Send(prompt))
        async with asyncio.TaskGroup() as group:
            asking: dict[int, asyncio.Task[None]] = {}
            while not isinstance(
                report := await self._next_report(), TurnEnd | turn_messages.Crashed
            ):
                match report:
                    case turn_messages.PromptTaken():
                        listener.prompt_taken()
                    case turn_messages.PassageRecorded():
                        listener.passage_recorded()
                    case turn_messages.TextStreamed(text, opens):
                        listener.text_streamed(text, opens=opens)
                    case turn_messages.Asked(number, _):
                        asking[number] = group.create_task(self._ask(report, listener))
                    case turn_messages.Withdrawn(number) if task := asking.pop(number, None):
                        task.cancel()
            for task in asking.values():
                task.cancel()
        return report if isinstance(report, TurnEnd) else TurnEnd(RunState.FAILED, report.error)

    def cancel(self) -> None:
        self._worker.send(turn_messages.Cancel())

    async def close(self) -> None:
        await self._worker.close()

    async def _ask(self, asked: turn_messages.Asked, listener: TurnListener) -> None:
        self._worker.send(turn_messages.Decided(asked.number, await listener.ask(asked.need)))

    async def _next_report(self) -> messages.Report:
        try:
            return await self._worker.receive()
        except ChildFailed:
            return turn_messages.Crashed(
                "The process that drives Claude Code stopped unexpectedly."
            )
