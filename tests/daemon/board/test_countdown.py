"""The countdown to a release, on a clock that the test moves."""

import asyncio
import contextlib
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.board.files import FILE_LIMITS
from agent_hub.daemon.board.owners import Owners
from agent_hub.daemon.board.releaser import TaskReleaser
from agent_hub.daemon.board.requests import NewTask
from agent_hub.daemon.core.actor import Caller, Executor
from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.presence.agent import Agent, Lifecycle
from agent_hub.daemon.store.database import open_database
from agent_hub.watchers.tasks.folder import DiskTaskFolder
from tests.rig.clock import FakeClock

DEAD = Agent.model_construct(
    session_id="ses-a", aliases=[], agent="a", sdk_uuid=None, pid=None, lifecycle=Lifecycle.DEAD
)


@contextlib.asynccontextmanager
async def running_board(folder, clock):
    health = Health()
    sessions = SimpleNamespace(peek=lambda name: DEAD, live=list, on_change=Mock())
    queue = WorkQueue("files", FILE_LIMITS, health, FakeClock())
    async with open_database(folder / "hub.db") as db:
        boards = Boards(
            db=db,
            bus=Bus(),
            health=health,
            owners=Owners(sessions, Mock(), AsyncMock(return_value=DEAD), Mock(), Mock()),
            folder_of=lambda project: DiskTaskFolder(project, "tasks"),
            stash_queue=queue,
            file_queue=queue,
            clock=clock,
        )
        settings, uncommitted = Settings(reclaim_grace_seconds=1000), AsyncMock(return_value=[])
        releaser = TaskReleaser(boards, settings, health, uncommitted, AsyncMock(), clock)
        board = await boards.of(str(folder))
        loop = asyncio.create_task(releaser.run())
        yield board
        await releaser.save()
        loop.cancel()
        await asyncio.wait([loop])


async def wait_for_task(board, matches):
    changed = asyncio.Event()
    remove = board.cards.on_change(lambda *_: changed.set())
    while not matches(board.cards.tasks["TASK-001"]):
        changed.clear()
        await changed.wait()
    remove()
    return board.cards.tasks["TASK-001"]


async def test_the_grace_period_counts_only_while_the_daemon_runs(tmp_path):
    clock = FakeClock()
    died_at = clock.now()
    async with running_board(tmp_path, clock) as board:
        caller = Caller("mcp", Executor(session_id="ses-a"))
        await board.create(NewTask(title="x", status="in_progress"), caller)
        task = await wait_for_task(board, lambda task: task.owner.release_at)
        assert task.owner.release_at == died_at + 1000
        await clock.advance(20)

    await clock.advance(5000)
    async with running_board(tmp_path, clock) as board:
        task = await wait_for_task(board, lambda task: task.owner.release_at)
        assert task.owner.release_at == died_at + 5000 + 1000
