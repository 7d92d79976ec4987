"""What features ask about sessions. Nothing here changes one."""

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.presence.agent import Agent, Lifecycle
from agent_hub.daemon.presence.agent_builder import AgentBuilder
from agent_hub.daemon.presence.evidence import Liveness, Process, Record, Status, Turn
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.presence.identity_store import IdentityStore
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.ports import Processes
from agent_hub.daemon.presence.registry import SessionRegistry
from agent_hub.daemon.presence.resume import Resume
from agent_hub.daemon.presence.session import list_order
from agent_hub.daemon.presence.timeline import Mark
from agent_hub.daemon.presence.verdict_store import VerdictStore


class Sessions:
    """Every live session, and those that finished within `keep_seconds`."""

    def __init__(
        self,
        *,
        registry: SessionRegistry,
        notes: SessionNotes,
        identities: IdentityStore,
        verdicts: VerdictStore,
        agent_builder: AgentBuilder,
        processes: Processes,
        clock: Clock,
        keep_seconds: float,
    ) -> None:
        self.identities, self.agent_builder = identities, agent_builder
        self._registry, self._notes, self._verdicts = registry, notes, verdicts
        self._processes, self._clock, self._keep_seconds = processes, clock, keep_seconds
        self.on_change, self.on_edits = registry.on_change, registry.on_edits
        self.on_reaped, self.on_turn = registry.on_reaped, registry.on_turn

    def live(self) -> list[Agent]:
        return self._registry.live()

    def any_live(self) -> bool:
        """Tell whether any session is known to be live. An `unknown` one is not."""
        agents = (session.agent for session in self._registry.sessions.values())
        return any(a and a.lifecycle.live and a.lifecycle is not Lifecycle.UNKNOWN for a in agents)

    def recent(self) -> list[Agent]:
        """List the live sessions and those that finished lately, in the order of need."""
        horizon = self._clock.now() - self._keep_seconds
        sessions = self._registry.sessions.values()
        return sorted(
            (s.agent for s in sessions if s.agent and s.is_recent(horizon)), key=list_order
        )

    def peek(self, name: str) -> Agent | None:
        """Return a live or lately finished session by any of its whole ids."""
        return self._registry.agent(name)

    def by_pid(self, pid: int) -> list[Agent]:
        """List the live sessions of a process. Only one that serves many has several."""
        return [agent for agent in self.live() if agent.pid == pid]

    def holders(self, session_id: str) -> set[int]:
        """Give the pids here that hold a session. A resume in a second terminal makes two."""
        session = self._registry.find(session_id)
        held = (s.process for s in (session.statuses() if session else ()) if s.released is None)
        return {each.pid for each in held if self._processes.probe(each) is Liveness.ALIVE}

    def own_processes(self, session_id: str) -> list[Process]:
        """List the processes that hold a session and serve no other, as its evidence names them."""
        session = self._registry.find(session_id)
        if session is None or session.agent is None:
            return []
        if statuses := session.statuses():
            held = [s.process for s in statuses if not (s.released or s.shared or s.doubt)]
        else:
            record = session.newest(Record)
            held = [record.process] if record and record.process else []
        others = {agent.pid for agent in self.live() if agent is not session.agent}
        return [process for process in held if process.pid not in others]

    def live_evidence(self, session_id: str) -> dict[str, Status | Record]:
        """Give, by source, each status and record that says that a process holds the session."""
        session = self._registry.find(session_id)
        return {
            source: piece
            for source, piece in (session.pieces.items() if session else ())
            if isinstance(piece, Status | Record) and not piece.withdrawn
            if not (piece.released if isinstance(piece, Status) else piece.ended_at)
            if piece.process is None or self._processes.probe(piece.process) is not Liveness.GONE
        }

    def is_shared(self, session_id: str) -> bool:
        """Tell whether the session's process serves many, so that its pid names none of them."""
        session = self._registry.find(session_id)
        return session is not None and any(status.shared for status in session.statuses())

    async def resolve(self, name: str) -> Identity:
        """Find any session by any id, or a unique start of one. Raises NotFound or Conflict."""
        return await self.identities.resolve(name)

    async def last_known(self, name: str) -> Agent:
        """Return what presence last knew of a session, also long after its end.

        `History.agent` adds what the transcript of a finished one tells.
        """
        identity = await self.resolve(name)
        if agent := self.peek(identity.session_id):
            return self.with_resume_command(agent)
        stored = await self._verdicts.get(identity.session_id)
        agent = self.agent_builder.of_history(identity, stored.agent if stored else None)
        notes = self._notes.fields(identity, live=False)
        return self.agent_builder.with_actions(agent.model_copy(update=notes))

    async def resume(self, name: str, cwd: str | None = None) -> Resume | None:
        """Give the parts of the command that resumes a session, as the disk is now.

        `cwd` is for a session that presence never saw, whose folder only its transcript tells.
        """
        agent, identity = await self.last_known(name), await self.resolve(name)
        return self.agent_builder.resume(
            identity, agent.cwd or cwd, self._registry.find(identity.session_id)
        )

    def with_resume_command(self, agent: Agent) -> Agent:
        """Renew a finished session's resume command, as its folder may have gone since its end."""
        session = self._registry.find(agent.session_id)
        if session is None or agent.lifecycle.live:
            return agent
        resume = self.agent_builder.resume(session.identity, agent.cwd, session)
        return agent.model_copy(update={"resume_command": resume and resume.shell_line()})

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
