"""The part of an answer hook that is the same for every agent: it asks the hub, and waits.

When the daemon stops while the hook waits, the hook asks the next one, so that the request can
still be answered after a restart. Standard library only.
"""

import contextlib
import json
import os
import socket
import time

from agent_hub.watchers.formats.fields import Json, mapping

MAX_BYTES = 4 * 1024 * 1024
_SEND_SECONDS = 5.0
# How long the hook waits for a daemon to come back, and how often it looks.
_RESTART_SECONDS, _RETRY_SECONDS = 600.0, 0.5


def wait_for_decision(path: str, request: Json, agent_pid: str | None) -> Json:
    """Give the user's decision, or nothing. Without `agent_pid`, no restart is waited for."""
    body = json.dumps(request).encode()
    answer = _ask(path, body)
    deadline = time.monotonic() + _RESTART_SECONDS
    while answer.get("ask_again") and agent_pid and time.monotonic() < deadline:
        time.sleep(_RETRY_SECONDS)
        os.kill(int(agent_pid), 0)  # raises once the agent is gone, which ends the hook
        with contextlib.suppress(OSError):  # no daemon yet
            answer = _ask(path, body)
            deadline = time.monotonic() + _RESTART_SECONDS
    return mapping(answer.get("decision"))


def _ask(path: str, body: bytes) -> Json:
    # HTTP/1.0 makes the answer everything up to the close, with no chunks to undo.
    head = (
        "POST /api/questions HTTP/1.0\r\nHost: localhost\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as stream:
        connection.settimeout(_SEND_SECONDS)
        connection.connect(path)
        connection.sendall(head.encode() + body)
        connection.settimeout(None)
        if not (status := stream.readline(1024)):  # the daemon was killed
            return {"ask_again": True}
        if status.split()[1] != b"200":
            return {}
        return mapping(json.loads(stream.read(MAX_BYTES).partition(b"\r\n\r\n")[2]))
