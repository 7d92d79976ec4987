"""Sending a test notification."""

from agent_hub.api.http.caller import require_user
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.notifications.notifier import SendOutcome

routes = Routes()


@routes.post("/api/notifications/test")
async def send_test(call: ApiCall) -> SendOutcome:
    """Send a test notification through every channel that is set up."""
    await require_user(call, "send a test notification")
    return await call.hub.notifier.send_test()
