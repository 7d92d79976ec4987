"""Serves the page's files, which `npm run build` puts in `ui/dist`."""

from pathlib import Path

from aiohttp import web

from agent_hub import ui

_BUILT = Path(ui.__file__).parent / "dist"
_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".webmanifest": "application/manifest+json",
}
_NOT_BUILT = (
    "Agent Hub's page has not been built. Install Agent Hub again, or run "
    "`npm install && npm run build` in its source folder. Then reload this page.\n"
)


async def static(request: web.Request) -> web.StreamResponse:
    response = _file(_BUILT / request.match_info["name"])
    if request.match_info["name"] == "service-worker.js":
        response.headers["Service-Worker-Allowed"] = "/"  # else it would serve only /static/
    return response


async def page(request: web.Request) -> web.StreamResponse:
    """Every address of the UI is the one page, so that links and the back button work."""
    index = _BUILT / "index.html"
    return _file(index) if index.is_file() else web.Response(status=503, text=_NOT_BUILT)


def _file(path: Path) -> web.StreamResponse:
    if path.suffix not in _TYPES or not path.is_file():
        raise web.HTTPNotFound
    return web.FileResponse(path, headers={"Content-Type": _TYPES[path.suffix]})
