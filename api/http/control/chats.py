"""Chats and task authors that the hub runs, and the roles that a chat can take."""

import asyncio
import contextlib
import functools
import sys

from pydantic import Field

from agent_hub.api.http.board.routes import board
from agent_hub.api.http.caller import identify
from agent_hub.api.http.history.routes import history
from agent_hub.api.http.inbox.routes import inbox
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.api.hub import Hub
from agent_hub.daemon.control.prompts import PendingPrompt, PendingPrompts, PromptsChanged
from agent_hub.daemon.control.run_store import RunStore
from agent_hub.daemon.control.runner import Runner
from agent_hub.daemon.control.runs import (
    AuthorRunList,
    ChatEvent,
    NewChat,
    NextPrompt,
    Role,
    RoleList,
    Run,
    RunStatus,
    TaskWish,
)
from agent_hub.daemon.control.runtime import Runtime
from agent_hub.daemon.control.trust import ProjectTrust, Trust, TrustAnswer
from agent_hub.daemon.core.errors import Conflict, Forbidden, Invalid, NotFound, Unavailable
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.history.chat import Chat
from agent_hub.watchers.formats.role_files import RoleFiles
from agent_hub.watchers.git.place import locate
from agent_hub.watchers.system.shell import user_environment

routes = Routes()
events = [ChatEvent, PromptsChanged]


class RunProject(Input):
    project: str | None = None


class TrustQuery(RunProject):
    session: str | None = Field(default=None, description="In place of `project`: a chat's.")


class _RunServices:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    def runtime(self, agent: str | None) -> tuple[str, Runtime]:
        manifests = {manifest.id: manifest for manifest in self._hub.adapters.manifests()}
        agent = agent or next((name for name, each in manifests.items() if each.runtime), None)
        if agent is None or agent not in manifests:
            raise Invalid(f"No adapter can run the agent {one_line(str(agent), 80)}.")
        if manifests[agent].runtime is None:
            raise Conflict(
                f"{manifests[agent].label} chats are read-only here: its adapter can't start or "
                "continue one. Use its own terminal."
            )
        return agent, self._hub.adapters.part(agent, "runtime")

    async def role(self, name: str, project: str) -> Role:
        return await asyncio.to_thread(RoleFiles(self._hub.home.roles).get, name, project)

    async def chat(self, session_id: str) -> Chat:
        return await history(self._hub).chat(session_id)

    async def project_of(self, cwd: str) -> str:
        place = await asyncio.to_thread(locate, cwd)
        return place.project if place else cwd

    async def tasks_by(self, session_id: str, project: str) -> list[str]:
        return [task.id for task in (await board(self._hub).of(project)).created_by(session_id)]

    async def environment(self) -> dict[str, str]:
        env = await user_environment()
        if "AGENT_HUB_HOME" in env:  # it may be relative to the daemon's folder
            env["AGENT_HUB_HOME"] = str(self._hub.home.root)
        return env

    def mcp_command(self, *arguments: str) -> list[str]:
        # -P keeps the project's own modules from standing in for ours.
        return [sys.executable, "-P", "-m", "agent_hub.api", "mcp", *arguments]


@functools.cache
def _store(hub: Hub) -> RunStore:
    return RunStore(hub.db)


@functools.cache
def pending_prompts(hub: Hub) -> PendingPrompts:
    return PendingPrompts(hub.db, hub.bus)


@functools.cache
def runner(hub: Hub) -> Runner:
    return Runner(
        store=_store(hub),
        prompts=pending_prompts(hub),
        trust=Trust(hub.db),
        sessions=hub.sessions,
        bus=hub.bus,
        inbox=inbox(hub),
        settings=hub.settings,
        services=_RunServices(hub),
        spawn=hub.spawn,
    )


async def _session_id(hub: Hub, name: str) -> str:
    """Find a session, with presence brought up to date: a terminal may just have taken it."""
    await hub.catch_up()
    return (await history(hub).resolve(name)).session_id


@routes.post("/api/cognition/chat")
async def start_chat(call: ApiCall, query: RunProject, body: NewChat) -> Run:
    """Start a fresh session in a project. Its text follows as `chat` events."""
    return await runner(call.hub).start(call.project(query.project), body)


@routes.post("/api/cognition/chat/{id}/send")
async def send(call: ApiCall, id: str, body: NextPrompt) -> Run:
    """Send a prompt: resume an ended chat, queue behind a running turn, or fork."""
    return await runner(call.hub).send(await _session_id(call.hub, id), body)


@routes.post("/api/cognition/chat/{id}/cancel")
async def cancel(call: ApiCall, id: str) -> Run:
    """Interrupt the hub's run of a session, and answer once it has stopped."""
    return await runner(call.hub).cancel(await _session_id(call.hub, id))


@routes.get("/api/cognition/chat/{id}/run")
async def run(call: ApiCall, id: str) -> RunStatus:
    """Say how the hub's latest run of a session stands, and whether it takes a prompt."""
    return await runner(call.hub).status(await _session_id(call.hub, id))


@routes.post("/api/cognition/chat/{id}/prompts/{prompt}/send")
async def send_again(call: ApiCall, id: str, prompt: str) -> Run:
    """Send a prompt that was not sent."""
    return await runner(call.hub).send_again(await _session_id(call.hub, id), _prompt_id(prompt))


@routes.delete("/api/cognition/chat/{id}/prompts/{prompt}")
async def discard_prompt(call: ApiCall, id: str, prompt: str) -> PendingPrompt:
    """Withdraw a queued prompt, or discard one that was not sent."""
    return await runner(call.hub).discard(await _session_id(call.hub, id), _prompt_id(prompt))


def _prompt_id(text: str) -> int:
    if not (text.isdecimal() and len(text) < 19):
        raise NotFound(f"There is no prompt {one_line(text, 80)}. A prompt's id is a number.")
    return int(text)


@routes.get("/api/cognition/trust")
async def project_trust(call: ApiCall, query: TrustQuery) -> ProjectTrust:
    """Say whether a project's own hooks, MCP servers and settings run in hub chats."""
    hub, services = call.hub, _RunServices(call.hub)
    if query.session:
        agent = await hub.sessions.get(await _session_id(hub, query.session))
        project = await services.project_of(await runner(hub).folder(agent))
        runtime, sdk_uuid = services.runtime(agent.agent)[1], agent.sdk_uuid
    else:
        project, runtime, sdk_uuid = call.project(query.project), services.runtime(None)[1], None
    return ProjectTrust(project=project, trusted=await Trust(hub.db).of(project, runtime, sdk_uuid))


@routes.post("/api/cognition/trust")
async def answer_trust(call: ApiCall, query: TrustQuery, body: TrustAnswer) -> ProjectTrust:
    """Store whether the user trusts a project. An answer from inside an agent is refused."""
    if (await identify(call)).executor:
        raise Forbidden(
            "This answer comes from inside an agent. Only the user may trust a project."
        )
    await Trust(call.hub.db).answer((await project_trust(call, query)).project, body.trusted)
    return await project_trust(call, query)


@routes.get("/api/cognition/roles")
async def roles(call: ApiCall, query: RunProject) -> RoleList:
    """List the built-in roles and the user's, and with `project` that project's."""
    project = call.project(query.project) if query.project else None
    found = await asyncio.to_thread(RoleFiles(call.hub.home.roles).all, project)
    return RoleList(roles=[role.name for role in found], details=found)


@routes.post("/api/board/author")
async def author(call: ApiCall, query: RunProject, body: TaskWish) -> Run:
    """Have an agent research the project and write one task."""
    return await runner(call.hub).author(call.project(query.project), body)


@routes.get("/api/board/author")
async def authors(call: ApiCall, query: RunProject) -> AuthorRunList:
    """List the agent-written tasks that are under way or went wrong, newest first."""
    return AuthorRunList(runs=await _store(call.hub).authors(call.project(query.project)))


@routes.delete("/api/board/author/{id}")
async def dismiss_author(call: ApiCall, id: str) -> Run:
    """Take an agent-written task that went wrong off the list."""
    return await runner(call.hub).dismiss_author(id)


async def start(hub: Hub) -> None:
    with contextlib.suppress(Unavailable):  # a full disk must not keep presence from starting
        await runner(hub).recover()
    history(hub).on_forget(lambda gone: _store(hub).forget([hub_id for *_, hub_id in gone]))
    history(hub).on_forget(
        lambda gone: pending_prompts(hub).forget([hub_id for *_, hub_id in gone])
    )
    hub.on_shutdown(runner(hub).stop)
