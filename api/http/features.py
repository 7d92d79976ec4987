"""Every feature's routes and events, and the route that describes them."""

import functools
import json

from aiohttp import web

from agent_hub.api.http import about
from agent_hub.api.http.archive import routes as archive
from agent_hub.api.http.board import routes as board
from agent_hub.api.http.control import actions, chats
from agent_hub.api.http.devices import routes as devices
from agent_hub.api.http.git import commits, edits, review
from agent_hub.api.http.graph import routes as graph
from agent_hub.api.http.history import routes as history
from agent_hub.api.http.history import search
from agent_hub.api.http.inbox import routes as inbox
from agent_hub.api.http.launch import routes as launch
from agent_hub.api.http.ledger import routes as ledger
from agent_hub.api.http.machines import fleet
from agent_hub.api.http.machines import routes as machines
from agent_hub.api.http.notifications import routes as notifications
from agent_hub.api.http.openapi import describe
from agent_hub.api.http.presence import caller, events, projects, sessions
from agent_hub.api.http.render import routes as render
from agent_hub.api.http.routing import ApiCall, Route, Routes
from agent_hub.api.http.trace import routes as trace
from agent_hub.api.http.usage import routes as usage
from agent_hub.daemon.board.model import BoardChange, TaskChange
from agent_hub.daemon.control.prompts import PromptsChanged
from agent_hub.daemon.control.runs import ChatEvent
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.history.model import TranscriptNotice
from agent_hub.daemon.inbox.questions import Question
from agent_hub.daemon.ledger.model import LedgerEvent
from agent_hub.daemon.machines.model import Machine
from agent_hub.daemon.presence.agent import Agent, AgentList
from agent_hub.daemon.trace.model import TraceNotice
from agent_hub.daemon.usage.model import LimitList

routes = Routes()


@routes.get("/api/openapi.json", access=Access.READ)
async def openapi(call: ApiCall) -> web.Response:
    """Describe this API."""
    return web.Response(body=_description(), content_type="application/json")


@functools.cache
def _description() -> bytes:
    return json.dumps(describe(all_routes(), all_events())).encode()


def all_routes() -> list[Route]:
    return [
        *routes,
        *about.routes,
        *actions.routes,
        *archive.routes,
        *board.routes,
        *caller.routes,
        *chats.routes,
        *commits.routes,
        *devices.routes,
        *edits.routes,
        *events.routes,
        *graph.routes,
        *history.routes,
        *search.routes,
        *inbox.routes,
        *launch.routes,
        *ledger.routes,
        *fleet.routes,
        *machines.routes,
        *notifications.routes,
        *projects.routes,
        *render.routes,
        *review.routes,
        *sessions.routes,
        *trace.routes,
        *usage.routes,
    ]


def all_events() -> list[type[Event]]:
    return [
        AgentList,
        Agent,
        BoardChange,
        ChatEvent,
        LedgerEvent,
        LimitList,
        Machine,
        PromptsChanged,
        Question,
        TaskChange,
        TraceNotice,
        TranscriptNotice,
    ]
