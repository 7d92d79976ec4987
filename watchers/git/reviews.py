"""A session's changes: its base, what git finds since, and who made each change."""

import contextlib
from dataclasses import dataclass
from pathlib import PurePosixPath

from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict, HubError
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.daemon.git import authors, shell
from agent_hub.daemon.git.bases import BaseStore, SessionBase
from agent_hub.daemon.git.changes import Changes
from agent_hub.daemon.git.edits import EditTracker
from agent_hub.daemon.git.merges import name_some
from agent_hub.daemon.history.service import History
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.presence.projects import Projects
from agent_hub.daemon.presence.sessions import Sessions
from agent_hub.watchers.git.changes import Comparison, compare
from agent_hub.watchers.git.span import CommitSpan, first_base, span_of
from agent_hub.watchers.git.uncommitted import newest_messages

# Counting lines takes one of a project's threads at most, so the others stay free for requests.
REVIEW_LIMITS = Limits(seconds=25, threads_per_key=3)
_NEWEST_EDITS = 20_000


@dataclass(frozen=True, slots=True)
class SessionWork:
    agent: Agent
    base: SessionBase
    span: CommitSpan


@dataclass(frozen=True, kw_only=True)
class Reviews:
    sessions: Sessions
    notes: SessionNotes
    projects: Projects
    history: History
    edits: EditTracker
    bases: BaseStore
    queue: WorkQueue
    clock: Clock
    tasks_dir: str

    async def work_of(self, agent: Agent) -> SessionWork:
        """Find where a session's work begins and ends. Its base is recorded the first time."""
        project, worktree = agent.project, agent.worktree
        if agent.cwd and not worktree:  # it ended before the hub first ran
            place = self.projects.locate(agent.cwd)
            project, worktree = place.project, place.worktree
        if not (project and worktree):
            raise Conflict(
                f"{agent.session_id} works in {agent.cwd or 'an unknown folder'}, which is in no "
                "git repository, so its changes can't be shown or merged."
            )
        what = f"Reading the branches of {worktree}"
        if (base := await self.bases.get(agent.session_id, worktree)) is None:
            started_at = await self._start_of(agent)
            if noted := await self.bases.of_worktree(worktree, agent.branch):
                sha, branch = noted
            else:
                sha, branch = await self.queue.run(
                    project, what, first_base, project, worktree, started_at
                )
            base = SessionBase(agent.session_id, worktree, sha, branch, started_at)
            await self.bases.add(base)
        live = agent.lifecycle.live
        span = await self.queue.run(project, what, span_of, project, base, agent.branch, live)
        return SessionWork(agent, base, span)

    async def count_lines(self, agent: Agent) -> None:
        await self.changes(await self.work_of(agent))

    async def changes(
        self, work: SessionWork, *, diffs: bool = False, only: str | None = None
    ) -> Changes:
        """List the changes. A whole list also renews the count of lines on the Agent."""
        agent, base, span = work.agent, work.base, work.span
        what = f"Comparing the files of {base.worktree}"
        found = await self.queue.run(span.project, what, compare, span, diffs, only)
        await self.edits.catch_up()
        edits = await self.edits.store.edits_by([agent.session_id])
        by_others = await self._edited_by_others(work) if found.files else set()
        alone = not by_others and not self._has_company(work)
        if shared := span.checkout == span.project or not alone:
            own = {edit.path for edit in edits if edit.worktree == base.worktree}
            await self._name_authors(work, found, own, by_others)
        if only is None and self.sessions.peek(agent.session_id):
            lines = authors.line_count(found.files, alone=alone)
            if lines != agent.lines:
                self.notes.annotate(agent.session_id, lines=lines)
        if span.checkout is None:
            found.notices.append(
                "The checkout is gone or on another branch now, so only commits are shown."
            )
        if elsewhere := sorted({edit.worktree for edit in edits} - {base.worktree}):
            found.notices.append(
                f"The session also edited files in {name_some(elsewhere)}, which are not shown."
            )
        return Changes(
            session_id=agent.session_id,
            worktree=base.worktree,
            base=span.start,
            head=span.head,
            branch=span.branch,
            base_branch=span.base_branch,
            commits=found.commits,
            files=found.files,
            added=sum(file.added for file in found.files),
            removed=sum(file.removed for file in found.files),
            shared=shared,
            notices=found.notices + authors.notices(found.files),
            diff=None if only is None else found.files[0].diff,
        )

    async def _start_of(self, agent: Agent) -> float:
        now = self.clock.now()
        with contextlib.suppress(HubError):  # it has had no prompt yet
            return min((await self.history.chat(agent.session_id)).started_at or now, now)
        return now

    def _has_company(self, work: SessionWork) -> bool:
        return any(
            other.worktree == work.base.worktree and other.session_id != work.agent.session_id
            for other in self.sessions.recent()
            if other.lifecycle.live or other.since > work.base.started_at
        )

    async def _edited_by_others(self, work: SessionWork) -> set[str]:
        return {
            edit.path
            for edit in await self.edits.store.edits_in(work.span.project, _NEWEST_EDITS)
            if edit.worktree == work.base.worktree and edit.at >= work.base.started_at
            if edit.session_id != work.agent.session_id
        }

    async def _name_authors(
        self, work: SessionWork, found: Comparison, own: set[str], others: set[str]
    ) -> None:
        session_id, base = work.agent.session_id, work.base
        earlier = {path for path, at in found.changed_at.items() if at < base.started_at}
        if open_cases := {p: found.changed_at[p] for p in found.changed_at.keys() - own - earlier}:
            with contextlib.suppress(HubError):  # with no transcript, they stay unknown
                messages = await newest_messages(self.history, session_id)
                what = f"Reading the shell commands of {session_id}"
                own |= await self.queue.run(
                    work.span.project, what, shell.written, messages, open_cases
                )
        # The hub writes the task files, so one that the session did not edit is not its change.
        tasks = f"{PurePosixPath(self.tasks_dir)}/"
        others |= {file.path for file in found.files if file.path.startswith(tasks)} - own
        for file in found.files:
            file.by = authors.author_of(file, own=own, others=others, earlier=earlier)
