"""Builds the boards."""

from functools import partial

from agent_hub.api.http.caller import executor_of
from agent_hub.api.hub import HubCore
from agent_hub.daemon.board.archiver import TaskArchiver
from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.board.files import FILE_LIMITS
from agent_hub.daemon.board.missing import STASH_LIMITS
from agent_hub.daemon.board.owners import Owners
from agent_hub.daemon.board.releaser import TaskReleaser
from agent_hub.daemon.core.lifetime import Lifetime
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.git.edits import EditTracker
from agent_hub.daemon.history.service import History
from agent_hub.watchers.git.uncommitted import uncommitted
from agent_hub.watchers.tasks.board_watcher import BoardWatcher
from agent_hub.watchers.tasks.folder import DiskTaskFolder


def build_board(
    base: HubCore, life: Lifetime, history: History, edits: EditTracker
) -> tuple[Boards, BoardWatcher]:
    settings, health = base.settings, base.health
    executor = partial(executor_of, base.adapters)
    boards = Boards(
        db=base.db,
        bus=base.bus,
        health=health,
        owners=Owners(base.sessions, base.notes, history.agent, executor, history.keep),
        folder_of=lambda project: DiskTaskFolder(project, settings.tasks_dir),
        stash_queue=WorkQueue("task stashes", STASH_LIMITS, health, base.clock),
        file_queue=WorkQueue("reading task files", FILE_LIMITS, health, base.clock),
        clock=base.clock,
    )
    watcher = BoardWatcher(boards, base.watcher, base.projects, settings.tasks_dir)
    left_behind = partial(uncommitted, history, edits)
    releaser = TaskReleaser(boards, settings, health, left_behind, history.chat, base.clock)
    life.step(watcher.start)
    life.loop("task files", boards.run)
    life.loop("task release", releaser.run)
    life.loop("task archiving", TaskArchiver(boards, health, base.projects, base.clock).run)
    life.on_stop(releaser.save)
    return boards, watcher
