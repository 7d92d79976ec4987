"""The aiohttp application: every feature's routes, and the web UI's files."""

import logging

from aiohttp import web
from aiohttp.http import HttpProcessingError

from agent_hub.api.http import assets, features
from agent_hub.api.http.devices.gate import ROUTES, DeviceGate
from agent_hub.api.http.guard import add_headers, failures, guard
from agent_hub.api.hub import Hub

# Of the request line and of each header. Other local servers' cookies come along too.
MAX_LINE_BYTES = 64 * 1024


def build_app(hub: Hub, token: str) -> web.Application:
    public_url = hub.settings.public_url
    gate = DeviceGate(public_url, hub.devices) if public_url else None
    app = web.Application(middlewares=[failures, guard(token, hub.settings.allowed_hosts, gate)])
    app[ROUTES] = {}
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    app.on_response_prepare.append(add_headers)
    for route in features.all_routes():
        # A session's title may hold braces, which aiohttp's own pattern leaves out.
        path = route.path.replace("{id}", "{id:[^/]+}")
        app[ROUTES][app.router.add_route(route.method, path, route.bind(hub))] = route
    app.router.add_get(r"/static/{name:[\w-]{1,100}\.\w{1,12}}", assets.static)
    # A dot means a file, but for the id of a chat or a task.
    pages = r"/{page:(?!api/|static/)(?:(?:.*/)?[^./]*|(?:board|chats)/[^/]*)}"
    app.router.add_get(pages, assets.page)
    return app


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Keep malformed requests out of the log: they get their 400, and may quote the token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
