"""Deciding where a request is served: here, on another machine, or on all of them.

A request that came over a link is always served here, so nothing is relayed.
"""

import hashlib
import json

from aiohttp import web
from pydantic import BaseModel

from agent_hub.api.http.machines import merging
from agent_hub.api.http.machines.forwarding import Forwarded, client_key, forward
from agent_hub.api.http.routing import Answer, ApiCall, BoundCall
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import HubError, Invalid
from agent_hub.daemon.core.text import scrub
from agent_hub.daemon.machines.link import LinkReply
from agent_hub.daemon.machines.names import split_id, split_path
from agent_hub.daemon.machines.remote import RemoteHub
from agent_hub.daemon.presence.names import NameUse, find_session, fits

_SESSION_ROUTES = tuple(
    f"/api/{part}/{{id}}" for part in ("sessions", "cognition/chat", "cognition/trace", "ledger")
)
_USES = {"resume": NameUse.RESUME} | dict.fromkeys(
    ("merge", "pull-request", "worktree"), NameUse.MERGE
)
_LOOKS = ("seen", "jump", "reply", "validate")


async def dispatch(bound: BoundCall) -> Answer:
    call, route = bound.call, bound.route
    if not call.link and route.forwards and route.access is not Access.LOCAL:
        request = Forwarded.of(bound)
        if remote := await _destination(bound, request):
            return await forward(bound, remote, request)
        if merging.is_merged(bound):
            return await merging.merge(bound, request)
    elif route.access is Access.LOCAL and call.machine and call.hub.machines.find(call.machine):
        raise Invalid(f"This can only be done on {call.machine} itself.")
    key = call.origin.key if call.link else client_key(call)
    return await (_once(bound, key) if key and bound.acts else bound.serve())


async def _destination(bound: BoundCall, request: Forwarded) -> RemoteHub | None:
    """Find the machine that a request names, and take that name out of the request's values."""
    call, machines = bound.call, bound.call.hub.machines
    named = {call.machine} if call.machine else set()
    for values, key in request.ids():
        name = str(values[key])
        if not call.machine and _is_session(bound, key):
            name = await _whole_id(call, name, _use(bound))
        id, machine = split_id(name)
        if machine and machine.lower() in machines.remotes:
            values[key] = id
            named.add(machine)
    for values, key in request.paths():
        path, machine = split_path(str(values[key]))
        if machine:
            values[key] = path
            named.add(machine)
    found = {machines.find(name) for name in named}
    if len(found) > 1:
        raise Invalid(f"The request names several machines: {', '.join(sorted(named))}.")
    return next(iter(found), None)


def _is_session(bound: BoundCall, key: str) -> bool:
    return key == "session" or (key == "id" and bound.route.path.startswith(_SESSION_ROUTES))


def _use(bound: BoundCall) -> NameUse:
    last = bound.route.path.rpartition("/")[2]
    if bound.route.method == "GET" or last in _LOOKS:
        return NameUse.LOOK
    return _USES.get(last, NameUse.ACT)


async def _whole_id(call: ApiCall, name: str, use: NameUse) -> str:
    """Resolve a loose name if it fits a remote session. One that fits two sessions is refused."""
    hub = call.hub
    if not hub.machines.remotes or hub.view.peek(name):
        return name
    await hub.catch_up()
    is_qualified = split_id(name)[1] in hub.machines.remotes
    recent = hub.sessions.recent() if is_qualified else hub.view.recent()
    # A local title may look like a remote id, and is then the local session's.
    if not any(fits(name, a) for a in recent if is_qualified or a.machine != hub.machines.name):
        return name
    return await find_session(name, use, recent, hub.history.resolve)


async def _once(bound: BoundCall, key: str) -> web.Response:
    async def act() -> LinkReply:
        try:
            answer = await bound.serve()
        except HubError as error:
            failure = {"error": {"category": error.category, "message": scrub(str(error))}}
            return LinkReply(error.status, json.dumps(failure).encode())
        if isinstance(answer, BaseModel):
            return LinkReply(200, answer.model_dump_json(by_alias=True).encode())
        assert isinstance(answer, web.Response)
        assert isinstance(answer.body, bytes)
        return LinkReply(answer.status, answer.body)

    call, request = bound.call, bound.call.request
    asked = json.dumps([request.method, request.raw_path, bound.sent, call.origin.role])
    digest = hashlib.sha256(asked.encode()).hexdigest()
    reply = await call.hub.machines.log.once(key, digest, call.origin.begin_by, act)
    return web.Response(status=reply.status, body=reply.body, content_type="application/json")
