"""Joining and leaving a fleet. No other hub or paired device may call these routes."""

from agent_hub.api.http.caller import require_user
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.machines.fleet_model import FleetStatus, Membership, SharingChange

routes = Routes()


@routes.get("/api/fleet")
async def fleet(call: ApiCall) -> FleetStatus:
    """Tell which fleet this hub is in, and what its members may do here."""
    return call.hub.fleet.status()


@routes.post("/api/fleet")
async def join(call: ApiCall, body: Membership) -> FleetStatus:
    """Join the fleet at a NATS server. If that fails, nothing is stored."""
    await require_user(call, "join a fleet")
    return await call.hub.fleet.join(body)


@routes.delete("/api/fleet")
async def leave(call: ApiCall) -> FleetStatus:
    """Leave the fleet, and forget its credentials."""
    await require_user(call, "leave a fleet")
    return await call.hub.fleet.leave()


@routes.post("/api/fleet/sharing")
async def share(call: ApiCall, body: SharingChange) -> FleetStatus:
    """Change what all members, or the named ones, may do here."""
    await require_user(call, "change what a fleet may do here")
    return await call.hub.fleet.share(body)
