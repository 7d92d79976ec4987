"""Every route, asked through a real TLS proxy by a stranger and by each kind of device.

A route that is not listed here must refuse every device. So opening one takes a line here too.
"""

import contextlib
import re

from agent_hub.api.http.features import all_routes

STRANGER = {"POST /api/devices/redeem"}
READ = {
    f"GET /api/{path}"
    for path in """
    adapters health limits machines openapi.json projects questions search start viewer
    board/author board/list board/task/{id} board/task/{id}/decisions board/task/{id}/diff
    board/task/{id}/history
    cognition/chat/{id} cognition/chat/{id}/block cognition/chat/{id}/export
    cognition/chat/{id}/run cognition/chat/{id}/versions cognition/chats cognition/roles
    cognition/trace/{id} cognition/trust cognition/usage
    docs/search graph/context graph/query
    ledger/{id} ledger/{id}/assemble ledger/{id}/show ledger/{id}/validate
    presence/agents presence/timeline stream/events
    sessions/active sessions/{id} sessions/{id}/changes sessions/{id}/merge sessions/{id}/prompts
    """.split()
} | {
    # These change nothing. They are POSTs for the size of their input.
    "POST /api/ledger/assemble",
    "POST /api/ledger/show",
    "POST /api/ledger/validate",
    "POST /api/render",
    "POST /api/sessions/{id}/reply",
}
REPLY = {
    "POST /api/questions/{id}",
    "POST /api/sessions/{id}/seen",
    "POST /api/sessions/{id}/send",
    "DELETE /api/sessions/{id}/prompts/{prompt}",
}


def open_routes(proxy, cookie):
    """List the routes that let this cookie in. None may show the hub's own token."""
    opened = set()
    for route in all_routes():
        with contextlib.closing(proxy.connect()) as connection:
            path = re.sub(r"\{\w+\}", "x", route.path)
            connection.request(route.method, path, headers={"Cookie": cookie, "Origin": proxy.url})
            answer = connection.getresponse()
            endless = answer.headers.get_content_type() == "text/event-stream"
            body = "" if endless else answer.read().decode()
        assert answer.status < 500 and proxy.hub.token not in body, (route.path, body)
        if answer.status != 401 and "This device may only" not in body:
            opened.add(f"{route.method} {route.path}")
    return opened


def test_each_caller_reaches_just_its_routes(proxy):
    reader, replier = proxy.pair("read"), proxy.pair("reply")
    assert open_routes(proxy, "") == STRANGER
    assert open_routes(proxy, reader.cookie) == STRANGER | READ
    assert open_routes(proxy, replier.cookie) == STRANGER | READ | REPLY
    proxy.hub.cli("device", "revoke", replier.id)
    assert open_routes(proxy, replier.cookie) == STRANGER
