"""Chats and task authors that the hub runs, and the roles that a chat can take."""

from pydantic import Field

from agent_hub.api.http.caller import require_user
from agent_hub.api.http.launch.starts import origin_of, require_starter, sender_to
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.control.controls import signed
from agent_hub.daemon.control.prompts import PendingPrompt
from agent_hub.daemon.control.runs import (
    AuthorRequest,
    AuthorRunList,
    NewChat,
    NextPrompt,
    RoleList,
    Run,
    RunStatus,
)
from agent_hub.daemon.control.trust import ProjectTrust, TrustAnswer
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import NotFound
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.launch.model import StartRequest
from agent_hub.daemon.presence.names import NameUse

routes = Routes()


class RunProject(Input):
    project: str | None = None


class TrustQuery(RunProject):
    agent: str | None = Field(default=None, description="By default, the first that can chat.")
    session: str | None = Field(default=None, description="In place of `project`: a chat's.")


async def _session_id(call: ApiCall, name: str, purpose: NameUse = NameUse.LOOK) -> str:
    """Find a session, with presence brought up to date: a terminal may just have taken it."""
    await call.hub.catch_up()
    return await call.session(name, purpose)


@routes.post("/api/cognition/chat", access=Access.CONTROL)
async def start_chat(call: ApiCall, query: RunProject, body: NewChat) -> Run:
    """Start a fresh session in a project or its worktree. Its text follows as `chat` events."""
    request = StartRequest(**dict(body), headless=True)
    origin = await origin_of(call, query.project)
    started = await call.hub.launcher.start(origin, request, may_be_command=True)
    assert started.run
    return started.run


@routes.post("/api/cognition/chat/{id}/send", access=Access.CONTROL)
async def send(call: ApiCall, id: str, body: NextPrompt) -> Run:
    """Send a prompt: resume an ended chat, queue behind a running turn, or fork."""
    session_id = await _session_id(call, id, NameUse.ACT)
    sender = await (require_starter(call) if body.fork else sender_to(call, session_id))
    body.prompt = signed(body.prompt, sender)
    if not body.fork:
        await call.hub.controls.wait_for_resume(session_id)
    return await call.hub.runner.send(session_id, body)


@routes.post("/api/cognition/chat/{id}/cancel", access=Access.CONTROL)
async def cancel(call: ApiCall, id: str) -> Run:
    """Interrupt the hub's run of a session, and answer once it has stopped."""
    await require_user(call, "interrupt an agent")
    return await call.hub.runner.cancel(await _session_id(call, id, NameUse.ACT))


@routes.get("/api/cognition/chat/{id}/run", access=Access.READ)
async def run(call: ApiCall, id: str) -> RunStatus:
    """Say how the hub's latest run of a session stands, and whether it takes a prompt."""
    return await call.hub.runner.status(await _session_id(call, id))


@routes.delete("/api/cognition/chat/{id}/prompts/{prompt}", access=Access.CONTROL)
async def discard_prompt(call: ApiCall, id: str, prompt: str) -> PendingPrompt:
    """Withdraw a queued prompt, or discard one that was not sent."""
    await require_user(call, "withdraw a prompt")
    return await call.hub.runner.discard(await _session_id(call, id), prompt_id(prompt))


def prompt_id(text: str) -> int:
    if not (text.isdecimal() and len(text) < 19):
        raise NotFound(f"There is no prompt {one_line(text, 80)}. A prompt's id is a number.")
    return int(text)


@routes.get("/api/cognition/trust", access=Access.READ)
async def project_trust(call: ApiCall, query: TrustQuery) -> ProjectTrust:
    """Say whether a project's own hooks, MCP servers and settings run in hub chats."""
    hub, services = call.hub, call.hub.run_services
    if query.session:
        agent = await hub.history.agent(await _session_id(call, query.session))
        project = await services.project_of(await hub.runner.folder(agent))
        runtime, sdk_uuid = services.runtime(agent.agent)[1], agent.sdk_uuid
    else:
        project, sdk_uuid = call.project(query.project), None
        runtime = services.runtime(query.agent)[1]
    return ProjectTrust(project=project, trusted=await hub.trust.of(project, runtime, sdk_uuid))


@routes.post("/api/cognition/trust", access=Access.CONTROL)
async def answer_trust(call: ApiCall, query: TrustQuery, body: TrustAnswer) -> ProjectTrust:
    """Store whether the user trusts a project. An answer from inside an agent is refused."""
    await require_user(call, "trust a project")
    await call.hub.trust.answer((await project_trust(call, query)).project, body.trusted)
    return await project_trust(call, query)


@routes.get("/api/cognition/roles", access=Access.READ)
async def roles(call: ApiCall, query: RunProject) -> RoleList:
    """List the built-in roles and the user's, and with `project` that project's."""
    project = call.project(query.project) if query.project else None
    found = await call.hub.run_services.roles(project)
    return RoleList(roles=[role.name for role in found], details=found)


@routes.post("/api/board/author", access=Access.CONTROL)
async def author(call: ApiCall, query: RunProject, body: AuthorRequest) -> Run:
    """Have an agent research the project and write one task."""
    body.prompt = signed(body.prompt, await require_starter(call))
    return await call.hub.runner.author(call.project(query.project), body)


@routes.get("/api/board/author", access=Access.READ)
async def authors(call: ApiCall, query: RunProject) -> AuthorRunList:
    """List the agent-written tasks that are under way or went wrong, newest first."""
    return AuthorRunList(runs=await call.hub.runs.authors(call.project(query.project)))


@routes.delete("/api/board/author/{id}", access=Access.CONTROL)
async def dismiss_author(call: ApiCall, id: str) -> Run:
    """Take an agent-written task that went wrong off the list."""
    await require_user(call, "dismiss a failed run")
    return await call.hub.runner.dismiss_author(id)
