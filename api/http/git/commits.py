"""A task's commits: logging one to its committer's task, and showing what it changed."""

import dataclasses

from pydantic import Field

from agent_hub.api.http.caller import identify
from agent_hub.api.http.git.edits import InCheckout, checkout
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.board.model import Task, TaskStatus
from agent_hub.daemon.board.service import ProjectBoard
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.actor import Caller
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.git.collisions import FileEdit
from agent_hub.daemon.git.model import CommitCredit, CommitReport, FileDiff, Sha
from agent_hub.watchers.git.commits import amended_by, file_diff, read_commit

routes = Routes()


class DiffQuery(Input):
    project: str
    sha: Sha
    file: str = Field(max_length=4096, description="From the repository's root.")


@routes.get("/api/board/task/{id}/diff", access=Access.READ)
async def diff(call: ApiCall, id: str, query: DiffQuery) -> FileDiff:
    """Give the unified diff of one file in one commit."""
    project = call.project(query.project)
    await (await call.hub.boards.of(project)).detail(id)
    what = f"`git diff-tree` in {project}"
    return await call.hub.git_queue.run(project, what, file_diff, project, query.sha, query.file)


@routes.post("/api/git/commit")
async def report_commit(call: ApiCall, query: InCheckout, body: CommitReport) -> CommitCredit:
    """Credit a commit to the caller, and log it to the task that the caller holds."""
    project, worktree = await checkout(call, query)
    caller = dataclasses.replace(await identify(call, body.agent_session), source="git")
    queue, what = call.hub.git_queue, f"Reading commit {body.sha} in {worktree}"
    commit = await queue.run(worktree, what, read_commit, worktree, body.sha)
    if caller.session_id:
        await call.hub.edits.store.add_committer(project, commit.sha, caller.session_id)
    # An edit is pending if it is newer than its file's last commit, so those left are dated anew.
    left = [
        FileEdit(session_id, project, worktree, path, call.hub.clock.now())
        for path in body.left.keys() & commit.files
        for session_id in body.left[path]
    ]
    await call.hub.edits.renew(left)
    tasks, logged = await call.hub.boards.of(project), False
    if task := _active_task(tasks, caller):
        logged = await tasks.log_commit(
            task.id,
            caller,
            sha=commit.sha,
            subject=commit.subject or "",
            files=list(commit.files),
            amends=await queue.run(worktree, what, amended_by, worktree, commit.sha),
        )
    task_id = task.id if task else None
    return CommitCredit(
        sha=commit.sha, session_id=caller.session_id, task_id=task_id, logged=logged
    )


def _active_task(tasks: ProjectBoard, caller: Caller) -> Task | None:
    """A person may hold many tasks at once, and then nothing says which one a commit is for."""
    if caller.session_id:
        return tasks.active_task(caller.session_id)
    started = [task for task in tasks.tasks() if task.status is TaskStatus.IN_PROGRESS]
    own = [task for task in started if task.agent_session == caller.actor.id]
    return own[0] if caller.is_person and len(own) == 1 else None
