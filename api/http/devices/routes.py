"""Pairing, listing and revoking devices."""

from typing import Annotated

from aiohttp import web
from pydantic import Field

from agent_hub.api.http.caller import require_user
from agent_hub.api.http.devices.gate import REDEEM_PATH, DeviceGate, device_of
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.core.model import Input, Model
from agent_hub.daemon.devices.model import Device, DeviceAccess, DeviceName, Pairing

routes = Routes()


class DeviceList(Model):
    devices: list[Device]
    public_url: str | None


class PairingRequest(Input):
    access: DeviceAccess
    name: DeviceName | None = None


class PairingOffer(Pairing):
    code: str
    url: str = Field(description="Opens the page that takes the code. Opening it uses nothing up.")
    qr: str = Field(description="That link as a QR code, in a `data:` URL.")


class Redemption(Input):
    code: Annotated[str, Field(max_length=40)]
    name: DeviceName | None = None


class Viewer(Model):
    device: Device | None = Field(description="Null for whoever holds the hub's own token.")


def _gate(call: ApiCall) -> DeviceGate:
    if call.hub.settings.public_url is None:
        raise Conflict(
            "A device needs an HTTPS address for the hub. Offer the hub through a tunnel or a "
            "proxy, set `public_url` in config.yaml to its address, and restart the hub."
        )
    return DeviceGate(call.hub.settings.public_url, call.hub.devices)


@routes.get("/api/devices")
async def devices(call: ApiCall) -> DeviceList:
    """List the paired devices, oldest first."""
    return DeviceList(devices=call.hub.devices.all(), public_url=call.hub.settings.public_url)


@routes.delete("/api/devices/{id}")
async def revoke(call: ApiCall, id: str) -> Device:
    """End a device's token and its open streams. The device is named by its id or its name."""
    await require_user(call, "revoke a device")
    device = call.hub.devices.find(id)
    await call.hub.devices.revoke(device)
    return device


@routes.post("/api/devices/pairings")
async def open_pairing(call: ApiCall, body: PairingRequest) -> PairingOffer:
    """Make a one-time code for a device. Any earlier code stops working."""
    import segno

    await require_user(call, "pair a device")
    public_url = _gate(call).public_url
    pairing, code = call.hub.devices.codes.open(body.access, body.name)
    # A browser sends no server what follows the `#`, so the code stays out of a proxy's log.
    url = f"{public_url}/pair#{code}"
    qr = segno.make_qr(url).svg_data_uri(light="#fff", omitsize=True)
    return PairingOffer(**dict(pairing), code=code, url=url, qr=qr)


@routes.get("/api/devices/pairings/{id}")
async def pairing(call: ApiCall, id: str) -> Pairing:
    """Say whether a code is still open, or which device has used it."""
    return call.hub.devices.codes.get(id)


@routes.delete("/api/devices/pairings/{id}")
async def cancel_pairing(call: ApiCall, id: str) -> Pairing:
    """Make a code stop working."""
    await require_user(call, "cancel a pairing")
    return call.hub.devices.codes.cancel(id)


@routes.post(REDEEM_PATH, answer=Device, max_body=1024)
async def redeem(call: ApiCall, body: Redemption) -> web.Response:
    """Trade a one-time code for a device's cookie. This is the one route that needs no token."""
    gate, hub = _gate(call), call.hub
    gate.require_origin(call.request)
    device, token = await hub.devices.pair(body.code, body.name)
    # The new cookie replaces the old one, whose token nobody would then have a use for.
    if earlier := gate.authenticate(call.request):
        await hub.devices.revoke(earlier)
    response = web.json_response(text=device.model_dump_json())
    gate.set_cookie(response, token)
    return response


@routes.get("/api/viewer", answer=Viewer, access=Access.READ, forwards=False)
async def viewer(call: ApiCall) -> web.Response:
    """Say which device is asking and what it may do, and renew its cookie."""
    device = device_of(call.request)
    response = web.json_response(text=Viewer(device=device).model_dump_json())
    if device:
        _gate(call).renew_cookie(call.request, response)
    return response
