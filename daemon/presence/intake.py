"""How evidence enters presence. This is all of presence that an adapter gets."""

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.evidence import Piece, Record, Status, Subject
from agent_hub.daemon.presence.registry import SessionRegistry
from agent_hub.daemon.presence.reports import Report, ReportQueue


class EvidenceIntake:
    def __init__(self, registry: SessionRegistry, reports: ReportQueue, clock: Clock) -> None:
        self._registry, self._reports, self._clock = registry, reports, clock
        self.on_change, self.on_reaped = registry.on_change, registry.on_reaped

    def report(self, source: str, subject: Subject, piece: Piece) -> None:
        """Take what a source says now, in place of what it said before.

        Where the source is a watched file's path, it is read again before `dead` or `idle`.
        """
        if self._reports.put(source, Report(subject, piece)):
            self._registry.wake.set()

    def withdraw(self, source: str) -> None:
        """Note that a source is gone. That alone ends no session whose process runs."""
        if self._reports.withdraw(source, self._clock.now()):
            self._registry.wake.set()

    def retract(self, source: str, subject: Subject) -> None:
        """Drop what a source said, as if it had never spoken."""
        if self._reports.put(source, Report(subject, None)):
            self._registry.wake.set()

    def said(self, source: str) -> Piece | None:
        """Return what a source said last; after a restart, what was stored of it."""
        session = self._registry.of_source(source)
        return session.pieces.get(source) if session else None

    def own_reports(self, agent: str) -> list[tuple[Subject, Status | Record]]:
        """List what an agent has said itself of its processes, without what the hub inferred."""
        return self._reports.own_reports(agent)

    def peek(self, name: str) -> Agent | None:
        """Return a live or lately finished session by any of its whole ids."""
        return self._registry.agent(name)

    def live(self) -> list[Agent]:
        return self._registry.live()
