"""The loop that applies board configs' time limits, also to boards that nobody looks at."""

import asyncio
from collections.abc import Callable, Iterable

from agent_hub.daemon.board import ageing, changes
from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.board.model import TaskStatus
from agent_hub.daemon.board.service import ProjectBoard
from agent_hub.daemon.core.actor import THE_HUB
from agent_hub.daemon.core.clock import Clock, wait_for_event
from agent_hub.daemon.core.errors import HubError, Invalid, NotFound, Unavailable
from agent_hub.daemon.core.health import Health

_ROUND_SECONDS = 60.0


class TaskArchiver:
    def __init__(
        self, boards: Boards, health: Health, roots: Callable[[], Iterable[str]], clock: Clock
    ) -> None:
        """`roots` lists the known projects. A removed one's board stays loaded."""
        self._boards, self._health, self._roots = boards, health, roots
        self._clock = clock
        self._wake = asyncio.Event()
        boards.on_announce(self._wake.set)

    async def run(self) -> None:
        while True:
            self._wake.clear()
            problems, roots = [], set(self._roots())
            for board in list(self._boards.loaded.values()):
                if board.cards.tasks and board.project in roots:
                    problems += await self._archive_old_tasks(board)
            self._health.problem("task archiving", problems[0] if problems else None)
            await wait_for_event(self._clock, self._wake, _ROUND_SECONDS)

    async def _archive_old_tasks(self, board: ProjectBoard) -> list[str]:
        try:
            limits = (await board.policy()).archive_after  # this also marks what is overdue
        except (Invalid, Unavailable):  # the board's list says what is wrong
            return []
        cards, problems = board.cards, []
        old = (
            ageing.to_archive(cards.tasks, cards.entries, limits, self._clock.now())
            if limits
            else []
        )
        for task_id in old:
            try:
                async with board.changing(task_id) as (task, change):
                    # Asked again, as the task may have been moved or labelled meanwhile.
                    if ageing.to_archive({task.id: task}, cards.entries, limits, change.at):
                        reason = ageing.describe(task.status, limits)
                        changes.move(task, change, TaskStatus.ARCHIVE, THE_HUB, reason=reason)
            except NotFound:
                continue
            except HubError as error:
                problems.append(f"{task_id} in {board.project}: {error}")
        return problems
