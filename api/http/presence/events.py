"""The route of the event stream."""

import contextlib

from aiohttp import web

from agent_hub.api.http.presence.sessions import AgentList
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access

routes = Routes()


@routes.get(
    "/api/stream/events",
    media_type="text/event-stream",
    ends_with_client=True,
    access=Access.PRESENCE,
)
async def stream(call: ApiCall) -> web.StreamResponse:
    """Stream every change as server-sent events, after a `snapshot` of the live agents."""
    hub, request = call.hub, call.request

    def disconnect() -> None:
        if request.transport:
            request.transport.abort()

    await hub.catch_up()
    subscription = hub.stream.subscribe(
        request.headers.get("Last-Event-ID"),
        lambda: AgentList(agents=hub.sessions.live()),
        disconnect,
    )
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    try:
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            while frames := await subscription.take():
                await response.write(frames)
                # Otherwise the last frames, such as the snapshot, stay in memory until the next
                # event.
                del frames
    finally:
        hub.stream.unsubscribe(subscription)
    return response
