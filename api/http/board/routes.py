"""The task board's routes."""

from aiohttp import web

from agent_hub.api.http.caller import CallerQuery, identify
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.board.model import (
    Claimed,
    Logged,
    TaskDetail,
    TaskHistory,
    TaskList,
)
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
from agent_hub.daemon.core.access import Access

routes = Routes()


class BoardQuery(CallerQuery):
    project: str


class HistoryQuery(BoardQuery, HistoryFilter):
    pass


async def _board(call: ApiCall, query: BoardQuery) -> ProjectBoard:
    return await call.hub.boards.of(call.project(query.project))


@routes.get("/api/board/list", answer=TaskList, access=Access.READ)
async def tasks(call: ApiCall, query: BoardQuery) -> web.Response:
    """List a project's tasks by priority, with the board's columns and a form's choices."""
    found = await _board(call, query)
    call.hub.board_watcher.watch_config(found.project)
    # While a client is attached, the watcher is only milliseconds behind the disk.
    listing = await found.listing(
        quick=call.hub.stream.clients > 0 and call.hub.watcher.mode == "native"
    )
    return web.Response(body=listing, content_type="application/json")


@routes.post("/api/board/create", access=Access.CONTROL)
async def create(call: ApiCall, query: BoardQuery, body: NewTask) -> TaskDetail:
    """Create a task. A title is enough."""
    caller = await identify(call, body.agent_session)
    return await (await _board(call, query)).create(body, caller)


@routes.post("/api/board/move", access=Access.CONTROL)
async def move(call: ApiCall, query: BoardQuery, body: TaskMove) -> TaskDetail:
    """Move a task. A move to in_progress claims it."""
    caller = await identify(call, body.agent_session)
    return await (await _board(call, query)).move(body, caller)


@routes.post("/api/board/claim", access=Access.CONTROL)
async def claim(call: ApiCall, query: BoardQuery, body: NextClaim) -> Claimed:
    """Claim the most urgent task that is ready."""
    caller = await identify(call, body.agent_session)
    return await (await _board(call, query)).claim_next(body.swimlane, caller)


@routes.post("/api/board/log", access=Access.CONTROL)
async def log(call: ApiCall, query: BoardQuery, body: LogEntry) -> Logged:
    """Add a line to a task's work log."""
    caller = await identify(call, body.agent_session)
    return await (await _board(call, query)).log(body.task_id, body.summary, caller)


@routes.post("/api/board/release", access=Access.CONTROL)
async def release(call: ApiCall, query: BoardQuery, body: SeenTask) -> TaskDetail:
    """Return a task whose owner is gone to the icebox, as ready."""
    caller = await identify(call, body.agent_session)
    return await (await _board(call, query)).release(
        body.task_id, caller, version=body.version, seen_owner=body.seen_owner
    )


@routes.get("/api/board/task/{id}", access=Access.READ)
async def task(call: ApiCall, id: str, query: BoardQuery) -> TaskDetail:
    """Give a task with its body, work log, commits and sessions."""
    return await (await _board(call, query)).detail(id)


@routes.patch("/api/board/task/{id}", access=Access.CONTROL)
async def edit(call: ApiCall, id: str, query: BoardQuery, body: TaskEdit) -> TaskDetail:
    """Change a task's fields or its body."""
    caller = await identify(call, body.agent_session)
    return await (await _board(call, query)).edit(id, body, caller)


@routes.get("/api/board/task/{id}/history", access=Access.READ)
async def task_history(call: ApiCall, id: str, query: HistoryQuery) -> TaskHistory:
    """Give what happened to a task, and who did it."""
    return await (await _board(call, query)).history(id, query.limit, query.include_commits)
