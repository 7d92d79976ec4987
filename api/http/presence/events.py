"""The route of the event stream."""

import contextlib
import os
from collections.abc import Callable, Iterator

from aiohttp import web

from agent_hub.api.http.machines.feed import link_feed
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.api.http.stream import Subscription
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.presence.agent import AgentList

routes = Routes()


@routes.get(
    "/api/stream/events",
    media_type="text/event-stream",
    ends_with_client=True,
    access=Access.PRESENCE,
    forwards=False,
)
async def stream(call: ApiCall) -> web.StreamResponse:
    """Stream every change as server-sent events, after a `snapshot` of the live agents."""
    hub, request = call.hub, call.request

    def disconnect() -> None:
        if request.transport:
            request.transport.abort()

    await hub.catch_up()
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    if call.link:
        # In a fleet the hub reads this stream itself, and sends one pulse for all the members.
        feed = link_feed(hub, call.link, disconnect, pulses=call.peer_pid != os.getpid())
    else:
        feed = _client_feed(call, disconnect)
    with feed as subscription, contextlib.suppress(ConnectionError):
        await response.prepare(request)
        while frames := await subscription.take():
            await response.write(frames)
            # Otherwise the last frames, such as the snapshot, stay in memory until the next event.
            del frames
    return response


@contextlib.contextmanager
def _client_feed(call: ApiCall, on_overflow: Callable[[], None]) -> Iterator[Subscription]:
    hub, last_id = call.hub, call.request.headers.get("Last-Event-ID")
    subscription = hub.stream.subscribe(
        last_id, lambda: AgentList(agents=hub.view.live()), on_overflow
    )
    try:
        yield subscription
    finally:
        hub.stream.unsubscribe(subscription)
