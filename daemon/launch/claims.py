"""Claiming a task for a session that is being started, and taking that claim back."""

import contextlib
from collections.abc import AsyncIterator

from agent_hub.daemon.board import history, rules
from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.board.model import TaskDetail, TaskStatus
from agent_hub.daemon.board.requests import TaskMove
from agent_hub.daemon.core.actor import THE_HUB, Caller, Executor
from agent_hub.daemon.core.errors import Conflict, NotFound
from agent_hub.daemon.launch.attempts import StartAttempt, UnclaimedTask


class StartClaims:
    def __init__(self, boards: Boards) -> None:
        self._boards = boards
        # The project and id of each task for which a start is under way.
        self._reserved: set[tuple[str, str]] = set()

    @contextlib.asynccontextmanager
    async def reserved(
        self, attempt: StartAttempt, task_id: str, version: str | None
    ) -> AsyncIterator[TaskDetail]:
        """Check that a new session may claim a task, and keep other starts from it meanwhile."""
        board = await self._boards.of(attempt.project)
        detail = await board.detail(task_id)
        newcomer = Caller("hub", Executor(session_id=attempt.id, agent=attempt.agent))
        async with board.changing(task_id) as (task, change):
            rules.check_unchanged(task, version or detail.version, None)
            rules.check_unchanged(task, detail.version, None)
            policy, tasks = await board.policy(), board.cards.tasks
            rules.check(
                rules.Move(task, change.body, TaskStatus.IN_PROGRESS, newcomer, policy, tasks)
            )
            attempt.task = UnclaimedTask(**dict(task), claim=change.claim)
        key = (attempt.project, task.id)
        if key in self._reserved:
            raise Conflict(f"Another agent is being started on {task.id}.")
        self._reserved.add(key)
        try:
            yield detail
        finally:
            self._reserved.remove(key)

    async def claim(self, attempt: StartAttempt, session: Caller) -> None:
        """Claim the version of the task that was reserved, as that is the text in the prompt."""
        if before := attempt.task:
            move = TaskMove(
                task_id=before.id,
                to=TaskStatus.IN_PROGRESS,
                version=before.version,
                reason="an agent was started on it",
            )
            await (await self._boards.of(attempt.project)).move(move, session)

    async def undo(self, attempt: StartAttempt) -> None:
        """Put the task back as it was, unless somebody has moved it since the claim."""
        before, session_id = attempt.task, attempt.session_id
        if before is None or session_id is None:
            return
        board = await self._boards.of(attempt.project)
        with contextlib.suppress(NotFound):  # its file was deleted
            async with board.changing(before.id) as (task, change):
                if (task.status, task.agent_session) != (TaskStatus.IN_PROGRESS, session_id):
                    return
                change.claim = before.claim
                change.fields |= {
                    "status": before.status.value,
                    "started": before.started,
                    "agent_session": before.agent_session,
                }
                moved = {"from_": task.status, "to": before.status}
                reason = "its agent did not start"
                change.events.append(
                    history.event("status", THE_HUB, change.at, reason=reason, **moved)
                )
