"""The aiohttp application: every feature's routes, and the web UI's files."""

import asyncio
import logging
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError

from agent_hub import ui
from agent_hub.api import assets, features
from agent_hub.api.guard import add_headers, failures, guard
from agent_hub.api.hub import Hub

# Of the request line and of each header. Other local servers' cookies come along too.
MAX_LINE_BYTES = 64 * 1024
_UI = Path(ui.__file__).parent
_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


def build_app(hub: Hub, token: str) -> web.Application:
    app = web.Application(middlewares=[failures, guard(token, hub.settings.allowed_hosts)])
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    app.on_response_prepare.append(add_headers)
    for route in features.all_routes():
        app.router.add_route(route.method, route.path, route.bind(hub))
    app.router.add_get(r"/static/{name:[\w-]+(?:/[\w-]+)*\.\w+}", _static)
    # A dot means a file, but for the id of a chat or a task.
    app.router.add_get(r"/{page:(?!api/|static/)(?:(?:.*/)?[^./]*|(?:board|chats)/[^/]*)}", _page)
    return app


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Keep malformed requests out of the log: they get their 400, and may quote the token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


async def _static(request: web.Request) -> web.StreamResponse:
    name = request.match_info["name"]
    if name not in assets.ENTRIES:
        return _file(_UI / name)
    body, version = await asyncio.to_thread(assets.asset, _UI / name)
    if any(tag.value == version for tag in request.if_none_match or ()):
        response = web.Response(status=304)
    else:
        response = web.Response(body=body, headers={"Content-Type": _TYPES[Path(name).suffix]})
    response.etag = version
    return response


async def _page(request: web.Request) -> web.StreamResponse:
    """Every address of the UI is the one page, so that links and the back button work."""
    return _file(_UI / "index.html")


def _file(path: Path) -> web.StreamResponse:
    if path.suffix not in _TYPES or len(str(path)) > len(str(_UI)) + 200 or not path.is_file():
        raise web.HTTPNotFound
    return web.FileResponse(path, headers={"Content-Type": _TYPES[path.suffix]})
