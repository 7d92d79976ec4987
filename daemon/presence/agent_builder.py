"""Putting an Agent together: the evidence, plus its place, terminal and context gauge."""

from collections.abc import Sequence
from typing import Any

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.context import ContextWindow, Gauge, gauge
from agent_hub.daemon.presence.evidence import Record, Status, Turn
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.presence.ports import Actions, Agents, Place, Processes
from agent_hub.daemon.presence.projects import Projects
from agent_hub.daemon.presence.resume import Resume
from agent_hub.daemon.presence.rule_input import Evidence
from agent_hub.daemon.presence.rules import classify
from agent_hub.daemon.presence.session import Lookup, Session, standing

_LOOKUP_SECONDS = 5


class AgentBuilder:
    def __init__(
        self,
        projects: Projects,
        processes: Processes,
        agents: Agents,
        actions: Actions,
        overrides: dict[str, int],
        clock: Clock,
        machine: str | None = None,
    ) -> None:
        """`overrides` maps a model to the window that the user declared for it."""
        self.machine = machine
        self._projects, self._processes, self._actions = projects, processes, actions
        self._agents, self._overrides, self._clock = agents, overrides, clock

    def gauge(
        self,
        agent: str,
        *,
        model: str | None,
        used: int | None,
        peak: int = 0,
        reported: int | None = None,
        cwd: str | None = None,
        pid: int | None = None,
    ) -> Gauge:
        """Measure a session's context. `peak` is the largest prompt that it has sent."""
        return self._gauge(model, used, peak, reported, self._windows(agent, model, cwd, pid))

    async def of_session(
        self, session: Session, witness: Status | Record | None, notes: dict[str, Any]
    ) -> Agent:
        before, fields = session.agent, session.describe(witness)
        live = fields["lifecycle"].live
        if not live and before and not session.pieces:
            # It was restored from the last run, and no source has reported on it since.
            unseen = before.unseen and session.seen_at < before.since
            return self.with_actions(before.model_copy(update=notes | {"unseen": unseen}))

        # The process tells of the session only while it runs, and serves no other.
        shared = isinstance(witness, Status) and witness.shared
        pid = fields["pid"] if live and not shared else None
        cwd = fields["cwd"] or (before and before.cwd) or (pid and self._processes.cwd(pid)) or None
        found = await self._look_up(session, fields["model"], cwd, pid)
        if place := found.place:
            fields |= {"cwd": cwd, "project": place.project, "worktree": place.worktree}
            if live or not fields["branch"]:
                fields["branch"] = place.branch or fields["branch"]
        turn = session.newest(Turn)
        measured = self._gauge(
            fields["model"],
            fields["used_tokens"],
            turn.peak_tokens if turn else 0,
            session.window_reported_for(fields["model"]),
            found.windows,
        )
        shown_by = pid or (witness.terminal_pid if live and isinstance(witness, Status) else None)
        fields["terminal"] = self._processes.terminal(shown_by) if shown_by else None
        agent = Agent(**found.names, **(fields | vars(measured) | notes))
        return self.with_actions(agent, shared=shared)

    def with_actions(self, agent: Agent, *, shared: bool = False) -> Agent:
        """Fill in what the user can do to a session, which follows from its other fields."""
        offer = self._actions.offer(agent, shared=shared)
        agent.can, agent.cannot = offer.can, offer.cannot
        agent.takes_peer_messages = offer.takes_peer_messages
        return agent

    async def _look_up(
        self, session: Session, model: str | None, cwd: str | None, pid: int | None
    ) -> Lookup:
        """Read the disk at each change of state, but not for each line of a busy turn."""
        identity, verdict, before = session.identity, session.verdict, session.agent
        # Counting from each session's own verdict keeps them from all reading at one moment.
        period = (self._clock.monotonic() - session.judged_at) // _LOOKUP_SECONDS
        key = (identity, model, cwd, pid, session.job(), session.judged_at, period)
        if session.lookup is None or session.lookup.key != key:
            starts = bool(verdict and verdict.lifecycle.live and not (before and before.project))
            place = await self._projects.note(cwd, live=starts) if cwd else None
            windows = self._windows(identity.agent, model, cwd, pid)
            names = self._names(identity, cwd, session, place)
            session.lookup = Lookup(key, place, windows, names)
        return session.lookup

    def of_history(self, identity: Identity, stored: Agent | None) -> Agent:
        """Give the Agent of a session that has left memory, or that presence never saw."""
        if stored:
            return stored.model_copy(update=self._names(identity, stored.cwd))
        verdict = classify(Evidence(), now=0.0)
        return Agent(
            **self._names(identity, None),
            **standing(verdict.lifecycle, None, unseen=False),
            lifecycle=verdict.lifecycle,
            since=verdict.since,
            reason=verdict.reason,
        )

    def resume(
        self,
        identity: Identity,
        cwd: str | None,
        session: Session | None = None,
        place: Place | None = None,
    ) -> Resume | None:
        """Give the command that resumes a session: in its folder, else in its project."""
        if identity.sdk_uuid is None:
            return None
        return self._agents.resume(
            identity.agent,
            identity.sdk_uuid,
            (cwd, (place or self._projects.locate(cwd)).project) if cwd else (),
            job=session.job() if session else None,
            files=session.pieces.keys() if session else (),
        )

    def _names(
        self,
        identity: Identity,
        cwd: str | None,
        session: Session | None = None,
        place: Place | None = None,
    ) -> dict[str, Any]:
        resume = self.resume(identity, cwd, session, place)
        return {
            "session_id": identity.session_id,
            "aliases": list(identity.aliases),
            "agent": identity.agent,
            "machine": self.machine,
            "sdk_uuid": identity.sdk_uuid,
            "resume_command": resume.shell_line() if resume else None,
        }

    def _windows(
        self, agent: str, model: str | None, cwd: str | None, pid: int | None
    ) -> Sequence[ContextWindow] | None:
        table = self._agents.windows(agent)
        return table.candidates(model, cwd, pid) if table else None

    def _gauge(
        self,
        model: str | None,
        used: int | None,
        peak: int,
        reported: int | None,
        candidates: Sequence[ContextWindow] | None,
    ) -> Gauge:
        if candidates is None:
            return Gauge(used)
        windows = (
            [ContextWindow(self._overrides[model], "config")] if model in self._overrides else []
        )
        if reported:
            windows.append(ContextWindow(reported, "reported"))
        return gauge(used, peak, [*windows, *candidates])
