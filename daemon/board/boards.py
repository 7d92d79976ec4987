"""Every project's board: loaded once, fed by the file watcher, and announced on the bus."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable

from agent_hub.daemon.board.cards import Cards
from agent_hub.daemon.board.files import TaskFiles
from agent_hub.daemon.board.missing import MissingTasks
from agent_hub.daemon.board.model import BoardChange, Task, TaskChange, TaskStatus
from agent_hub.daemon.board.owners import Owners
from agent_hub.daemon.board.ports import TaskFolder
from agent_hub.daemon.board.service import ProjectBoard
from agent_hub.daemon.board.store import TaskStore
from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Invalid, Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.store.database import Database

# At its start the watcher names every file. Past this many, ask which of them really changed.
_MANY = 100
# Several projects are read at once, so that one whose disk hangs delays no other.
_READERS = 4


class Boards:
    def __init__(
        self,
        *,
        db: Database,
        bus: Bus,
        health: Health,
        owners: Owners,
        folder_of: Callable[[str], TaskFolder],
        stash_queue: WorkQueue,
        file_queue: WorkQueue,
        clock: Clock,
    ) -> None:
        self._db, self._bus, self._health = db, bus, health
        self.owners, self._folder_of = owners, folder_of
        self._stash_queue, self._file_queue, self._clock = stash_queue, file_queue, clock
        self.loaded: dict[str, ProjectBoard] = {}
        self._loading: dict[str, asyncio.Lock] = {}
        # The files that the watcher has named and that are still to be read, by project.
        self._changed: dict[str, set[str]] = {}
        self._unwanted: set[str] = set()
        self._wake = asyncio.Event()
        # A task's owner, or an owner's state, may have changed.
        self.on_ownership: Listeners[[]] = Listeners()
        # A board was loaded, or its config changed.
        self.on_announce: Listeners[[str]] = Listeners()
        owners.sessions.on_change(self._agent_changed)

    async def of(self, project: str) -> ProjectBoard:
        """Return a project's board. `project` is its root, the main checkout."""
        if project not in self.loaded:
            async with self._loading.setdefault(project, asyncio.Lock()):
                if project not in self.loaded:
                    await self._load(project)
        return self.loaded[project]

    def announce(self, project: str) -> None:
        self._bus.publish(BoardChange(project=project))
        self.on_announce.notify(project)

    def load_soon(self, project: str) -> None:
        self._unwanted.discard(project)
        self._changed.setdefault(project, set())
        self._wake.set()

    def unload_soon(self, project: str) -> None:
        """Free the board of a project that is no longer watched, unless it still has tasks."""
        self.load_soon(project)
        self._unwanted.add(project)

    def file_changed(self, project: str, name: str) -> None:
        self._changed.setdefault(project, set()).add(name)
        self._wake.set()

    async def run(self) -> None:
        """Read the files that changed."""
        reading: set[str] = set()
        async with asyncio.TaskGroup() as group:
            for _ in range(_READERS):
                group.create_task(self._keep_reading(reading))

    async def _keep_reading(self, reading: set[str]) -> None:
        """`reading` holds the projects that one of the readers is busy with."""
        while True:
            while project := next((each for each in self._changed if each not in reading), None):
                reading.add(project)
                await self._read_changed(project, self._changed.pop(project))
                reading.remove(project)
            self._wake.clear()
            await self._wake.wait()

    async def _read_changed(self, project: str, names: set[str]) -> None:
        board = await self.of(project)
        few = len(names) < _MANY and project not in self._unwanted
        async with board.files.lock:
            with contextlib.suppress(Unavailable):  # the list route tries again, and says why
                await (board.files.read_files(names) if few else board.files.catch_up())
            await self.owners.learn(board.cards)
        if project in self._unwanted and project not in self._changed:
            self._unwanted.remove(project)
            if not board.cards.tasks:
                del self.loaded[project], self._loading[project]

    async def _load(self, project: str) -> None:
        folder = self._folder_of(project)
        cards = Cards(project, folder.relative, self.owners.agent, self._clock.now)
        files = TaskFiles(
            folder, TaskStore(self._db, project), cards, self.owners.keep, self._file_queue
        )
        missing = MissingTasks(project, folder, self._stash_queue, self._file_queue)
        board = ProjectBoard(project, files, self.owners, missing, self._clock)
        await files.load()
        # The policy comes first, so that each card is made with its time limit.
        with contextlib.suppress(Invalid, Unavailable):
            await board.policy()
        with contextlib.suppress(Unavailable):  # the list route tries again, and says why
            await files.catch_up()
        await self.owners.learn(cards)
        cards.show(list(cards.holders))  # an owner may have died while the files were read
        self.loaded[project] = board
        cards.on_change(self._task_changed)
        for task in cards.tasks.values():
            if task.error:
                self._report(task, task)
        self._annotate(cards.tasks[task_id] for task_id in cards.holders)
        if cards.holders or cards.claims:
            self.on_ownership.notify()
        if cards.tasks:
            self.announce(project)

    def _task_changed(self, before: Task | None, after: Task | None) -> None:
        task = after or before
        assert task is not None
        self._bus.publish(TaskChange(**dict(task), removed=after is None))
        if task.error or (before and before.error):
            self._report(before or task, after)
        if owned := [each for each in (before, after) if each and each.owner]:
            self._annotate(owned)
            self.on_ownership.notify()

    def _report(self, before: Task, after: Task | None) -> None:
        fault = after.error if after else None
        why = fault and (f"line {fault.line}: " if fault.line else "") + fault.message
        self._health.skip(f"{before.project}/{before.path}", why or None)

    def _annotate(self, tasks: Iterable[Task]) -> None:
        """Set `task` on the owners of these tasks, who may hold others on other boards."""
        for name in {task.owner.session_id for task in tasks if task.owner}:
            agent = self.owners.agent(name)  # the name may just have turned out to be an alias
            session_id = agent.session_id if agent else name
            held = [task for board in self.loaded.values() for task in board.held_by(session_id)]
            first = min(held, key=lambda t: t.status is not TaskStatus.IN_PROGRESS, default=None)
            self.owners.notes.annotate(session_id, task=first.id if first else None)

    def _agent_changed(self, before: Agent | None, agent: Agent) -> None:
        self.owners.remember(agent)
        names = Identity.of(agent).names
        if before and (before.lifecycle, Identity.of(before).names) == (agent.lifecycle, names):
            return
        for board in self.loaded.values():
            if holders := board.cards.holders:
                board.cards.show([key for key, name in holders.items() if name in names])
        if before is None or before.lifecycle.live != agent.lifecycle.live:
            self.on_ownership.notify()
