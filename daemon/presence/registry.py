"""The sessions in memory, and which of them each source and each subject belongs to."""

import asyncio
from dataclasses import replace

from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.evidence import Record, Status, Subject, Turn
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.presence.identity_store import IdentityStore
from agent_hub.daemon.presence.reports import Report, ReportQueue
from agent_hub.daemon.presence.session import Session, list_order
from agent_hub.daemon.presence.timeline import LifecycleLog
from agent_hub.daemon.presence.verdict import Verdict
from agent_hub.daemon.presence.verdict_store import StoredSource, StoredVerdict, VerdictStore

REPLACED = "Its process went on to another session, as after /clear"


class SessionRegistry:
    def __init__(
        self, identities: IdentityStore, verdicts: VerdictStore, reports: ReportQueue
    ) -> None:
        self._identities, self._verdicts, self._reports = identities, verdicts, reports
        self.sessions: dict[str, Session] = {}
        self._by_name: dict[str, Session] = {}
        self._by_subject: dict[Subject, Session] = {}
        self._by_source: dict[str, Session] = {}
        # The sessions to judge again. `wake` is set whenever the loop has something to do.
        self.stale: dict[Session, None] = {}
        self.wake = asyncio.Event()
        # The Agent before (None if it is new to the hub) and after.
        self.on_change: Listeners[[Agent | None, Agent]] = Listeners()
        # The hub id of a session whose edited files changed.
        self.on_edits: Listeners[[str]] = Listeners()
        # A source has told where a session's turn stands. For some agents it is a transcript.
        self.on_turn: Listeners[[str]] = Listeners()
        # A finished session leaves memory: its identity, and the sources that spoke of it.
        self.on_reaped: Listeners[[Identity, list[str]]] = Listeners()

    def find(self, name: str) -> Session | None:
        """Look a session up by any of its whole ids."""
        return self.sessions.get(name) or self._by_name.get(name)

    def agent(self, name: str) -> Agent | None:
        session = self.find(name)
        return session.agent if session else None

    def live(self) -> list[Agent]:
        agents = (session.agent for session in self.sessions.values())
        return sorted((agent for agent in agents if agent and agent.lifecycle.live), key=list_order)

    def mark_stale(self, session: Session) -> None:
        self.stale[session] = None
        self.wake.set()

    def holds(self, session: Session) -> bool:
        """Tell whether it is still here, and was neither merged nor reaped."""
        return self.sessions.get(session.identity.session_id) is session

    def of_source(self, source: str) -> Session | None:
        return self._by_source.get(source)

    def restore(self, stored: StoredVerdict, now: float) -> Session:
        """Take up a session from the last run.

        Its witness counts as withdrawn until a watcher finds the file again. So one that exited
        cleanly meanwhile is ended, and one that left its file behind is dead.
        """
        agent, witness = stored.agent, stored.witness
        identity = Identity(agent.session_id, agent.agent, agent.sdk_uuid, tuple(agent.aliases))
        session = self.sessions[agent.session_id] = _revived(identity, stored)
        self._by_name |= dict.fromkeys(identity.names, session)
        if witness and agent.lifecycle.live:
            if witness.kind == "record" or witness.process is None:
                session.pieces[witness.source] = Record(
                    agent.since, witness.process, withdrawn=True
                )
            else:
                released = "It was closed while the hub was down"
                shared = witness.kind == "shared"
                session.pieces[witness.source] = Status(
                    witness.process,
                    now,
                    withdrawn=True,
                    shared=shared,
                    released=released if shared else None,
                )
            self._by_source[witness.source] = session
        return session

    async def place(self, source: str, report: Report, now: float) -> list[Session]:
        """Hand a report to its session, and return the sessions that it changed."""
        former, piece = self._by_source.get(source), report.piece
        if piece is None:
            self._reports.drop(source)
            self._by_source.pop(source, None)
            return [former] if former and former.pieces.pop(source, None) else []
        started_at = piece.started_at if isinstance(piece, Status | Record) else None
        session = await self._session(report.subject, started_at or now)
        former = self._by_source.get(source)  # a merge may have moved it
        self._by_source[source] = session
        session.pieces[source] = piece
        if isinstance(piece, Turn):
            self.on_turn.notify(source)
        if former is None or former is session:
            return [session]
        lives = former.verdict is None or former.verdict.lifecycle.live
        match former.pieces.pop(source), piece:
            case Status() as old, Status() if lives and old.process.start == piece.process.start:
                former.pieces[source] = replace(old, released=REPLACED, at=now)
            case Status() as old, _:  # another process got the same pid, and so the same file
                former.pieces[source] = old
            case Record() as old, _:
                former.pieces[source] = replace(old, ended_at=old.ended_at or now)
        return [former, session]

    def drop(self, session: Session) -> list[str]:
        """Let go of a session, and return the sources that spoke of it."""
        del self.sessions[session.identity.session_id]
        self._by_name = {k: s for k, s in self._by_name.items() if s is not session}
        self._by_subject = {k: s for k, s in self._by_subject.items() if s is not session}
        sources = [source for source in session.pieces if self._by_source.get(source) is session]
        for source in sources:
            del self._by_source[source]
            self._reports.drop(source)
        return sources

    async def _session(self, subject: Subject, started_at: float) -> Session:
        if session := self._by_subject.get(subject):
            return session
        identity = await self._identities.identify(subject, started_at)
        session = self.sessions.get(identity.session_id)
        if session is None:
            stored = await self._verdicts.get(identity.session_id)
            session = _revived(identity, stored) if stored else Session(identity)
            self.sessions[identity.session_id] = session
        session.identity = identity
        for alias in identity.aliases:
            twin = self.sessions.get(alias)
            if twin and twin.identity.agent == identity.agent:
                self._absorb(session, twin)
        self._by_subject[subject] = session
        self._by_name |= dict.fromkeys(identity.names, session)
        return session

    def _absorb(self, session: Session, twin: Session) -> None:
        del self.sessions[twin.identity.session_id]
        session.pieces |= twin.pieces
        session.seen_at = max(session.seen_at, twin.seen_at)
        self._by_source.update({k: session for k, s in self._by_source.items() if s is twin})
        self._by_subject.update({k: session for k, s in self._by_subject.items() if s is twin})


def _revived(identity: Identity, stored: StoredVerdict) -> Session:
    agent = stored.agent
    verdict = Verdict(agent.lifecycle, agent.reason, agent.since, agent.waiting_for)
    session = Session(
        identity, verdict=verdict, judged_at=stored.judged_at, agent=agent, seen_at=stored.seen_at
    )
    session.timeline = LifecycleLog(stored.marks)
    session.settled_at = agent.since if agent.unseen else 0.0
    if agent.context_source == "reported" and agent.context_window:
        session.reported_window = (agent.model, agent.context_window)
    return session


def witness_of(session: Session, piece: Status | Record | None) -> StoredSource | None:
    source = next((source for source, p in session.pieces.items() if p is piece), None)
    if piece is None or source is None:
        return None
    if isinstance(piece, Record):
        return StoredSource(source, "record", piece.process)
    return StoredSource(
        source, "shared" if piece.shared or piece.doubt else "status", piece.process
    )
