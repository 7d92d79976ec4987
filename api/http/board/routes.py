"""The task board's routes, and its wiring to the watcher, the sessions and git."""

import functools
from pathlib import Path

from aiohttp import web

from agent_hub.api.http.caller import CallerQuery, executor_of, identify
from agent_hub.api.http.git.edits import uncommitted
from agent_hub.api.http.history.routes import history
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.api.hub import Hub
from agent_hub.daemon.board import ids
from agent_hub.daemon.board.archiver import TaskArchiver
from agent_hub.daemon.board.boards import Boards
from agent_hub.daemon.board.model import (
    BoardChange,
    Claimed,
    Logged,
    TaskChange,
    TaskDetail,
    TaskHistory,
    TaskList,
)
from agent_hub.daemon.board.owners import Owners
from agent_hub.daemon.board.releaser import TaskReleaser
from agent_hub.daemon.board.requests import (
    HistoryFilter,
    LogEntry,
    NewTask,
    NextClaim,
    SeenTask,
    TaskEdit,
    TaskMove,
)
from agent_hub.daemon.board.service import ProjectBoard
from agent_hub.watchers.system.watcher import Watch
from agent_hub.watchers.tasks.config import CONFIG
from agent_hub.watchers.tasks.folder import Folder

routes = Routes()
events = [TaskChange, BoardChange]


class BoardQuery(CallerQuery):
    project: str


class HistoryQuery(BoardQuery, HistoryFilter):
    pass


@functools.cache
def board(hub: Hub) -> Boards:
    return Boards(
        db=hub.db,
        bus=hub.bus,
        health=hub.health,
        owners=Owners(hub.sessions, functools.partial(executor_of, hub), history(hub).keep),
        folder_of=lambda project: Folder(project, hub.settings.tasks_dir),
    )


@functools.cache
def _watch_config(hub: Hub, project: str) -> None:
    """Only a board that someone looks at needs its config watched: the rules read it anew."""
    watch = hub.watcher.watch_file(Path(project, CONFIG), lambda _: None)
    # Set afterwards, so that the watch's first look is not announced as a change.
    watch.callback = lambda _: board(hub).announce(project)


async def start(hub: Hub) -> None:
    boards = board(hub)
    watches: dict[str, Watch] = {}

    def add(project: str) -> None:
        def changed(path: Path) -> None:
            if ids.is_task_file(path.name):
                boards.file_changed(project, path.name)

        folder = Path(project, hub.settings.tasks_dir)
        watches[project] = hub.watcher.watch(folder, changed, bulk=True)
        boards.load_soon(project)

    for project in hub.projects.roots():
        add(project)
    hub.projects.on_added(add)
    hub.projects.on_removed(lambda project: watches.pop(project).close())
    left_behind = functools.partial(uncommitted, hub)
    keeper = TaskReleaser(boards, hub.settings, hub.health, left_behind, history(hub).chat)
    hub.run("task files", boards.run)
    hub.run("task keeper", keeper.run)
    hub.run("task archivist", TaskArchiver(boards, hub.health, hub.projects.roots).run)
    hub.on_shutdown(keeper.save)


async def _board(call: ApiCall, query: BoardQuery) -> ProjectBoard:
    return await board(call.hub).of(call.project(query.project))


@routes.get("/api/board/list", answer=TaskList)
async def tasks(call: ApiCall, query: BoardQuery) -> web.Response:
    """List a project's tasks by priority, with the board's columns and a form's choices."""
    found = await _board(call, query)
    _watch_config(call.hub, found.project)
    # While a client is attached, the watcher is only milliseconds behind the disk.
    listing = await found.listing(
        quick=call.hub.bus.clients > 0 and call.hub.watcher.mode == "native"
    )
    return web.Response(body=listing, content_type="application/json")


@routes.post("/api/board/create")
async def create(call: ApiCall, query: BoardQuery, body: NewTask) -> TaskDetail:
    """Create a task. A title is enough."""
    caller = await identify(call, body.agent_session)
    return await (await _board(call, query)).create(body, caller)


@routes.post("/api/board/move")
async def move(call: ApiCall, query: BoardQuery, body: TaskMove) -> TaskDetail:
    """Move a task. A move to in_progress claims it."""
    caller = await identify(call, body.agent_session)
    return await (await _board(call, query)).move(body, caller)


@routes.post("/api/board/claim")
async def claim(call: ApiCall, query: BoardQuery, body: NextClaim) -> Claimed:
    """Claim the most urgent task that is ready."""
    caller = await identify(call, body.agent_session)
    return await (await _board(call, query)).claim_next(body.swimlane, caller)


@routes.post("/api/board/log")
async def log(call: ApiCall, query: BoardQuery, body: LogEntry) -> Logged:
    """Add a line to a task's work log."""
    caller = await identify(call, body.agent_session)
    return await (await _board(call, query)).log(body.task_id, body.summary, caller)


@routes.post("/api/board/release")
async def release(call: ApiCall, query: BoardQuery, body: SeenTask) -> TaskDetail:
    """Return a task whose owner is gone to the icebox, as ready."""
    caller = await identify(call, body.agent_session)
    return await (await _board(call, query)).release(
        body.task_id, caller, version=body.version, seen_owner=body.seen_owner
    )


@routes.get("/api/board/task/{id}")
async def task(call: ApiCall, id: str, query: BoardQuery) -> TaskDetail:
    """Give a task with its body, work log, commits and sessions."""
    return await (await _board(call, query)).detail(id)


@routes.patch("/api/board/task/{id}")
async def edit(call: ApiCall, id: str, query: BoardQuery, body: TaskEdit) -> TaskDetail:
    """Change a task's fields or its body."""
    caller = await identify(call, body.agent_session)
    return await (await _board(call, query)).edit(id, body, caller)


@routes.get("/api/board/task/{id}/history")
async def task_history(call: ApiCall, id: str, query: HistoryQuery) -> TaskHistory:
    """Give what happened to a task, and who did it."""
    return await (await _board(call, query)).history(id, query.limit, query.include_commits)
