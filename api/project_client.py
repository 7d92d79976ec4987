"""The socket client as a caller in one project, for the commands and tools that work in one."""

import functools
import os
import re
from collections.abc import Mapping, Sequence

from agent_hub.api.client import Client, Parameter, Query, segment
from agent_hub.daemon.core.errors import Invalid
from agent_hub.watchers.formats.fields import Json, mapping


def machine_of(folder: str) -> str | None:
    """Give the machine in a folder such as `devbox:/srv/app`."""
    named = re.match(r"([\w-]+):/", folder)
    return named[1].lower() if named else None


def absolute(folder: str) -> str:
    """Spell a folder that the user typed, of this machine or of another, as the daemon does."""
    if machine := machine_of(folder):
        return f"{machine}:{os.path.normpath(folder.partition(':')[2])}"
    return os.path.abspath(folder)


def task_route(task_id: str) -> str:
    return f"/api/board/task/{segment(task_id)}"


class ProjectClient:
    """Each request names the project, and says what the daemon needs to credit the caller."""

    def __init__(
        self,
        via: str,
        *,
        folder: str | None = None,
        threads: Sequence[str] = (),
        session: str | None = None,
        tool_use_id: str | None = None,
        timeout: float | None = 30,
    ) -> None:
        """`folder` pins the project, and `session` the credit."""
        self._client = Client(timeout=timeout)
        self._caller_query: dict[str, Parameter] = {
            "via": via,
            "thread": list(threads),
            "agent_session": session,
        }
        self._folder = folder
        # The agent's id for the tool call that is being served, where it gives one.
        self.tool_use_id = tool_use_id

    @functools.cached_property
    def project(self) -> str:
        """The project's root. One that the hub does not know yet becomes known."""
        if self._folder and (machine := machine_of(self._folder)):
            return self._remote_project(machine)
        if self._folder:
            folder = os.path.abspath(self._folder)
            known = self._client.get("/api/caller", cwd=folder)["project"]
        else:
            folder, known = _cwd(), self._caller["project"]
        return str(known or self._client.post("/api/projects", {"path": folder})["root"])

    def _remote_project(self, machine: str) -> str:
        # Adding one needs more access than reading a board does.
        if any(self.folder == it["root"] for it in self._client.get("/api/projects")["projects"]):
            return self.folder
        path = self.folder.partition(":")[2]
        return str(self._client.post("/api/projects", {"path": path}, machine=machine)["root"])

    @property
    def folder(self) -> str:
        """The folder that the caller works in, which may lie in a worktree of the project."""
        return absolute(self._folder) if self._folder else _cwd()

    @property
    def session_id(self) -> str | None:
        executor = self._caller["executor"]
        return str(executor["session_id"]) if executor else None

    def actor(self, agent_session: str | None) -> Json:
        """Say who is credited with a request whose body has this `agent_session`."""
        named = self._caller_query["agent_session"] or agent_session
        query = self._caller_query | {"agent_session": named}
        return mapping(self._client.get("/api/caller", **query)["actor"])

    @functools.cached_property
    def _caller(self) -> Json:
        return self._client.get("/api/caller", cwd=_cwd(), **self._caller_query)

    def get(self, path: str, **query: Parameter) -> Json:
        return self._client.get(path, **self._query(query))

    def post(self, path: str, body: Mapping[str, object], **query: Parameter) -> Json:
        return self._client.post(path, body, **self._query(query))

    def patch(self, path: str, body: Mapping[str, object], **query: Parameter) -> Json:
        return self._client.patch(path, body, **self._query(query))

    def _query(self, query: Query) -> Query:
        return {"project": self.project, **self._caller_query, **query}


def _cwd() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        # A session outlives its removed worktree, and the daemon remembers where that belonged.
        if gone := os.environ.get("PWD"):
            return gone
        raise Invalid("The working folder no longer exists.") from None
