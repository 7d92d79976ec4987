"""The presence loop: evidence comes in, is classified and stored, and the change goes out."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.errors import Conflict, Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.presence.agent import Agent, Collision, Lifecycle
from agent_hub.daemon.presence.agent_builder import AgentBuilder
from agent_hub.daemon.presence.evidence import Liveness, Piece, Record, Status, Subject, Turn
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.presence.identity_store import IdentityStore
from agent_hub.daemon.presence.ports import Processes
from agent_hub.daemon.presence.registry import SessionRegistry, witness_of
from agent_hub.daemon.presence.reports import Report, ReportQueue
from agent_hub.daemon.presence.resume import Resume
from agent_hub.daemon.presence.rules import Evidence, Verdict, classify
from agent_hub.daemon.presence.session import Session, list_order
from agent_hub.daemon.presence.timeline import Mark
from agent_hub.daemon.presence.verdict_store import StoredVerdict, VerdictStore

_RETRY_SECONDS = 2.0
# The OS tells only a process's parent that it was suspended, so the hub has to ask.
_SUSPENSION_SECONDS = 2.0
_DISMISSED = "You dismissed it. Its process can't be checked from here, so it may still run"
log = logging.getLogger(__name__)


class Sessions:
    """Every live session, and those that finished within `keep_seconds`."""

    def __init__(
        self,
        *,
        identities: IdentityStore,
        verdicts: VerdictStore,
        agent_builder: AgentBuilder,
        processes: Processes,
        bus: Bus,
        health: Health,
        reread: Callable[[str], None],
        keep_seconds: float,
    ) -> None:
        """`reread` makes a source's watcher look at it at once."""
        self.identities, self.agent_builder = identities, agent_builder
        self._verdicts, self._processes = verdicts, processes
        self._bus, self._health = bus, health
        self._reread, self._keep_seconds = reread, keep_seconds
        self._claims = ReportQueue(processes.probe)
        self._registry = SessionRegistry(identities, verdicts, self._claims)
        self._stale: dict[Session, None] = {}
        self._timers: dict[Session, asyncio.TimerHandle] = {}
        self._retry: asyncio.TimerHandle | None = None
        self._suspension_timer: asyncio.TimerHandle | None = None
        self._notes: dict[str, dict[str, Any]] = {}
        self._wake, self._settling = asyncio.Event(), asyncio.Lock()
        # The Agent before (None if it is new to the hub) and after. Sent once it is stored.
        self.on_change: Listeners[[Agent | None, Agent]] = Listeners()
        # The hub id of a session whose edited files changed.
        self.on_edits: Listeners[[str]] = Listeners()
        # A finished session leaves memory: its identity, and the sources that spoke of it.
        self.on_reaped: Listeners[[Identity, list[str]]] = Listeners()
        # Completes the Agent of a session that is not live, from its transcript.
        self.complete: Callable[[Agent], Awaitable[Agent]] | None = None
        processes.on_exit(self._exited)

    # What watchers call

    def report(self, source: str, subject: Subject, piece: Piece) -> None:
        """Take what a source says now, in place of what it said before.

        Where the source is a watched file's path, it is read again before `dead` or `idle`.
        """
        if self._claims.put(source, Report(subject, piece)):
            self._wake.set()

    def withdraw(self, source: str) -> None:
        """Note that a source is gone. That alone ends no session whose process runs."""
        if self._claims.withdraw(source, time.time()):
            self._wake.set()

    def said(self, source: str) -> Piece | None:
        """Return what a source said last; after a restart, what was stored of it."""
        session = self._registry.of_source(source)
        return session.pieces.get(source) if session else None

    def report_window(self, session_id: str, tokens: int) -> None:
        """Take the context window as the agent's SDK reported it."""
        if session := self._registry.find(session_id):
            session.reported_window = (None, tokens)
            self._look_at(session)

    def look_again(self) -> None:
        """Judge every session anew, as after a suspend or a step of the clock."""
        for session in self._registry.sessions.values():
            self._look_at(session)

    # What features call

    def live(self) -> list[Agent]:
        return [agent for agent in self.recent() if agent.lifecycle.live]

    def any_live(self) -> bool:
        """Tell whether any session is known to be live. An `unknown` one is not."""
        agents = (session.agent for session in self._registry.sessions.values())
        return any(a and a.lifecycle.live and a.lifecycle is not Lifecycle.UNKNOWN for a in agents)

    def recent(self) -> list[Agent]:
        """List the live sessions and those that finished lately, in the order of need."""
        horizon = time.time() - self._keep_seconds
        sessions = self._registry.sessions.values()
        return sorted(
            (s.agent for s in sessions if s.agent and s.is_recent(horizon)), key=list_order
        )

    def peek(self, name: str) -> Agent | None:
        """Return a live or lately finished session by any of its whole ids."""
        session = self._registry.find(name)
        return session.agent if session else None

    def by_pid(self, pid: int) -> list[Agent]:
        """List the live sessions of a process. Only one that serves many has several."""
        return [agent for agent in self.live() if agent.pid == pid]

    def holders(self, session_id: str) -> set[int]:
        """Give the pids here that hold a session. A resume in a second terminal makes two."""
        session = self._registry.find(session_id)
        held = (s.process for s in (session.statuses() if session else ()) if s.released is None)
        return {each.pid for each in held if self._processes.probe(each) is Liveness.ALIVE}

    def is_shared(self, session_id: str) -> bool:
        """Tell whether the session's process serves many, so that its pid names none of them."""
        session = self._registry.find(session_id)
        return session is not None and any(status.shared for status in session.statuses())

    async def resolve(self, name: str) -> Identity:
        """Find any session by any id, or a unique start of one. Raises NotFound or Conflict."""
        return await self.identities.resolve(name)

    async def get(self, name: str) -> Agent:
        """Return a session's Agent, also long after its end."""
        identity = await self.resolve(name)
        agent = self.peek(identity.session_id)
        if agent and agent.lifecycle.live:
            return agent
        if agent is None:
            stored = await self._verdicts.get(identity.session_id)
            agent = self.agent_builder.of_history(identity, stored.agent if stored else None)
            agent = agent.model_copy(update=self._notes_on(identity, live=False))
        else:
            agent = self.with_resume_command(agent)
        return await self.complete(agent) if self.complete else agent

    async def resume(self, name: str) -> Resume | None:
        """Give the parts of the command that resumes a session, as the disk is now."""
        agent, identity = await self.get(name), await self.resolve(name)
        return self.agent_builder.resume(
            identity, agent.cwd, self._registry.find(identity.session_id)
        )

    def with_resume_command(self, agent: Agent) -> Agent:
        """Renew a finished session's resume command, as its folder may have gone since its end."""
        session = self._registry.find(agent.session_id)
        if session is None or agent.lifecycle.live:
            return agent
        resume = self.agent_builder.resume(session.identity, agent.cwd, session)
        return agent.model_copy(update={"resume_command": resume and resume.shell_line()})

    def annotate(self, session_id: str, **fields: str | bool | list[Collision] | None) -> None:
        """Add what other features know of a session. None takes it back.

        `task`, `collisions` and `role` are the Agent's. `reason` shows once it has finished.
        `hosted` says that its process exits after each turn, which so stays `unseen` past its end.
        """
        session = self._registry.find(session_id)
        session_id = session.identity.session_id if session else session_id
        notes = {k: v for k, v in (self._notes.pop(session_id, {}) | fields).items() if v}
        if notes:
            self._notes[session_id] = notes
        if session:
            self._look_at(session)

    def edits(self, session_id: str) -> dict[str, float]:
        """Map each absolute path that a session edited to the time of its last edit."""
        session = self._registry.find(session_id)
        pieces = session.pieces.values() if session else ()
        return dict(edit for piece in pieces if isinstance(piece, Turn) for edit in piece.edits)

    def turn(self, session_id: str) -> Turn | None:
        """Give where a current session's transcript stands."""
        session = self._registry.find(session_id)
        return session.newest(Turn) if session else None

    def marks(self, session_id: str) -> list[Mark]:
        """List when each of a session's recent lifecycles began, oldest first."""
        session = self._registry.find(session_id)
        return session.timeline.marks() if session else []

    async def mark_seen(self, name: str) -> Agent:
        """Note that the user has looked at a session."""
        if session := self._registry.find((await self.resolve(name)).session_id):
            session.seen_at = max(time.time(), session.finished_at())
            self._look_at(session)
            await self.settle()
            await self._verdicts.flush()
        return await self.get(name)

    async def dismiss(self, name: str) -> Agent:
        """Take an `unknown` session off the live list, until it gives a new sign of life."""
        session_id = (await self.resolve(name)).session_id
        async with self._settling:
            session = self._registry.find(session_id)
            if session and session.verdict and session.verdict.lifecycle.live:
                if session.verdict.lifecycle is not Lifecycle.UNKNOWN:
                    raise Conflict(
                        f"{session_id} is {session.verdict.lifecycle}. Only a session that can't "
                        "be checked, which shows as unknown, can be dismissed."
                    )
                now = time.time()
                session.judge(Verdict(Lifecycle.ENDED, _DISMISSED, now), now)
                self._look_at(session)
        await self.settle()
        return await self.get(session_id)

    async def forget(self, session_id: str) -> None:
        """Drop what is stored of a finished or `unknown` session's words. Its ids stay."""
        async with self._settling:
            session = self._registry.find(session_id)
            agent = session.agent if session else None
            if agent and agent.lifecycle.live and agent.lifecycle is not Lifecycle.UNKNOWN:
                return
            if session:
                self._reap(session)
            if agent and agent.lifecycle.live:
                gone = self.agent_builder.of_history(await self.resolve(session_id), None)
                self._bus.publish("agent", gone)
                self.on_change.notify(agent, gone)
            await self._verdicts.delete(session_id)

    # The loop

    async def restore(self) -> None:
        now = time.time()
        for stored in await self._verdicts.current(now - self._keep_seconds):
            self._stale[self._registry.restore(stored, now)] = None

    async def close(self) -> None:
        """Store each live session's timeline. What it does until the next start is unknown."""
        async with self._settling:
            for agent in self.live():
                if stored := await self._verdicts.get(agent.session_id):
                    marks = [*self.marks(agent.session_id), (time.time(), Lifecycle.UNKNOWN)]
                    self._verdicts.note(replace(stored, marks=marks))
            await self._verdicts.flush()

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            await self.settle()

    async def settle(self) -> None:
        """Judge, store and announce all that was reported so far."""
        async with self._settling:
            self._wake.clear()
            edited = await self._place_claims()
            stale, self._stale = self._stale, {}
            changes = []
            for session in filter(self._registry.holds, stale):
                try:
                    if agent := await self._judge(session):
                        changes.append((session, agent))
                except Exception:  # one adapter's odd evidence must not hide every other session
                    log.exception("%s can't be shown", session.identity.session_id)
            if any(_lasting(agent) != _lasting(session.agent) for session, agent in changes):
                await self._verdicts.flush()
            for session, agent in changes:
                before, session.agent = session.agent, agent
                self._bus.publish("agent", agent)
                self.on_change.notify(before, agent)
            self._bus.hurry()
            for session in edited:
                self.on_edits.notify(session.identity.session_id)
            for session in stale:
                self._schedule(session)

    async def _place_claims(self) -> set[Session]:
        edited = set()
        for source, claim in self._claims.take():
            former = self._registry.of_source(source)
            before = former.pieces.get(source) if former else None
            try:
                changed = await self._registry.place(source, claim, time.time())
            except Unavailable as error:
                self._claims.retry(source)
                self._cannot_store(error)
                continue
            self._stale |= dict.fromkeys(changed)
            if _edits(before) != _edits(claim.piece):
                edited.update(changed)
        return edited

    async def _judge(self, session: Session) -> Agent | None:
        """Give the session's Agent if it has changed."""
        statuses, record = session.statuses(), session.newest(Record)
        processes = {piece.process for piece in (*statuses, record) if piece and piece.process}
        liveness = {process: self._processes.probe(process) for process in processes}
        alive = (process for process in processes if liveness[process] is Liveness.ALIVE)
        suspended = {process for process in alive if self._processes.is_suspended(process.pid)}
        turn = session.newest(Turn)
        evidence = Evidence(statuses, record, turn, liveness, session.verdict, suspended)
        now, witness = time.time(), evidence.witness()
        verdict = classify(evidence, now)
        dies = verdict.lifecycle is Lifecycle.DEAD and verdict is not session.verdict
        held = session.verdict is not None and session.verdict.held
        rests = held and verdict.lifecycle is Lifecycle.IDLE
        if (dies or rests) and self._has_last_word(session):
            return None
        session.judge(verdict, now)
        session.hosted |= "hosted" in self._notes.get(session.identity.session_id, ())
        notes = self._notes_on(session.identity, live=verdict.lifecycle.live)
        agent = await self.agent_builder.of_session(session, witness, notes)
        if session.agent and vars(agent) == vars(session.agent):  # pydantic's == is much slower
            return None
        stored = StoredVerdict(
            agent, session.judged_at, session.seen_at, witness_of(session, witness)
        )
        self._verdicts.note(stored)
        return agent

    def _has_last_word(self, session: Session) -> bool:
        """Read a session's files once more before it is called dead or idle; tell of any news.

        The exit can beat the event of the pid file's removal, which comes only 20 ms before it.
        On a busy machine, the end of a hold can beat the event of the next `busy`.
        """
        for source in list(session.pieces):
            self._reread(source)
        witnesses = (s for s, piece in session.pieces.items() if isinstance(piece, Status | Record))
        if news := any(map(self._claims.is_news, witnesses)):
            self._stale[session] = None
        return news

    def _notes_on(self, identity: Identity, *, live: bool) -> dict[str, Any]:
        notes: dict[str, Any] = {"task": None, "collisions": []}
        for name in (*identity.aliases, identity.session_id):
            notes |= self._notes.get(name, {})
        return {k: v for k, v in notes.items() if k != "hosted" and not (live and k == "reason")}

    def _cannot_store(self, error: Unavailable) -> None:
        self._health.problem("hub.db", str(error))
        if self._retry:
            self._retry.cancel()
        self._retry = asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._wake.set)

    def _schedule(self, session: Session) -> None:
        if timer := self._timers.pop(session, None):
            timer.cancel()
        verdict = session.verdict
        if verdict is None or not self._registry.holds(session):
            return
        if verdict.paused or verdict.lifecycle is Lifecycle.WORKING:
            self._watch_suspensions()
        due = verdict.look_again
        if not verdict.lifecycle.live:
            due = session.judged_at + self._keep_seconds
            if due <= time.time() and not any(map(self._claims.is_news, session.pieces)):
                self._reap(session)
                return
            due = max(due, time.time() + 0.1)
        if due is not None:
            delay = max(due - time.time(), 0.001)
            self._timers[session] = asyncio.get_running_loop().call_later(
                delay, self._look_at, session
            )

    def _watch_suspensions(self) -> None:
        self._suspension_timer = self._suspension_timer or asyncio.get_running_loop().call_later(
            _SUSPENSION_SECONDS, self._check_suspensions
        )

    def _check_suspensions(self) -> None:
        self._suspension_timer = None
        for session in self._registry.sessions.values():
            verdict, pid = session.verdict, session.agent.pid if session.agent else None
            if verdict and pid and (verdict.paused or verdict.lifecycle is Lifecycle.WORKING):
                self._watch_suspensions()
                if verdict.paused or self._processes.is_suspended(pid):
                    self._look_at(session)

    def _reap(self, session: Session) -> None:
        sources = self._registry.drop(session)
        self.annotate(session.identity.session_id, reason=None, role=None, hosted=None)
        self.on_reaped.notify(session.identity, sources)

    def _look_at(self, session: Session) -> None:
        self._stale[session] = None
        self._wake.set()

    def _exited(self, pid: int) -> None:
        for session in list(self._registry.sessions.values()):
            if pid in _pids(session):
                self._look_at(session)


def _pids(session: Session) -> set[int]:
    pieces = (piece for piece in session.pieces.values() if isinstance(piece, Status | Record))
    return {piece.process.pid for piece in pieces if piece.process}


def _edits(piece: Piece | None) -> tuple[tuple[str, float], ...]:
    return piece.edits if isinstance(piece, Turn) else ()


def _lasting(agent: Agent | None) -> tuple[object, ...]:
    """What a restart can't read again from the agent's files, and so is stored before it is told.

    A live session's other changes are stored a moment later, so that they never wait for the disk.
    """
    if agent is None:
        return ()
    finished = None if agent.lifecycle.live else (agent.lifecycle, agent.since)
    return finished, agent.pid, agent.aliases
