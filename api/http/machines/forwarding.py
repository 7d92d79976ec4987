"""Passing a request to the machine that it is about, and checking the reply like any input."""

import json
import re
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass
from typing import Self, TypeVar
from urllib.parse import urlencode

from aiohttp import web
from multidict import MultiDict
from pydantic import BaseModel, Field, ValidationError

from agent_hub.api.client import segment
from agent_hub.api.http.caller import calling_agent, identify
from agent_hub.api.http.routing import KEY_HEADER, Answer, ApiCall, BoundCall
from agent_hub.daemon.core.errors import HubError, Invalid, Unavailable
from agent_hub.daemon.core.model import Model, explain
from agent_hub.daemon.core.text import one_line, printable, scrub
from agent_hub.daemon.machines import older_hub, requests
from agent_hub.daemon.machines.link import LinkReply, LinkRequest
from agent_hub.daemon.machines.model import Origin, Sender
from agent_hub.daemon.machines.names import remote_id, split_id
from agent_hub.daemon.machines.remote import RemoteHub
from agent_hub.daemon.machines.translation import translate

M = TypeVar("M", bound=BaseModel)
Values = MutableMapping[str, object]

# They say who calls, which only this hub can check. What it finds travels as the Origin.
_OF_CALLER = ("machine", "via", "thread", "agent_session", "token")
_SLOW_READ_SECONDS = 2.0
# Another hub's 401 would sign the page out of this one.
_STATUSES = {
    error.category: error.status for error in HubError.__subclasses__() if error.status != 401
}


class _Fault(Model):
    category: str
    message: str
    files: list[str] | None = Field(default=None, max_length=10_000)


class _Failure(Model):
    error: _Fault


@dataclass(slots=True)
class Forwarded:
    """A copy of a request's values. Query fields that this hub does not know pass through."""

    method: str
    path: str
    parts: Values
    query: MultiDict[object]
    body: Values | None

    @classmethod
    def of(cls, bound: BoundCall) -> Self:
        request, sent = bound.call.request, bound.sent
        query = [(k, scrub(v)) for k, v in request.query.items() if k not in _OF_CALLER]
        body = None
        if isinstance(sent, dict):
            body = {key: value for key, value in sent.items() if key != "agent_session"}
        parts = scrub(dict(request.match_info))
        return cls(request.method, bound.route.path, parts, MultiDict(query), body)

    def ids(self) -> Iterator[tuple[Values, str]]:
        places = (self.parts, "id"), (self.query, "session")
        return ((values, key) for values, key in places if values.get(key))

    def paths(self) -> Iterator[tuple[Values, str]]:
        places: list[tuple[Values, str]] = [(self.query, "project")]
        if self.path == "/api/projects":
            places.append((self.body or {}, "path"))
        return ((values, key) for values, key in places if values.get(key))

    def request(self, **changes: object) -> LinkRequest:
        """`changes` replace fields of the query, and None removes one."""
        path = self.path.format_map({key: segment(str(part)) for key, part in self.parts.items()})
        query = [(key, value) for key, value in self.query.items() if key not in changes]
        query += [(key, value) for key, value in changes.items() if value is not None]
        body = b"" if self.body is None else json.dumps(self.body, ensure_ascii=False).encode()
        return LinkRequest(self.method, f"{path}?{urlencode(query)}".rstrip("?"), body)


async def forward(bound: BoundCall, remote: RemoteHub, sent: Forwarded) -> Answer:
    route, hub = bound.route, bound.call.hub
    model = route.answer or route.hints["return"]
    is_model = isinstance(model, type) and issubclass(model, BaseModel)
    if not is_model and route.media_type != "text/plain":
        raise Invalid(f"This can only be read on {remote.name} itself.")
    origin = await origin_of(bound, remote)
    # A local task may be held by a remote session, so its owner never decides where a request goes.
    if sent.body and isinstance(owner := sent.body.get("seen_owner"), str):
        sent.body["seen_owner"] = owner.removesuffix(f"@{remote.name}")
    if bound.acts:
        reply = await hub.machines.actions.act(remote, sent.request(), origin, route.access)
    elif route.path == "/api/sessions/{id}" and (
        known := remote.mirror.agent(remote_id(str(sent.parts["id"]), remote.name))
    ):
        # The machine itself may be a moment ahead of its mirror, so it is asked if it can be.
        try:
            reply = await requests.read(remote, sent.request(), origin, _SLOW_READ_SECONDS)
        except HubError:
            return remote.mirror.agent(known.session_id) or known
    else:
        reply = await requests.read(remote, sent.request(), origin)
    if reply.status != 200:
        status, fault = _failure(remote, reply)
        return web.json_response({"error": fault.model_dump(exclude_none=True)}, status=status)
    if not is_model:
        return web.Response(body=reply.body, content_type="text/plain", charset="utf-8")
    answer: BaseModel = checked(remote, reply, model, acted=bound.acts)
    return answer


def checked(remote: RemoteHub, reply: LinkReply, model: type[M], *, acted: bool = False) -> M:
    """Give a reply in this hub's terms. Raises Unavailable for a failure, or one that is wrong."""
    if reply.status != 200:
        raise Unavailable(_failure(remote, reply)[1].message)
    try:
        return translate(model.model_validate_json(reply.body), remote.mirror.machine_state)
    except ValueError as error:
        if remote.is_older:
            raise Unavailable(older_hub.too_old_to_show(remote.name)) from None
        why = one_line(explain(error) if isinstance(error, ValidationError) else str(error))
        done = "says that it did this, but its" if acted else "answered, but its"
        raise Unavailable(
            f"The machine {remote.name} {done} reply can't be used ({why}). Give both machines "
            "the same version of Agent Hub."
        ) from None


def _failure(remote: RemoteHub, reply: LinkReply) -> tuple[int, _Fault]:
    try:
        fault = _Failure.model_validate_json(reply.body).error
    except ValueError:
        fault = _Fault(category="", message=f"Its hub failed with status {reply.status}.")
    if fault.category not in _STATUSES:
        fault.category = Unavailable.category
    fault.message = f"On {remote.name}: {printable(fault.message[:4000])}"
    if remote.is_older and fault.message.startswith(f"On {remote.name}: Not Found: "):
        fault.message = older_hub.too_old_to_show(remote.name)
    return _STATUSES[fault.category], fault


async def origin_of(bound: BoundCall, remote: RemoteHub) -> Origin:
    """Say who is behind a request. An agent stays one, whatever the request says of itself."""
    call, hub = bound.call, bound.call.hub
    named = bound.sent.get("agent_session") if isinstance(bound.sent, dict) else None
    caller = await identify(call, named)
    agent = await calling_agent(call) if bound.acts else None
    sender = None
    if agent:
        title = agent.title and one_line(agent.title, 80)
        id = remote_id(agent.session_id, hub.machines.name)
        sender = Sender(session_id=id, agent=agent.agent, title=title)
    elif executor := caller.executor:
        id = _as_known_to(remote, executor.session_id, hub.machines.name)
        sender = Sender(session_id=id, agent=executor.agent or "agent")
    is_agent = sender is not None or caller.is_agent
    return Origin(
        role="agent" if is_agent else "human" if caller.is_person else "unknown",
        sender=sender,
        source="http" if caller.source in ("file", "hub") else caller.source,
        may_start=hub.settings.agents_may_start,
        key=client_key(call),
    )


def _as_known_to(remote: RemoteHub, session_id: str, here: str) -> str:
    id, machine = split_id(session_id)
    return id if machine == remote.name else remote_id(id, machine or here)


def client_key(call: ApiCall) -> str | None:
    key = call.request.headers.get(KEY_HEADER)
    if key is not None and not re.fullmatch(r"[!-~]{8,200}", key):
        raise Invalid(f"{KEY_HEADER} must be 8 to 200 ASCII characters, without spaces.")
    return key
