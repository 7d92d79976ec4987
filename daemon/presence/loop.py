"""The presence loop: evidence is classified and stored, and each change is announced."""

import asyncio
import itertools
import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.clock import Clock, Timer
from agent_hub.daemon.core.errors import Conflict, Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.slowing_timer import SlowingTimer
from agent_hub.daemon.presence.agent import Agent, Lifecycle
from agent_hub.daemon.presence.evidence import Doing, Liveness, Piece, Record, Status, Turn
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.ports import Processes
from agent_hub.daemon.presence.registry import SessionRegistry, witness_of
from agent_hub.daemon.presence.reports import ReportQueue
from agent_hub.daemon.presence.rule_input import Evidence
from agent_hub.daemon.presence.rules import classify
from agent_hub.daemon.presence.session import Session
from agent_hub.daemon.presence.sessions import Sessions
from agent_hub.daemon.presence.verdict import Verdict
from agent_hub.daemon.presence.verdict_store import StoredVerdict, VerdictStore

# Beyond this many finished sessions, the oldest leave memory early. Their verdicts stay stored.
MAX_FINISHED = 200
# Of the sessions whose turn has merely gone on, this many are judged at a time. So a change of
# state and the user's own action never wait behind every busy session.
PROGRESS_BATCH = 25
_RETRY_SECONDS = 2.0
_SUSPENSION_SECONDS = (2.0, 10.0)
_DISMISSED = "You dismissed it. Its process can't be checked from here, so it may still run"
log = logging.getLogger(__name__)


class PresenceLoop:
    def __init__(
        self,
        *,
        sessions: Sessions,
        registry: SessionRegistry,
        reports: ReportQueue,
        notes: SessionNotes,
        verdicts: VerdictStore,
        processes: Processes,
        bus: Bus,
        health: Health,
        clock: Clock,
        reread: Callable[[str], None],
        keep_seconds: float,
    ) -> None:
        """`reread` makes a source's watcher look at it at once."""
        self._sessions, self._registry = sessions, registry
        self._reports, self._notes = reports, notes
        self._verdicts, self._processes = verdicts, processes
        self._bus, self._health, self._clock = bus, health, clock
        self._reread, self._keep_seconds = reread, keep_seconds
        self._timers: dict[Session, Timer] = {}
        self._finished: set[Session] = set()
        # The sessions whose turn has gone on since they were judged, longest ago first.
        self._progressed: dict[Session, None] = {}
        self._retry: Timer | None = None
        # The OS tells only a process's parent that it was suspended, so the hub has to ask.
        self._suspensions = SlowingTimer(clock, self._check_suspensions, *_SUSPENSION_SECONDS)
        self._settling = asyncio.Lock()
        processes.on_exit(self._exited)

    async def restore(self) -> None:
        now = self._clock.now()
        for stored in await self._verdicts.current(now - self._keep_seconds):
            self._registry.stale[self._registry.restore(stored, now)] = None

    async def close(self) -> None:
        """Store each live session's timeline. What it does until the next start is unknown."""
        async with self._settling:
            for agent in self._registry.live():
                if stored := await self._verdicts.get(agent.session_id):
                    marks = [
                        *self._sessions.marks(agent.session_id),
                        (self._clock.now(), Lifecycle.UNKNOWN),
                    ]
                    self._verdicts.note(replace(stored, marks=marks))
            await self._verdicts.flush()

    async def run(self) -> None:
        while True:
            await self._registry.wake.wait()
            # Yield once, so that what the same write has published already goes out first.
            await asyncio.sleep(0)  # noqa: TID251 (no time passes)
            await self._settle(PROGRESS_BATCH)

    def is_settled(self) -> bool:
        return not self._registry.wake.is_set() and not self._settling.locked()

    async def settle(self) -> None:
        """Judge, store and announce all that was reported so far."""
        await self._settle(None)

    async def _settle(self, batch: int | None) -> None:
        async with self._settling:
            self._registry.wake.clear()
            edited = await self._place_reports()
            stale = self._take_stale(batch)
            changes = []
            for session in filter(self._registry.holds, stale):
                try:
                    if agent := await self._judge(session):
                        changes.append((session, agent))
                except Exception:  # one adapter's odd evidence must not hide every other session
                    log.exception("%s can't be shown", session.identity.session_id)
            if any(
                _durable_part(agent) != _durable_part(session.agent) for session, agent in changes
            ):
                await self._verdicts.flush()
            for session, agent in changes:
                before, session.agent = session.agent, agent
                self._bus.publish(agent)
                self._registry.on_change.notify(before, agent)
            for session in edited:
                self._registry.on_edits.notify(session.identity.session_id)
            for session in stale:
                self._schedule(session)
            self._reap_surplus()

    def look_again(self) -> None:
        """Judge every session anew, as after a suspend or a step of the clock."""
        for session in self._registry.sessions.values():
            self._registry.mark_stale(session)

    async def mark_seen(self, name: str) -> None:
        """Note that the user has looked at a session."""
        if session := self._registry.find((await self._sessions.resolve(name)).session_id):
            session.seen_at = max(self._clock.now(), session.finished_at())
            self._registry.mark_stale(session)
            await self.settle()
            await self._verdicts.flush()

    async def dismiss(self, name: str) -> None:
        """Take an `unknown` session off the live list, until it gives a new sign of life."""
        session_id = (await self._sessions.resolve(name)).session_id
        async with self._settling:
            session = self._registry.find(session_id)
            if session and session.verdict and session.verdict.lifecycle.live:
                if session.verdict.lifecycle is not Lifecycle.UNKNOWN:
                    raise Conflict(
                        f"{session_id} is {session.verdict.lifecycle}. Only a session that can't "
                        "be checked, which shows as unknown, can be dismissed."
                    )
                now = self._clock.now()
                session.judge(Verdict(Lifecycle.ENDED, _DISMISSED, now), now)
                self._registry.mark_stale(session)
        await self.settle()

    async def forget(self, session_id: str) -> None:
        """Delete the stored text of a finished or `unknown` session. Its ids stay."""
        async with self._settling:
            session = self._registry.find(session_id)
            agent = session.agent if session else None
            if agent and agent.lifecycle.live and agent.lifecycle is not Lifecycle.UNKNOWN:
                return
            if session:
                self._reap(session)
            if agent and agent.lifecycle.live:
                gone = self._sessions.agent_builder.of_history(
                    await self._sessions.resolve(session_id), None
                )
                self._bus.publish(gone)
                self._registry.on_change.notify(agent, gone)
            await self._verdicts.delete(session_id)

    async def _place_reports(self) -> set[Session]:
        edited = set()
        for source, report in self._reports.take():
            former = self._registry.of_source(source)
            before = former.pieces.get(source) if former else None
            try:
                changed = await self._registry.place(source, report, self._clock.now())
            except Unavailable as error:
                self._reports.retry(source)
                self._cannot_store(error)
                continue
            edits = _edits(before) != _edits(report.piece)
            if edits:
                edited.update(changed)
            if changed == [former] and not edits and _is_working(before, report.piece):
                self._progressed[changed[0]] = None
            else:
                self._registry.stale |= dict.fromkeys(changed)
        return edited

    def _take_stale(self, batch: int | None) -> dict[Session, None]:
        stale, self._registry.stale = self._registry.stale, {}
        stale |= dict.fromkeys(itertools.islice(self._progressed, batch))
        for session in stale:
            self._progressed.pop(session, None)
        if self._progressed:
            self._registry.wake.set()
        return stale

    async def _judge(self, session: Session) -> Agent | None:
        """Give the session's Agent if it has changed."""
        statuses, record = session.statuses(), session.newest(Record)
        processes = {piece.process for piece in (*statuses, record) if piece and piece.process}
        liveness = {process: self._processes.probe(process) for process in processes}
        alive = (process for process in processes if liveness[process] is Liveness.ALIVE)
        suspended = {process for process in alive if self._processes.is_suspended(process.pid)}
        turn = session.newest(Turn)
        ended = {process for process in processes if self._processes.was_terminated(process)}
        evidence = Evidence(statuses, record, turn, liveness, session.verdict, suspended, ended)
        now, witness = self._clock.now(), evidence.witness()
        verdict = classify(evidence, now)
        dies = verdict.lifecycle is Lifecycle.DEAD and verdict is not session.verdict
        held = session.verdict is not None and session.verdict.held
        goes_idle = held and verdict.lifecycle is Lifecycle.IDLE
        if (dies or goes_idle) and self._reread_finds_news(session):
            return None
        session.judge(verdict, now)
        session.hosted |= self._notes.is_hosted(session.identity.session_id)
        notes = self._notes.fields(session.identity, live=verdict.lifecycle.live)
        agent = await self._sessions.agent_builder.of_session(session, witness, notes)
        if session.agent and vars(agent) == vars(session.agent):  # pydantic's == is much slower
            return None
        stored = StoredVerdict(
            agent, session.judged_at, session.seen_at, witness_of(session, witness)
        )
        self._verdicts.note(stored)
        return agent

    def _reread_finds_news(self, session: Session) -> bool:
        """Read a session's files again before it is called dead or idle. Tell if they changed.

        The exit can beat the event of the pid file's removal, which comes only 20 ms before it.
        On a busy machine, the end of a hold can beat the event of the next `busy`.
        """
        for source in list(session.pieces):
            self._reread(source)
        witnesses = (s for s, piece in session.pieces.items() if isinstance(piece, Status | Record))
        if news := any(map(self._reports.is_news, witnesses)):
            self._registry.stale[session] = None
        return news

    def _cannot_store(self, error: Unavailable) -> None:
        self._health.problem("hub.db", str(error))
        if self._retry:
            self._retry.cancel()
        self._retry = self._clock.call_later(_RETRY_SECONDS, self._registry.wake.set)

    def _schedule(self, session: Session) -> None:
        if timer := self._timers.pop(session, None):
            timer.cancel()
        self._finished.discard(session)
        verdict = session.verdict
        if verdict is None or not self._registry.holds(session):
            return
        if verdict.paused or verdict.lifecycle is Lifecycle.WORKING:
            self._suspensions.note_activity()
        due = verdict.look_again
        if not verdict.lifecycle.live:
            due = session.judged_at + self._keep_seconds
            if due <= self._clock.now() and not any(map(self._reports.is_news, session.pieces)):
                self._reap(session)
                return
            due = max(due, self._clock.now() + 0.1)
            self._finished.add(session)
        if due is not None:
            delay = max(due - self._clock.now(), 0.001)
            self._timers[session] = self._clock.call_later(
                delay, partial(self._registry.mark_stale, session)
            )

    def _check_suspensions(self) -> bool:
        """Tell whether any session is left to check."""
        any_left = False
        for session in self._registry.sessions.values():
            verdict, pid = session.verdict, session.agent.pid if session.agent else None
            if verdict and pid and (verdict.paused or verdict.lifecycle is Lifecycle.WORKING):
                any_left = True
                if verdict.paused != self._processes.is_suspended(pid):
                    self._registry.mark_stale(session)
        return any_left

    def _reap_surplus(self) -> None:
        if len(self._finished) <= MAX_FINISHED:
            return
        self._finished = set(filter(self._registry.holds, self._finished))
        for session in sorted(self._finished, key=lambda each: -each.judged_at)[MAX_FINISHED:]:
            if not any(map(self._reports.is_news, session.pieces)):  # it may have been resumed
                self._reap(session)

    def _reap(self, session: Session) -> None:
        self._finished.discard(session)
        if timer := self._timers.pop(session, None):
            timer.cancel()
        sources = self._registry.drop(session)
        self._notes.annotate(session.identity.session_id, reason=None, role=None, hosted=None)
        self._registry.on_reaped.notify(session.identity, sources)

    def _exited(self, pid: int) -> None:
        for session in list(self._registry.sessions.values()):
            if pid in _pids(session):
                self._registry.mark_stale(session)


def _pids(session: Session) -> set[int]:
    pieces = (piece for piece in session.pieces.values() if isinstance(piece, Status | Record))
    return {piece.process.pid for piece in pieces if piece.process}


def _is_working(*pieces: Piece | None) -> bool:
    return all(isinstance(piece, Turn) and piece.doing is Doing.WORKING for piece in pieces)


def _edits(piece: Piece | None) -> tuple[tuple[str, float], ...]:
    return piece.edits if isinstance(piece, Turn) else ()


def _durable_part(agent: Agent | None) -> tuple[object, ...]:
    """Give what a restart can't read again from the agent's files. It is stored, then announced.

    A live session's other changes are stored a moment later, so that they never wait for the disk.
    """
    if agent is None:
        return ()
    finished = None if agent.lifecycle.live else (agent.lifecycle, agent.since)
    return finished, agent.pid, agent.aliases
