"""An ACP agent behind the runtime port. Each conversation is a `worker.py` process."""

import asyncio

from agent_hub.watchers.agents.acp import worker_messages as messages
from agent_hub.watchers.agents.acp.chats import log_folder
from agent_hub.watchers.agents.acp.command import prepare
from agent_hub.watchers.sdk import (
    Abilities,
    AdapterContext,
    Child,
    ChildFailed,
    Conversation,
    Doing,
    Launch,
    Process,
    Program,
    QuestionKind,
    RunState,
    Status,
    Subject,
    Turn,
    TurnEnd,
    TurnListener,
    Unavailable,
    WaitingFor,
    deadline,
    turn_messages,
)

_WORKER = Program(
    "agent_hub.watchers.agents.acp.worker",
    max_bytes=messages.MAX_BYTES,
    exit_seconds=messages.EXIT_SECONDS + messages.TERMINATE_SECONDS + 1,
)
_START_SECONDS = 90.0
_DOING_AFTER = {RunState.FINISHED: Doing.IDLE, RunState.CANCELLED: Doing.INTERRUPTED}


class AcpRuntime:
    abilities = Abilities(choose_id=True)

    def __init__(self, context: AdapterContext) -> None:
        self._context = context

    async def start(self, launch: Launch) -> Conversation:
        context, manifest = self._context, self._context.adapter.manifest
        logs = log_folder(context) if manifest.hub_keeps_chats else None
        start, env = await context.work.run(
            launch.cwd, f"Preparing {manifest.label}", prepare, context.adapter, launch, logs
        )
        conversation = AcpConversation(context, await Child.start(_WORKER, env), start)
        try:
            await conversation.open()
        except BaseException:
            await conversation.close()
            raise
        return conversation

    async def trusts(self, project: str, history: str | None) -> bool:
        """The protocol does not tell what the user trusts, so only an answer in the hub counts."""
        return False


class AcpConversation:
    """Also tells presence what the session does, which the protocol shows exactly."""

    def __init__(
        self,
        context: AdapterContext,
        worker: Child[messages.Command, messages.Report],
        start: messages.OpenSession,
    ) -> None:
        self._context, self._worker, self._start = context, worker, start
        self.sdk_uuid = ""
        self.pid: int | None = None
        self.other_pids: frozenset[int] = frozenset()
        self._started_at = context.clock.now()
        self._process: Process | None = None
        self._open_requests: dict[int, WaitingFor] = {}
        self._crashed = False

    async def open(self) -> None:
        self._worker.send(self._start)
        try:
            async with deadline(self._context.clock, _START_SECONDS):
                report = await self._next_report()
        except TimeoutError:
            raise Unavailable(
                f"{self._start.label} did not open a session in {_START_SECONDS:.0f} s. Run it in "
                "a terminal to see whether it waits for a login."
            ) from None
        if isinstance(report, turn_messages.Crashed):
            raise Unavailable(report.error)
        assert isinstance(report, messages.SessionOpened)
        self.sdk_uuid, self.pid, self.other_pids = report.session, report.pid, report.other_pids
        self._process = Process(report.pid, ran_at=self._context.clock.now())

    async def send(self, prompt: str, listener: TurnListener) -> TurnEnd:
        self._worker.send(turn_messages.Send(prompt))
        self._report_status(Doing.WORKING)
        async with asyncio.TaskGroup() as group:
            asking: dict[int, asyncio.Task[None]] = {}
            while not isinstance(
                report := await self._next_report(), TurnEnd | turn_messages.Crashed
            ):
                match report:
                    case turn_messages.PromptTaken():
                        listener.prompt_taken()
                    case turn_messages.TextStreamed(text, opens):
                        listener.text_streamed(text, opens=opens)
                    case turn_messages.Asked(number, _):
                        asking[number] = group.create_task(self._ask(report, listener))
                    case turn_messages.Withdrawn(number) if task := asking.pop(number, None):
                        task.cancel()
                    case Turn():
                        self._context.sessions.report(self._source("turn"), self._subject, report)
            for task in asking.values():
                task.cancel()
        if isinstance(report, turn_messages.Crashed):
            self._crashed = True
            return TurnEnd(RunState.FAILED, report.error)
        self._report_status(_DOING_AFTER.get(report.state, Doing.FAILED))
        return report

    def cancel(self) -> None:
        self._worker.send(turn_messages.Cancel())

    async def close(self) -> None:
        # Presence shows a session as dead if its process goes before its status is withdrawn.
        if not self._crashed:
            self._context.sessions.withdraw(self._source("status"))
        await self._worker.close()

    @property
    def _subject(self) -> Subject:
        return Subject(self._context.agent, self.sdk_uuid)

    def _source(self, piece: str) -> str:
        return f"acp:{self._context.agent}:{self.sdk_uuid}:{piece}"

    def _report_status(self, doing: Doing) -> None:
        assert self._process is not None
        waiting_for = next(iter(self._open_requests.values()), None)
        status = Status(
            self._process,
            self._context.clock.now(),
            Doing.WAITING if waiting_for else doing,
            waiting_for,
            cwd=self._start.cwd,
            started_at=self._started_at,
        )
        self._context.sessions.report(self._source("status"), self._subject, status)

    async def _ask(self, asked: turn_messages.Asked, listener: TurnListener) -> None:
        is_question = asked.need.kind is QuestionKind.QUESTION
        self._open_requests[asked.number] = (
            WaitingFor.QUESTION if is_question else WaitingFor.PERMISSION
        )
        self._report_status(Doing.WORKING)
        try:
            self._worker.send(turn_messages.Decided(asked.number, await listener.ask(asked.need)))
        finally:
            del self._open_requests[asked.number]
            self._report_status(Doing.WORKING)

    async def _next_report(self) -> messages.Report:
        try:
            return await self._worker.receive()
        except ChildFailed:
            label = self._start.label
            return turn_messages.Crashed(f"The process that drives {label} stopped unexpectedly.")
