"""Putting an Agent together: the evidence, plus its place, terminal and context gauge."""

from dataclasses import asdict
from typing import Any

from agent_hub.daemon.agent import Agent
from agent_hub.daemon.context import Gauge, Window, gauge
from agent_hub.daemon.evidence import Record, Status, Turn
from agent_hub.daemon.identity import Identity
from agent_hub.daemon.ports import Agents, Processes
from agent_hub.daemon.presence import Evidence, classify
from agent_hub.daemon.session import Session, standing
from agent_hub.daemon.store.projects import Projects


class Portraits:
    def __init__(
        self, projects: Projects, processes: Processes, agents: Agents, overrides: dict[str, int]
    ) -> None:
        """`overrides` maps a model to the window that the user declared for it."""
        self._projects, self._processes = projects, processes
        self._agents, self._overrides = agents, overrides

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
        table = self._agents.windows(agent)
        if table is None:
            return Gauge(used)
        windows = [Window(self._overrides[model], "config")] if model in self._overrides else []
        if reported:
            windows.append(Window(reported, "reported"))
        return gauge(used, peak, [*windows, *table.candidates(model, cwd, pid)])

    async def of_session(
        self, session: Session, witness: Status | Record | None, notes: dict[str, Any]
    ) -> Agent:
        identity, before = session.identity, session.agent
        fields = session.describe(witness)
        live = fields["lifecycle"].live
        if not live and before and not session.pieces:
            # Restored, with nothing new to say.
            unseen = before.unseen and session.seen_at < before.since
            return before.model_copy(update=notes | {"unseen": unseen})

        pid = fields["pid"]
        own = live and pid is not None and not (isinstance(witness, Status) and witness.shared)
        cwd = fields["cwd"] or (before and before.cwd) or (own and self._processes.cwd(pid)) or None
        if cwd:
            place = await self._projects.note(cwd, live=live and not (before and before.project))
            fields |= {"cwd": cwd, "project": place.project, "worktree": place.worktree}
            if live or not fields["branch"]:
                fields["branch"] = place.branch or fields["branch"]
        if own:
            fields["terminal"] = self._processes.terminal(pid)
        fields |= asdict(self._measure(session, fields, pid if own else None))
        return Agent(**self._names(identity, cwd), **(fields | notes))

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

    def _names(self, identity: Identity, cwd: str | None) -> dict[str, Any]:
        uuid = identity.sdk_uuid
        return {
            "session_id": identity.session_id,
            "aliases": list(identity.aliases),
            "agent": identity.agent,
            "sdk_uuid": uuid,
            "resume_command": uuid and self._agents.resume_command(identity.agent, uuid, cwd),
        }

    def _measure(self, session: Session, fields: dict[str, Any], pid: int | None) -> Gauge:
        record, turn, model = session.newest(Record), session.newest(Turn), fields["model"]
        reported = record.context_window if record else None
        if session.reported_window and not reported:
            reported_for, tokens = session.reported_window
            if reported_for in (None, model):
                reported = tokens
        if reported:
            session.reported_window = (model, reported)
        return self.gauge(
            session.identity.agent,
            model=model,
            used=fields["used_tokens"],
            peak=turn.peak_tokens if turn else 0,
            reported=reported,
            cwd=fields["cwd"],
            pid=pid,
        )
