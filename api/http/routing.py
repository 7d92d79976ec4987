"""Typed routes. A handler's signature says what it takes and gives, for the server and OpenAPI.

    @routes.post("/api/things/{id}")
    async def rename(call: ApiCall, id: str, query: Filter, body: Rename) -> Thing:
        '''The first line is the route's summary.'''

`query` and `body` are pydantic models, and the other arguments are parts of the path. A handler
returns a model, or an aiohttp response that the route describes by `media_type` or `answer`.
"""

import json
import socket
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar, Unpack, get_origin, get_type_hints

from aiohttp import web
from pydantic import BaseModel, ValidationError

from agent_hub.api.hub import Hub
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import Forbidden, Invalid, TooLarge
from agent_hub.daemon.core.model import explain
from agent_hub.daemon.core.text import scrub
from agent_hub.daemon.history.model import name_machine
from agent_hub.daemon.machines.link import ACCESS_HEADER, ORIGIN_HEADER
from agent_hub.daemon.machines.model import Origin
from agent_hub.daemon.machines.names import split_path
from agent_hub.daemon.presence.names import NameUse, find_session
from agent_hub.watchers.system.peers import peer_pid

MAX_BODY_BYTES = 1024 * 1024
MAX_JSON_DEPTH = 64
_OF_LINKS = (Access.READ, Access.REPLY, Access.CONTROL)
_BODY = web.RequestKey("body", object)

KEY_HEADER = "Idempotency-Key"

# An open page asks this on a timer, so it is no sign that anyone uses the hub.
_HEALTH = "/api/health"

Answer = BaseModel | web.StreamResponse
Handler = Callable[..., Coroutine[Any, Any, Answer]]
H = TypeVar("H", bound=Handler)


@dataclass(frozen=True, slots=True)
class ApiCall:
    """One request, and the hub that serves it."""

    hub: Hub
    request: web.Request

    @property
    def over_socket(self) -> bool:
        return over_socket(self.request)

    @property
    def peer_pid(self) -> int | None:
        """The process at the other end of the status socket. None over TCP."""
        return _peer(self.request).pid

    @property
    def link(self) -> Access | None:
        """For a request of another hub, what its link grants. The header can only take away."""
        granted = self.request.headers.get(ACCESS_HEADER)
        if granted is None or not self.over_socket:
            return None
        return Access(granted) if granted in _OF_LINKS else Access.PRESENCE

    @property
    def origin(self) -> Origin:
        """Who is behind a request of another hub."""
        told = self.link and self.request.headers.get(ORIGIN_HEADER)
        try:
            return Origin.model_validate_json(told) if told else Origin()
        except ValidationError as error:
            raise Invalid(f"{ORIGIN_HEADER}: {explain(error)}") from None

    @property
    def machine(self) -> str | None:
        """The one machine that the request is about, if it says. Another hub's is about this."""
        return self.hub.machines.name if self.link else self.request.query.get("machine") or None

    def project(self, given: str | None) -> str:
        """Return the root of the known project that `?project=` names."""
        if not given:
            raise Invalid("Name the project: add ?project=<its root>.")
        path, machine = split_path(given)
        return self.hub.projects.require(path if machine == self.hub.machines.name else given)

    async def session(self, name: str, purpose: NameUse = NameUse.LOOK) -> str:
        """Return the hub id of the session that an id, a title, a branch or a task names."""
        if agent := self.hub.sessions.peek(name.removesuffix(f"@{self.hub.machines.name}")):
            return agent.session_id
        await self.hub.catch_up()
        recent = self.hub.sessions.recent()
        return await find_session(name, purpose, recent, self.hub.history.resolve)


@dataclass(frozen=True, slots=True)
class _Peer:
    over_socket: bool
    pid: int | None


_PEER = web.RequestKey("peer", _Peer)


def _peer(request: web.BaseRequest) -> _Peer:
    """The guard asks first. Its answer is kept, as a handler goes on after the connection ends."""
    if _PEER not in request:
        end = request.get_extra_info("socket")
        is_unix = end is not None and end.family == socket.AF_UNIX
        request[_PEER] = _Peer(is_unix, peer_pid(end) if is_unix else None)
    return request[_PEER]


def over_socket(request: web.BaseRequest) -> bool:
    return _peer(request).over_socket


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    path: str
    handler: Handler
    hints: dict[str, Any]
    media_type: str = "application/json"
    max_body: int = MAX_BODY_BYTES
    # The model of a handler that returns its JSON ready-made, for speed.
    answer: type[BaseModel] | None = None
    # Cancel the handler when its client goes. Others run to their end, so no change is half made.
    ends_with_client: bool = False
    # What another hub or a paired device must have been granted. By default, neither may call.
    access: Access = Access.LOCAL
    # Whether a request that names another machine is passed to it. If not, the handler gets it.
    forwards: bool = True

    def bind(self, hub: Hub) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
        async def handle(request: web.Request) -> web.StreamResponse:
            if self.path != _HEALTH:
                hub.rounds.note_activity()
            bound = await self._read(ApiCall(hub, request))
            if hub.machines.remotes or "machine" in request.query or bound.has_key:
                from agent_hub.api.http.machines.dispatch import dispatch

                work = dispatch(bound)
            else:
                work = bound.serve()
            answer = await (
                work if self.ends_with_client else hub.supervisor.complete(self.path, work)
            )
            if isinstance(answer, web.StreamResponse):
                return answer
            data = answer.model_dump_json(by_alias=True).encode()
            return web.Response(body=data, content_type="application/json")

        return handle

    async def _read(self, call: ApiCall) -> "BoundCall":
        if (granted := call.link) and not granted.allows(self.access):
            raise Forbidden(f"Another hub may not do this here, where its access is `{granted}`.")
        arguments: dict[str, Any] = scrub(dict(call.request.match_info))
        sent = None
        if model := self.hints.get("query"):
            arguments["query"] = _validate(model, _query(call.request, model))
        if model := self.hints.get("body"):
            sent = await read_body(call.request, self.max_body)
            arguments["body"] = _validate(model, sent)
        return BoundCall(self, call, arguments, sent)


@dataclass(frozen=True, slots=True)
class BoundCall:
    """A valid request to a route. `sent` is its body's JSON."""

    route: Route
    call: ApiCall
    arguments: dict[str, Any]
    sent: object

    @property
    def acts(self) -> bool:
        return self.route.method != "GET" and not Access.READ.allows(self.route.access)

    @property
    def has_key(self) -> bool:
        headers = self.call.request.headers
        return self.acts and (KEY_HEADER in headers or ORIGIN_HEADER in headers)

    async def serve(self, **changes: object) -> Answer:
        """Run the route's handler on this machine. `changes` replace its arguments."""
        answer = await self.route.handler(self.call, **self.arguments | changes)
        if isinstance(answer, BaseModel):
            name_machine(answer, self.call.hub.machines.name)
        return answer


class RouteOptions(TypedDict, total=False):
    media_type: str
    max_body: int
    answer: type[BaseModel]
    ends_with_client: bool
    access: Access
    forwards: bool


class Routes(list[Route]):
    def get(self, path: str, **options: Unpack[RouteOptions]) -> Callable[[H], H]:
        return self._add("GET", path, options)

    def post(self, path: str, **options: Unpack[RouteOptions]) -> Callable[[H], H]:
        return self._add("POST", path, options)

    def patch(self, path: str, **options: Unpack[RouteOptions]) -> Callable[[H], H]:
        return self._add("PATCH", path, options)

    def delete(self, path: str, **options: Unpack[RouteOptions]) -> Callable[[H], H]:
        return self._add("DELETE", path, options)

    def _add(self, method: str, path: str, options: RouteOptions) -> Callable[[H], H]:
        def register(handler: H) -> H:
            self.append(Route(method, path, handler, get_type_hints(handler), **options))
            return handler

        return register


def _validate(model: type[BaseModel], data: object) -> BaseModel:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise Invalid(explain(error)) from None


def _query(request: web.Request, model: type[BaseModel]) -> dict[str, Any]:
    """Pick the model's fields. Others are ignored, such as a client's cache breaker."""
    values: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        key = field.alias or name
        if given := request.query.getall(key, None):
            values[key] = scrub(given if get_origin(field.annotation) is list else given[-1])
    return values


async def read_body(request: web.Request, limit: int) -> object:
    """Give the body's JSON. It is kept, as the guard may ask for it before the route does."""
    if _BODY not in request:
        request[_BODY] = await _body(request, limit)
    return request[_BODY]


async def _body(request: web.Request, limit: int) -> object:
    data = bytearray()
    while (request.content_length or 0) <= limit >= len(data):
        if not (chunk := await request.content.readany()):
            break
        data += chunk
    else:
        raise TooLarge(f"The request's body is over the limit of {limit:,} bytes.")
    try:
        value = json.loads(data.strip() or b"{}")
    except RecursionError:
        value = None
    except ValueError as error:
        raise Invalid(f"The request's body is not JSON: {error}.") from None
    else:
        if _depth(value) <= MAX_JSON_DEPTH:
            return scrub(value)
    raise Invalid(f"The request's body is nested more than {MAX_JSON_DEPTH} levels deep.")


def _depth(value: object) -> int:
    level, depth = [value], 0
    while level := [v for v in level if isinstance(v, dict | list)]:
        level = [item for v in level for item in (v.values() if isinstance(v, dict) else v)]
        depth += 1
    return depth
