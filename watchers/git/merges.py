"""Finishing a session's work: a merge or a pull request, its line in the task, and the worktree."""

import asyncio
import contextlib
from collections import defaultdict
from functools import partial

from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.board.model import Task, TaskStatus
from agent_hub.daemon.board.service import ProjectBoard
from agent_hub.daemon.core.actor import Caller
from agent_hub.daemon.core.errors import Conflict, HubError, Unavailable
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.daemon.git.merges import (
    MergeConflict,
    Merged,
    MergedTask,
    MergeOffer,
    PullRequest,
    WorktreeRemoval,
)
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.identity import Identity
from agent_hub.watchers.git import merging, programs, pull_requests, worktree_removal
from agent_hub.watchers.git.commits import read_commit
from agent_hub.watchers.git.reviews import Reviews, SessionWork
from agent_hub.watchers.system.shell import user_environment

# This is longer than each program's own deadline, so that an error names the program that hung.
MERGE_LIMITS = Limits(seconds=4 * programs.TIMEOUT_SECONDS, threads_per_key=1)


class Merges:
    def __init__(self, reviews: Reviews, boards: Boards, queue: WorkQueue) -> None:
        self._reviews, self._boards, self._queue = reviews, boards, queue
        self._tasks_dir = reviews.tasks_dir
        # A project's merges take turns, and each looks at the branches only when its turn comes.
        self._turns: defaultdict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def offer(self, agent: Agent) -> MergeOffer:
        """Run every check of a merge, and change nothing."""
        work = await self._reviews.work_of(agent)
        span, run = work.span, self._reviews.queue.run
        what, refusal = f"Trying a merge in {span.project}", None
        try:
            await run(span.project, what, merging.plan, span, None, self._tasks_dir)
        except (Conflict, Unavailable) as error:
            refusal = error
        environment = await user_environment()
        return MergeOffer(
            head=span.head,
            base_branch=span.base_branch,
            merged=span.contained and span.start != span.head and span.branch != span.base_branch,
            refusal=str(refusal) if refusal else None,
            conflicts=refusal.files if isinstance(refusal, MergeConflict) else [],
            pull_request=await run(
                span.project, what, pull_requests.is_possible, span, environment
            ),
            worktree=await self._assess(work),
        )

    async def merge(self, agent: Agent, head: str | None, caller: Caller) -> Merged:
        environment = await user_environment()
        async with self._turns[agent.project]:
            work = await self._reviews.work_of(agent)
            span, reviewed = work.span, head or work.base.shown_head
            sha = await self._queue.run(
                span.project,
                f"The merge in {span.project}",
                partial(merging.merge, span, reviewed, self._tasks_dir, environment),
            )
        assert span.head and span.base_branch
        merged = Merged(
            session_id=agent.session_id, sha=sha, head=span.head, base_branch=span.base_branch
        )
        # The merge is made, so no later failure may read as a refusal.
        with contextlib.suppress(HubError):
            await self._reviews.bases.note_merged(work.base, span.start, span.head)
            merged.worktree = await self._assess(await self._reviews.work_of(agent))
        line = f"merged {span.branch or span.head[:12]} into {span.base_branch} as {sha[:12]}"
        await self._log(work, merged, line, caller)
        return merged

    async def open_pull_request(
        self, agent: Agent, head: str | None, caller: Caller
    ) -> PullRequest:
        environment = await user_environment()
        async with self._turns[agent.project]:
            work = await self._reviews.work_of(agent)
            span, reviewed = work.span, head or work.base.shown_head
            opened = await self._queue.run(
                span.project,
                f"The pull request of {span.branch}",
                partial(
                    pull_requests.open_pull_request, span, reviewed, self._tasks_dir, environment
                ),
            )
        await self._log(work, opened, f"pushed {opened.head[:12]} to {opened.url}", caller)
        return opened

    async def remove_worktree(self, agent: Agent, *, with_ignored: bool) -> WorktreeRemoval:
        environment = await user_environment()
        async with self._turns[agent.project]:
            work = await self._reviews.work_of(agent)
            occupants = self._occupants(work.base.worktree)
            return await self._queue.run(
                work.span.project,
                f"Removing {work.base.worktree}",
                partial(worktree_removal.remove, work.span, occupants, with_ignored, environment),
            )

    async def _assess(self, work: SessionWork) -> WorktreeRemoval | None:
        occupants = self._occupants(work.base.worktree)
        what = f"Looking through {work.base.worktree}"
        return await self._reviews.queue.run(
            work.span.project, what, worktree_removal.assess, work.span, occupants
        )

    def _occupants(self, worktree: str) -> list[str]:
        return [
            agent.session_id
            for agent in self._reviews.sessions.live()
            if agent.worktree and f"{agent.worktree}/".startswith(f"{worktree}/")
        ]

    async def _log(
        self, work: SessionWork, answer: Merged | PullRequest, line: str, caller: Caller
    ) -> None:
        project = work.span.project
        try:
            board = await self._boards.of(project)
            if (task := await _task_of(board, work.agent)) is None:
                return
            if isinstance(answer, Merged):
                what = f"Reading the commit {answer.sha[:12]}"
                made = await self._reviews.queue.run(
                    project, what, read_commit, project, answer.sha
                )
                await board.log_commit(
                    task.id, caller, sha=made.sha, subject=made.subject or "", files=[*made.files]
                )
            await board.log(task.id, line, caller)
            task, policy = await board.detail(task.id), await board.policy()
        except HubError as error:
            answer.notices.append(f"It was not logged to the session's task: {error}")
            return
        # A task whose session ended before the review counts as in progress still.
        released = task.status is TaskStatus.ICEBOX and not policy.gated
        status = TaskStatus.IN_PROGRESS if released else task.status
        can_complete = status.held and TaskStatus.COMPLETE in policy.moves(status)
        answer.task = MergedTask(
            id=task.id,
            project=project,
            version=task.version,
            can_complete=can_complete,
            released=released and can_complete,
        )


async def _task_of(board: ProjectBoard, agent: Agent) -> Task | None:
    """Give the task that a session holds, or else the last that it held and nobody holds now."""
    if held := board.active_task(agent.session_id):
        return held
    names, free = Identity.of(agent).names, {t.id: t for t in board.tasks() if t.owner is None}
    left = [
        (event.at, task_id)
        for task_id, events in (await board.events()).items()
        for event in events
        if task_id in free and event.type == "status"
        if event.previous_owner in names
        or (event.to and event.to.held and event.agent_session in names)
    ]
    return free[max(left)[1]] if left else None
