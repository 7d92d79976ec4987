"""The modules that hold routes.

A module may define `routes`, `events` (the models of the events that it sends) and
`async def start(hub)`, which runs once presence is up and before requests are served.
"""

import importlib
from types import ModuleType

from pydantic import BaseModel

from agent_hub.api.http.routing import Route

_MODULES = [
    "about",
    "board.routes",
    "presence.caller",
    "git.commits",
    "git.edits",
    "graph.routes",
    "history.routes",
    "ledger.routes",
    "notifications.routes",
    "presence.sessions",
    "presence.projects",
    "inbox.routes",
    "render.routes",
    "control.chats",
    "trace.routes",
]


def modules() -> list[ModuleType]:
    return [importlib.import_module(f"{__package__}.{name}") for name in _MODULES]


def all_routes() -> list[Route]:
    return [route for module in modules() for route in getattr(module, "routes", ())]


def all_events() -> list[type[BaseModel]]:
    return [event for module in modules() for event in getattr(module, "events", ())]
