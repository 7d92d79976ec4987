"""The known projects."""

import os

from pydantic import Field

from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.core.model import Input, Model, Priced

routes = Routes()


class Project(Priced):
    root: str
    name: str
    exists: bool
    machine: str | None = None


class ProjectList(Model):
    projects: list[Project]


class NewProject(Input):
    path: str = Field(max_length=4096, description="Any folder in the project.")


class ProjectListQuery(Input):
    cost: bool = Field(default=False, description="Set `cost_usd` too, which takes longer.")


class ProjectQuery(Input):
    project: str


def _project(call: ApiCall, root: str) -> Project:
    return Project(
        root=root,
        name=os.path.basename(root) or root,
        exists=os.path.isdir(root),
        machine=call.hub.machines.name,
    )


@routes.get("/api/projects", access=Access.READ)
async def projects(call: ApiCall, query: ProjectListQuery) -> ProjectList:
    """List the projects of all sessions, and those that were added."""
    listed = [_project(call, root) for root in call.hub.projects.listed()]
    costs = await call.hub.usage.project_costs() if query.cost else {}
    for project in listed:
        if cost := costs.get(project.root):
            project.cost_usd, project.unpriced = cost.cost_usd, sorted(cost.unpriced)
    return ProjectList(projects=listed)


@routes.post("/api/projects", access=Access.CONTROL)
async def add(call: ApiCall, body: NewProject) -> Project:
    """Make a project known."""
    return _project(call, await call.hub.projects.add(body.path))


@routes.delete("/api/projects", access=Access.CONTROL)
async def remove(call: ApiCall, query: ProjectQuery) -> Project:
    """Stop watching a project, until a session starts in it. No file is touched."""
    root = call.project(query.project)
    await call.hub.catch_up()
    if live := [agent.session_id for agent in call.hub.sessions.live() if agent.project == root]:
        raise Conflict(f"{root} has a live session, {live[0]}. Remove it once that has ended.")
    return _project(call, await call.hub.projects.remove(root))
