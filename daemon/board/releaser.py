"""The loop that hands over, releases and gives back the tasks of owners that are gone."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from agent_hub.daemon.board import changes, release, rules
from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.board.model import Task, TaskStatus
from agent_hub.daemon.board.release import Claim, Ownership
from agent_hub.daemon.board.service import ProjectBoard
from agent_hub.daemon.core.actor import THE_HUB, Caller
from agent_hub.daemon.core.clock import Clock, wait_for_event
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.history.model import Chat
from agent_hub.daemon.presence.agent import Agent, Lifecycle
from agent_hub.daemon.presence.identity import Identity

# A countdown is stored this often at least. What a crash loses of it only delays the release.
_SAVE_SECONDS = 30.0
_RETRY_SECONDS = 5.0
# A session that shows up in the owner's process later than this is no successor: pids are reused.
_SUCCESSOR_SECONDS = 30.0

# It does what is due for one task, and returns in how many seconds there is more to do.
_Step = Callable[[ProjectBoard, str], Awaitable[float | None]]


@dataclass(slots=True)
class _Absence:
    session_id: str
    # The monotonic time at which the absence began, not counting time when the daemon was down.
    since: float
    saved: float


class TaskReleaser:
    def __init__(
        self,
        boards: Boards,
        settings: Settings,
        health: Health,
        uncommitted: Callable[[str], Awaitable[list[str]]],
        chat: Callable[[str], Awaitable[Chat]],
        clock: Clock,
    ) -> None:
        """`uncommitted` lists the files that a session edited and that git has not got yet."""
        self._boards, self._settings, self._health = boards, settings, health
        self._owners, self._uncommitted, self._chat = boards.owners, uncommitted, chat
        self._clock = clock
        self._absences: dict[tuple[str, str], _Absence] = {}
        self._wake = asyncio.Event()
        boards.on_ownership(self._wake.set)

    async def run(self) -> None:
        while True:
            self._wake.clear()
            pause = await self._do_due_steps()
            await wait_for_event(self._clock, self._wake, pause)

    async def save(self) -> None:
        """Store every countdown, as the daemon is about to stop."""
        for project, task_id in list(self._absences):
            if board := self._boards.loaded.get(project):
                await self._save(board, task_id)

    async def _do_due_steps(self) -> float | None:
        """Do what is due, and return in how many seconds to look again."""
        boards = self._boards.loaded
        self._owners.retain({name for b in boards.values() for name in b.cards.holders.values()})
        for board in [board for board in boards.values() if board.cards.holders]:
            await self._owners.learn(board.cards)
        pauses, problem = [], None
        for board, task_id, step in list(self._steps()):
            try:
                pause = await step(board, task_id)
            except HubError as error:
                pause, problem = _RETRY_SECONDS, f"{task_id} in {board.project}: {error}"
            if pause is not None:
                pauses.append(pause)
        self._health.problem("task release", problem)
        for project, task_id in list(self._absences):
            if project not in boards:
                del self._absences[project, task_id]
            elif self._abandoned(boards[project], task_id) is None:
                del self._absences[project, task_id]
                boards[project].cards.release_at.pop(task_id, None)
        return min(pauses, default=None)

    def _steps(self) -> Iterator[tuple[ProjectBoard, str, _Step]]:
        live = {name for a in self._owners.sessions.live() for name in Identity.of(a).names}
        for board in self._boards.loaded.values():
            for task_id, claim in board.cards.claims.items():
                if claim.tenure is Ownership.LEFT:
                    continue
                if claim.session_id not in live:
                    if self._abandoned(board, task_id):
                        yield board, task_id, self._count_down
                elif claim.tenure is Ownership.RELEASED:
                    yield board, task_id, self._give_back
                elif claim.absent or claim.uncommitted is not None:
                    yield board, task_id, self._cancel_countdown

    def _abandoned(self, board: ProjectBoard, task_id: str) -> Task | None:
        task = board.cards.tasks.get(task_id)
        return task if task and task.owner and task.owner.releasable else None

    async def _count_down(self, board: ProjectBoard, task_id: str) -> float | None:
        task = self._abandoned(board, task_id)
        if task is None or task.owner is None:
            return None
        owner, claim, now = task.owner, board.cards.claims[task_id], self._clock.monotonic()
        absence = self._absences.get((board.project, task_id))
        if absence is None or absence.session_id != owner.session_id:
            absence = _Absence(owner.session_id, now - claim.absent, now)
            self._absences[board.project, task_id] = absence
        absent, grace = now - absence.since, release.grace(owner.lifecycle, self._settings)
        if absent < _SUCCESSOR_SECONDS and (successor := await self._successor(board, task)):
            await self._hand_over(board, task, successor)
            return None
        if owner.orphaned:
            if absent < _SUCCESSOR_SECONDS:
                return _SUCCESSOR_SECONDS - absent
            if (
                claim.absent < _SUCCESSOR_SECONDS
            ):  # so that a restart does not begin this wait again
                await self._save(board, task_id)
            return None
        due = self._clock.now() + grace - absent
        if abs(due - board.cards.release_at.get(task_id, 0.0)) > 2:
            board.cards.release_at[task_id] = round(due, 1)
        if claim.uncommitted is None or absent >= grace:
            # Asked again at the end, as the transcript's last edit can arrive after the death.
            left = await self._count_uncommitted(board, owner.session_id, *claim.forebears)
            await self._save(board, task_id, uncommitted=left)
            if left:
                return 0.0
        if absent >= grace:
            async with board.changing(task_id) as (fresh, change):
                if fresh.owner and fresh.owner.release_at and self._same_owner(fresh, task):
                    why = f"its owner {release.departure(owner.lifecycle)}"
                    changes.release(fresh, change, THE_HUB, why)
            return None
        interval = min(max(grace / 10, 1.0), _SAVE_SECONDS)
        if now - absence.saved >= interval:
            await self._save(board, task_id)
        board.cards.show([task_id])
        return min(grace - absent, interval)

    async def _count_uncommitted(self, board: ProjectBoard, *session_ids: str) -> int:
        """The hub changes task files all the time, so an edit of one is no unfinished work."""
        folder = f"/{board.files.folder.relative}/"
        paths = {path for each in session_ids for path in await self._uncommitted(each)}
        return sum(folder not in f"/{path}" for path in paths)

    async def _successor(self, board: ProjectBoard, task: Task) -> Agent | None:
        """Find the session that took the owner's place in its process, as after `/clear`."""
        sessions = self._owners.sessions
        former = self._owners.agent(board.cards.holders[task.id])
        if former is None or former.lifecycle is not Lifecycle.ENDED or former.pid is None:
            return None
        successors = sessions.by_pid(former.pid)
        if len(successors) != 1 or successors[0].agent != former.agent:
            return None
        unsure = successors[0].lifecycle is Lifecycle.UNKNOWN or sessions.is_shared(
            successors[0].session_id
        )
        return (
            None
            if unsure or await self._is_other_work(board, task, successors[0])
            else successors[0]
        )

    async def _is_other_work(self, board: ProjectBoard, task: Task, successor: Agent) -> bool:
        """`/resume` too changes a process's session, but to a conversation that is older."""
        claim = board.cards.claims.get(task.id)
        if claim and set(claim.forebears).intersection(Identity.of(successor).names):
            return False
        try:
            chat = await self._chat(successor.session_id)
        except HubError:  # nothing was said in it yet
            return False
        former = self._owners.agent(board.cards.holders.get(task.id, ""))
        names = Identity.of(former).names if former else ()
        if chat.started_at is None or chat.forked_from in names:
            return False
        events = await board.files.store.events_of(task.id)
        return any(e.at > chat.started_at for e in events if e.agent_session in names)

    async def _hand_over(self, board: ProjectBoard, task: Task, successor: Agent) -> None:
        async with board.changing(task.id) as (fresh, change):
            if self._same_owner(fresh, task):
                changes.hand_over(fresh, change, Caller("hub", self._owners.executor(successor)))

    async def _give_back(self, board: ProjectBoard, task_id: str) -> None:
        task, claim = board.cards.tasks.get(task_id), board.cards.claims.get(task_id)
        if not task or not claim or task.error or task.status is not TaskStatus.ICEBOX:
            return
        policy = await board.policy()
        async with board.changing(task_id) as (task, change):
            agent = self._owners.agent(claim.session_id or "")
            if change.claim != claim or agent is None or not agent.lifecycle.live:
                return
            caller, to = Caller("hub", self._owners.executor(agent)), TaskStatus.IN_PROGRESS
            if rules.on_offer(task) and not rules.over_limit(to, caller, policy, board.cards.tasks):
                changes.move(task, change, to, caller, reason="its owner was resumed")
                change.note(THE_HUB, "Taken back: its owner was resumed.")
                return
        # It is tried only once, or the task could return to a session busy with other work.
        await self._replace(board, task_id, claim, tenure=Ownership.LEFT)

    async def _cancel_countdown(self, board: ProjectBoard, task_id: str) -> None:
        self._absences.pop((board.project, task_id), None)
        if claim := board.cards.claims.get(task_id):
            await self._replace(board, task_id, claim, absent=0.0, uncommitted=None)

    async def _save(self, board: ProjectBoard, task_id: str, **more: object) -> None:
        absence, claim = self._absences[board.project, task_id], board.cards.claims.get(task_id)
        task = self._abandoned(board, task_id)
        if claim and task and task.owner and task.owner.session_id == absence.session_id:
            absence.saved = self._clock.monotonic()
            await self._replace(board, task_id, claim, absent=absence.saved - absence.since, **more)

    async def _replace(
        self, board: ProjectBoard, task_id: str, claim: Claim, **fields: object
    ) -> None:
        async with board.files.lock:
            if board.cards.claims.get(task_id) is claim:  # nobody moved the task meanwhile
                await board.files.set_claims({task_id: claim.model_copy(update=fields)})

    @staticmethod
    def _same_owner(fresh: Task, task: Task) -> bool:
        """Tell whether a task that was just read again is still abandoned by the same session."""
        releasable = fresh.owner is not None and fresh.owner.releasable
        return releasable and fresh.agent_session == task.agent_session
