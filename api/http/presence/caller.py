"""Who the hub takes a caller for, and in which project."""

import contextlib

from pydantic import Field

from agent_hub.api.http.caller import CallerQuery, identify
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.actor import Actor, Executor
from agent_hub.daemon.core.errors import NotFound
from agent_hub.daemon.core.model import Model

routes = Routes()


class WhoQuery(CallerQuery):
    cwd: str | None = Field(default=None, description="The caller's working folder.")


class Who(Model):
    actor: Actor
    executor: Executor | None
    project: str | None = Field(description="Null if `cwd` is in no known project.")


@routes.get("/api/caller")
async def who(call: ApiCall, query: WhoQuery) -> Who:
    """Say whom the hub would credit with this request."""
    caller = await identify(call)
    agent = call.hub.sessions.peek(caller.session_id) if caller.session_id else None
    # An MCP server stays in the folder where it was started, wherever its session goes.
    folder = (agent and query.via == "mcp" and agent.project) or query.cwd
    project = None
    with contextlib.suppress(NotFound):
        project = call.project(folder) if folder else None
    return Who(actor=caller.actor, executor=caller.executor, project=project)
