"""The loop that applies board configs' time limits, also to boards that nobody looks at."""

import asyncio

from agent_hub.daemon.board import ageing, changes
from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.board.model import TaskStatus
from agent_hub.daemon.board.service import ProjectBoard
from agent_hub.daemon.core.actor import THE_HUB
from agent_hub.daemon.core.clock import Clock, wait_for_event
from agent_hub.daemon.core.errors import HubError, Invalid, NotFound, Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.rotation import Rotation
from agent_hub.daemon.presence.projects import Projects

# The boards take turns, so that more of them cost no more CPU.
_ROUND_SECONDS, _BOARDS_AT_ONCE = 60.0, 20


class TaskArchiver:
    def __init__(self, boards: Boards, health: Health, projects: Projects, clock: Clock) -> None:
        self._boards, self._health, self._clock = boards, health, clock
        # A removed project's board may stay loaded, but is left alone.
        self._turns = Rotation[str](_BOARDS_AT_ONCE)
        projects.active.on_added(self._turns.add)
        projects.active.on_removed(self._turns.discard)
        self._announced: set[str] = set()
        self._problems: dict[str, str] = {}
        self._wake = asyncio.Event()
        boards.on_announce(self._look_soon)

    async def run(self) -> None:
        next_round = self._clock.monotonic() + _ROUND_SECONDS
        while True:
            self._wake.clear()
            due, self._announced = self._announced | self._problems.keys(), set()
            if self._clock.monotonic() >= next_round:
                next_round = self._clock.monotonic() + _ROUND_SECONDS
                due.update(self._turns.next_round())
            for project in due:
                self._problems.pop(project, None)
                board = self._boards.loaded.get(project) if project in self._turns else None
                if board and board.cards.tasks and (failed := await self._archive_old_tasks(board)):
                    self._problems[project] = failed[0]
            self._health.problem("task archiving", next(iter(self._problems.values()), None))
            await wait_for_event(self._clock, self._wake, next_round - self._clock.monotonic())

    def _look_soon(self, project: str) -> None:
        self._announced.add(project)
        self._wake.set()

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
