"""What the guard asks about the public address, and about the devices that come through it.

A proxy may keep the Host header, or put the hub's own address in it and say nothing. So no rule
for a device depends on that header: its cookie is always Secure, and its writes always need the
public address as their Origin.
"""

import hashlib

from aiohttp import web
from aiohttp.typedefs import Handler

from agent_hub.api.http.routing import KEY_HEADER, Route, read_body
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import Forbidden
from agent_hub.daemon.devices.model import Device
from agent_hub.daemon.devices.service import Devices

REDEEM_PATH = "/api/devices/redeem"
ROUTES = web.AppKey("routes", dict[web.AbstractRoute, Route])
_DEVICE = web.RequestKey("device", Device)
# The longest that browsers keep a cookie. Each visit renews it.
_COOKIE_SECONDS = 400 * 86_400
# These go beyond a reply. A rule outlasts its request, and a command runs with no request at all.
_DESK_ONLY_FIELDS = {
    "always": "add a rule with “Allow always”",
    "command": "run a slash command or a shell command",
}


def device_of(request: web.Request) -> Device | None:
    return request.get(_DEVICE)


def is_redemption(request: web.Request) -> bool:
    """Anybody may send this, so it may name no machine, and no key under which it is stored."""
    plain = not request.query_string and KEY_HEADER not in request.headers
    return plain and (request.method, request.path) == ("POST", REDEEM_PATH)


class DeviceGate:
    def __init__(self, public_url: str, devices: Devices) -> None:
        self.public_url, self._devices = public_url, devices
        # The prefix keeps other hosts of the domain from setting it. Cookies are shared between
        # ports, so each address has a name of its own.
        digest = hashlib.sha256(public_url.encode()).hexdigest()[:8]
        self._cookie = f"__Host-agent_hub_device_{digest}"

    def authenticate(self, request: web.Request) -> Device | None:
        token = request.cookies.get(self._cookie)
        return self._devices.authenticate(token) if token else None

    def require_origin(self, request: web.Request) -> None:
        if request.headers.get("Origin") != self.public_url:
            raise Forbidden(f"This must come from the hub's own page at {self.public_url}.")

    def set_cookie(self, response: web.Response, token: str) -> None:
        # With Strict, a browser may withhold it from a page that another app has opened.
        response.set_cookie(
            self._cookie, token, secure=True, httponly=True, samesite="Lax", max_age=_COOKIE_SECONDS
        )

    def renew_cookie(self, request: web.Request, response: web.Response) -> None:
        self.set_cookie(response, request.cookies[self._cookie])

    async def serve(
        self, device: Device, request: web.Request, handler: Handler
    ) -> web.StreamResponse:
        """Handle a device's request if it is allowed, and cut it off if the device is revoked."""

        def disconnect() -> None:
            if request.transport:
                request.transport.abort()

        request[_DEVICE] = device
        with self._devices.until_revoked(device, disconnect):
            if request.method not in ("GET", "HEAD"):
                self.require_origin(request)
            if request.match_info.http_exception is None:
                await _check(device, request.app[ROUTES][request.match_info.route], request)
            return await handler(request)


async def _check(device: Device, route: Route, request: web.Request) -> None:
    if not Access(device.access).allows(route.access):
        may = "read" if device.access == "read" else "read, answer and reply"
        raise Forbidden(f"This device may only {may}. Do this at your desk.")
    body = await read_body(request, route.max_body) if "body" in route.hints else None
    for field, action in _DESK_ONLY_FIELDS.items():
        if isinstance(body, dict) and body.get(field, False) is not False:
            raise Forbidden(f"A device may not {action}. Do this at your desk.")
