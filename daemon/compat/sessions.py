"""The `sessions` that a user's adapter gets, with the methods that the released one had."""

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.intake import EvidenceIntake
from agent_hub.daemon.presence.loop import PresenceLoop
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.registry import SessionRegistry
from agent_hub.daemon.presence.reports import ReportQueue
from agent_hub.daemon.presence.sessions import Sessions


class ReleasedSessions(EvidenceIntake):
    """Adds the released methods for queries, notes and the loop, which users' adapters call."""

    def __init__(
        self,
        registry: SessionRegistry,
        reports: ReportQueue,
        clock: Clock,
        *,
        sessions: Sessions,
        notes: SessionNotes,
        loop: PresenceLoop,
    ) -> None:
        super().__init__(registry, reports, clock)
        self._loop = loop
        self.identities, self.on_edits = sessions.identities, sessions.on_edits
        self.any_live, self.recent = sessions.any_live, sessions.recent
        self.by_pid, self.holders = sessions.by_pid, sessions.holders
        self.is_shared, self.resolve = sessions.is_shared, sessions.resolve
        self.get, self.turn = sessions.last_known, sessions.turn
        self.edits, self.marks = sessions.edits, sessions.marks
        self.annotate, self.report_window = notes.annotate, notes.report_window
        self.look_again, self.settle, self.forget = loop.look_again, loop.settle, loop.forget

    async def mark_seen(self, name: str) -> Agent:
        await self._loop.mark_seen(name)
        return await self.get(name)
