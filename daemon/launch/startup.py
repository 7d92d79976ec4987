"""Follows an agent in a new window until it has begun its session, and ties the two together.

The session has its hub id before the window opens. Until the agent itself gives a sign, this module
tells presence of the window's process, so the session is listed, can hold a task and can be jumped
to. An agent that chooses its own id is recognised by its process, which is the window's or one
below it. A folder or a time is never taken as proof.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.launch.attempts import StartAttempt
from agent_hub.daemon.launch.ports import AgentCommands, StartWindows, WindowState
from agent_hub.daemon.presence.agent import Terminal, WaitingFor
from agent_hub.daemon.presence.evidence import Doing, Process, Record, Status, Subject
from agent_hub.daemon.presence.intake import EvidenceIntake
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.sessions import Sessions

_POLL_SECONDS, _WAITING_POLL_SECONDS = 0.1, 0.5
# An agent that has given no sign for this long probably shows a question that the hub doesn't know.
_SILENT_SECONDS = 45.0
# How long after its first sign an agent may take to show its first turn.
_FIRST_TURN_SECONDS = 15.0
_SILENT = "has not begun its session, and may be asking something, such as to log in"


class StartupMonitor:
    def __init__(
        self,
        *,
        windows: StartWindows,
        commands: AgentCommands,
        sessions: Sessions,
        intake: EvidenceIntake,
        notes: SessionNotes,
        catch_up: Callable[[], Awaitable[None]],
        clock: Clock,
    ) -> None:
        self._windows, self._commands, self._sessions = windows, commands, sessions
        self._intake, self._notes, self._catch_up, self._clock = intake, notes, catch_up, clock

    async def follow(
        self, attempt: StartAttempt, terminal: Terminal, *, patient: bool
    ) -> str | None:
        """Wait until the agent has begun. Raises Conflict if it exits first.

        Unless `patient`, stop at a question in its terminal, and say what that asks of the user.
        """
        began, first_sign, screen = self._clock.monotonic(), None, ""
        while True:
            window = await self._windows.look(terminal)
            await self._catch_up()
            now, runs = self._clock.monotonic(), bool(window and window.pids)
            if window:
                screen = window.screen
                await self._adopt(attempt, window)
            if signs := self._signs(attempt):
                first_sign = first_sign or now
            waited = first_sign is not None and now - first_sign > _FIRST_TURN_SECONDS
            if self._took_prompt(attempt, signs) or (signs and (waited or not attempt.prompted)):
                await self._finish(attempt, terminal, runs=runs)
                return None
            if window is None or not runs:
                raise Conflict(self._failure(attempt, screen, closed=window is None))
            question = None if signs else self._commands.question_on(attempt.agent, screen)
            if not (signs or question) and now - began > _SILENT_SECONDS:
                question = _SILENT
            await self._report(attempt, window, question)
            if question and not patient:
                return (
                    f"{self._commands.label(attempt.agent)} {question}. Only you can answer that, "
                    f"in its terminal: agent-hub jump {attempt.session_id}"
                )
            await self._clock.sleep(_WAITING_POLL_SECONDS if question else _POLL_SECONDS)

    async def abandon(self, attempt: StartAttempt, why: str) -> None:
        """End the session of a failed start, and close its window."""
        if terminal := await self._windows.find(attempt.id):
            await self._windows.close(terminal)
        if attempt.session_id and isinstance(said := self._intake.said(_source(attempt)), Status):
            self._notes.annotate(attempt.session_id, activity=None)
            ended = replace(said, at=self._clock.now(), doing=None, released=one_line(why))
            self._intake.report(_source(attempt), _subject(attempt), ended)
            await self._catch_up()

    def has_worked(self, attempt: StartAttempt) -> bool:
        """Tell whether the session's own record shows a turn."""
        turn = self._sessions.turn(attempt.session_id or "")
        return turn is not None and turn.doing is not None

    def _signs(self, attempt: StartAttempt) -> list[Status | Record]:
        pieces = self._sessions.live_evidence(attempt.session_id or "")
        return [piece for source, piece in pieces.items() if source != _source(attempt)]

    def _took_prompt(self, attempt: StartAttempt, signs: list[Status | Record]) -> bool:
        return self.has_worked(attempt) or any(
            sign.last_prompt_at if isinstance(sign, Record) else sign.doing is Doing.WAITING
            for sign in signs
        )

    async def _adopt(self, attempt: StartAttempt, window: WindowState) -> None:
        """Join the session that the agent has named itself to the one that the hub made for it."""
        if attempt.sdk_uuid:
            return
        for agent in self._sessions.live():
            ours = agent.agent == attempt.agent and agent.pid in window.pids
            other = agent.session_id != attempt.session_id
            if ours and other and not self._sessions.is_shared(agent.session_id):
                attempt.sdk_uuid = agent.sdk_uuid or agent.session_id
                await self._report(attempt, window, None)
                return

    async def _report(
        self, attempt: StartAttempt, window: WindowState, question: str | None
    ) -> None:
        assert attempt.session_id
        now, said = self._clock.now(), self._intake.said(_source(attempt))
        doing = Doing.WAITING if question else Doing.WORKING if attempt.prompted else None
        status = Status(
            Process(window.pid, ran_at=now),
            now,
            doing,
            WaitingFor.QUESTION if question else None,
            cwd=attempt.folder,
            provisional=True,
        )
        if isinstance(said, Status) and said.doing is doing and not said.withdrawn:
            status = said
        else:
            activity = f"It {question}." if question else "Starting"
            self._notes.annotate(attempt.session_id, activity=activity)
        self._intake.report(_source(attempt), _subject(attempt), status)
        await self._catch_up()

    async def _finish(self, attempt: StartAttempt, terminal: Terminal, *, runs: bool) -> None:
        assert attempt.session_id
        self._notes.annotate(attempt.session_id, activity=None)
        self._intake.retract(_source(attempt), _subject(attempt))
        await (self._windows.hand_over if runs else self._windows.close)(terminal)
        await self._catch_up()

    def _failure(self, attempt: StartAttempt, screen: str, *, closed: bool) -> str:
        label = self._commands.label(attempt.agent)
        if closed:
            return f"{label} did not start: its window was closed."
        lines = [line.strip() for line in screen.splitlines() if any(map(str.isalnum, line))]
        shown = f" Its terminal showed: {one_line(' '.join(lines[-6:]), 600)}" if lines else ""
        return f"{label} exited before it began.{shown}"


def _source(attempt: StartAttempt) -> str:
    return f"start {attempt.id}"


def _subject(attempt: StartAttempt) -> Subject:
    return Subject(attempt.agent, attempt.sdk_uuid, record_id=attempt.session_id)
