"""The known projects."""

import os

from pydantic import Field

from agent_hub.api.routing import Call, Routes
from agent_hub.daemon.model import Input, Model

routes = Routes()


class Project(Model):
    root: str
    name: str
    exists: bool


class ProjectList(Model):
    projects: list[Project]


class NewProject(Input):
    path: str = Field(max_length=4096, description="Any folder in the project.")


class ProjectQuery(Input):
    project: str


def _project(root: str) -> Project:
    return Project(root=root, name=os.path.basename(root) or root, exists=os.path.isdir(root))


@routes.get("/api/projects")
async def projects(call: Call) -> ProjectList:
    """List the projects of all sessions, and those that were added."""
    return ProjectList(projects=[_project(root) for root in call.hub.projects.roots()])


@routes.post("/api/projects")
async def add(call: Call, body: NewProject) -> Project:
    """Make a project known."""
    return _project(await call.hub.projects.add(body.path))


@routes.delete("/api/projects")
async def remove(call: Call, query: ProjectQuery) -> Project:
    """Stop watching a project, until a session starts in it. No file is touched."""
    return _project(await call.hub.projects.remove(query.project))
