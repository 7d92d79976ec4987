"""Who may call: the checks in front of every route, and the shape of every failure.

The socket's file mode guards the socket. Over TCP there are three checks:

- The Host header is on an allow-list, so a page can't reach us under a name that it rebinds.
- The API needs the token, as a bearer header or as the cookie, or else a paired device's cookie.
  `devices/gate.py` holds a device to what it may do.
- A write made with the cookie comes from our own origin. Browsers count every port of
  127.0.0.1 as the same site, so SameSite alone would let any local page write.
"""

import hashlib
import hmac
import html
import logging
import re
from collections.abc import Iterable

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from agent_hub.api.http.devices.gate import DeviceGate, is_redemption
from agent_hub.api.http.routing import over_socket
from agent_hub.daemon.core.errors import Forbidden, HubError, Unauthorized
from agent_hub.daemon.core.text import one_line, scrub

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; worker-src 'self'; manifest-src 'self'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# nginx would hold events back to buffer them, and Caddy 2.6 to compress them.
_UNBUFFERED = {"X-Accel-Buffering": "no", "Content-Encoding": "identity"}
_COOKIE_SECONDS = 365 * 86_400
_FROM_PAGE = web.RequestKey("from_page", bool)
_CATEGORIES = {404: "not_found", 405: "method_not_allowed", 413: "too_large"}
_OUR_FAULT = "This failed because of a bug in the hub. The daemon's log has the details."
_PAGE = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Agent Hub</title>
<main><h1>Agent Hub can't open this link</h1><p>{}</p></main>
</html>
"""
log = logging.getLogger(__name__)


def guard(token: str, allowed_hosts: Iterable[str], gate: DeviceGate | None = None) -> Middleware:
    """`gate` is there if the hub has a public address."""
    hosts = {_host_name(host) for host in (*LOOPBACK_HOSTS, *allowed_hosts)}
    public_hosts = _spellings(gate.public_url) if gate else set()
    # Cookies are shared between ports, so each hub has a name of its own.
    cookie = f"agent_hub_{hashlib.sha256(token.encode()).hexdigest()[:8]}"

    def is_token(given: str) -> bool:
        return hmac.compare_digest(given.encode(errors="replace"), token.encode())

    def is_public(request: web.Request) -> bool:
        """A forged header would only make the rules stricter."""
        forwarded = request.headers.get("X-Forwarded-Host", "").partition(",")[0]
        return not public_hosts.isdisjoint((request.host.lower(), forwarded.strip().lower()))

    def is_our_origin(request: web.Request) -> bool:
        origin = request.headers.get("Origin", "").lower()
        if gate and origin == gate.public_url:
            return True
        return not is_public(request) and origin.partition("://")[2] == request.host.lower()

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if over_socket(request):
            # The socket asks for no token, so a proxy that leads to it would let anybody in.
            if gate and "X-Forwarded-For" in request.headers:
                raise Forbidden("The proxy must lead to the hub's TCP port, not to its socket.")
            return await handler(request)
        host = request.headers.get("Host", "")
        if _host_name(host) not in hosts and host.lower() not in public_hosts:
            raise Forbidden(
                f"The host {one_line(host, 80)!r} is not in `allowed_hosts`, "
                "and is not that of `public_url`."
            )
        if not request.path.startswith("/api/"):
            if "token" not in request.query:
                return await handler(request)  # the page itself holds no data
            if not is_token(request.query["token"]):
                raise Unauthorized(
                    "This link's token is wrong. Run `agent-hub open` for a new one."
                )
            return _sign_in(request, cookie, token, secure=is_public(request))

        if gate and is_redemption(request):
            return await handler(request)  # its one-time code takes the token's place
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and is_token(bearer.strip()):
            return await handler(request)
        request[_FROM_PAGE] = True
        if is_token(request.cookies.get(cookie, "")):
            if request.method not in ("GET", "HEAD") and not is_our_origin(request):
                raise Forbidden("A write made with the cookie must come from the hub's own page.")
            return await handler(request)
        if gate and (device := gate.authenticate(request)):
            return await gate.serve(device, request, handler)
        if is_public(request):
            raise Unauthorized("This device is not paired. Run `agent-hub device pair`.")
        raise Unauthorized("This needs the hub's token. Run `agent-hub open` to sign in.")

    return check


def from_page(request: web.Request) -> bool:
    """Tell whether a cookie let the request in. A proxy's own password may have come with it."""
    return _FROM_PAGE in request


@web.middleware
async def failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except HubError as error:
        response = _failure(request, error.status, error.category, str(error))
        if isinstance(error, Unauthorized):
            response.headers["WWW-Authenticate"] = "Bearer"
        return response
    except web.HTTPError as error:
        message = f"{error.reason}: {request.method} {one_line(request.path)}"
        category = _CATEGORIES.get(error.status, "invalid")
        response = _failure(request, error.status, category, message)
        if "Allow" in error.headers:
            response.headers["Allow"] = error.headers["Allow"]
        return response
    except (web.HTTPException, ConnectionError):
        raise
    except Exception:
        log.exception("%s %r failed", request.method, request.path)
        return _failure(request, 500, "internal", _OUR_FAULT)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    private = request.path.startswith("/api/")
    response.headers.setdefault("Cache-Control", "no-store" if private else "no-cache")
    if response.content_type == "text/event-stream":
        response.headers.update(_UNBUFFERED)


def _failure(request: web.Request, status: int, category: str, message: str) -> web.Response:
    """Answer with JSON, or with a page where a browser opened an address of the web UI."""
    if not request.path.startswith("/api/") and "text/html" in request.headers.get("Accept", ""):
        text = re.sub("`([^`]+)`", r"<code>\1</code>", html.escape(scrub(message)))
        return web.Response(text=_PAGE.format(text), status=status, content_type="text/html")
    error = {"category": category, "message": scrub(message)}
    return web.json_response({"error": error}, status=status)


def _sign_in(request: web.Request, cookie: str, token: str, *, secure: bool) -> web.Response:
    """Trade the link's token for the cookie, and take it out of the address bar."""
    page = request.rel_url.without_query_params("token")
    # `//host` would lead away from here.
    response = web.Response(status=303, headers={"Location": "/" + str(page).lstrip("/\\")})
    response.set_cookie(
        cookie,
        token,
        secure=secure or None,
        httponly=True,
        samesite="Strict",
        max_age=_COOKIE_SECONDS,
    )
    return response


def _host_name(host: str) -> str:
    """Drop the port, which a tunnel may change."""
    name, colon, port = host.lower().rpartition(":")
    return name if colon and port.isdecimal() else host.lower()


def _spellings(public_url: str) -> set[str]:
    """List the Host headers that stand for the public address. Some proxies drop its port."""
    host = public_url.removeprefix("https://")
    name = _host_name(host)
    if name == host:
        return {host, f"{host}:443"}
    return {host} if name in LOOPBACK_HOSTS else {host, name}
