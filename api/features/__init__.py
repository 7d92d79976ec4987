"""One module a feature. The server finds them by their file names.

A module may define `routes` (an `api.routing.Routes`), `events` (the models of the SSE events that
it sends) and `async def start(hub)`, which runs once presence is up and before requests are
served. A feature's service comes from a `functools.cache`d function of the hub, so features can
use each other in any order.
"""

import importlib
import pkgutil
from types import ModuleType

from pydantic import BaseModel

from agent_hub.api.routing import Route


def modules() -> list[ModuleType]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return [importlib.import_module(f"{__name__}.{name}") for name in names]


def all_routes() -> list[Route]:
    return [route for module in modules() for route in getattr(module, "routes", ())]


def all_events() -> list[type[BaseModel]]:
    return [event for module in modules() for event in getattr(module, "events", ())]
