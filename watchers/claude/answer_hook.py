"""The PermissionRequest hook that puts a terminal's dialog in the inbox, and waits for the answer.

Run as `python -m agent_hub.watchers.claude.answer_hook SOCKET`. Standard library only.

Printing nothing leaves the decision to the terminal, and that is what every failure does: no
daemon, a daemon that stops, a reply that makes no sense.
"""

import contextlib
import json
import os
import socket
import sys
import time
from typing import Any

from agent_hub.watchers.claude.dialogs import describe, verdict

MAX_BYTES = 4 * 1024 * 1024
_SEND_SECONDS = 5.0


def main() -> None:
    asked_at = time.time()
    payload = json.loads(sys.stdin.buffer.read(MAX_BYTES))
    # A headless run shows no dialog and would stall here. The hub's own chats ask directly.
    if os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk-"):
        return
    tool_input = payload["tool_input"]
    body = {
        "session": payload["session_id"],
        "asked_at": asked_at,
        "need": describe(payload["tool_name"], tool_input, payload.get("agent_id")),
    }
    if decision := _wait_for_decision(sys.argv[1], json.dumps(body).encode()):
        output = {"hookEventName": "PermissionRequest", "decision": verdict(tool_input, decision)}
        print(json.dumps({"hookSpecificOutput": output}))


def _wait_for_decision(path: str, body: bytes) -> Any:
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
        if stream.readline(1024).split()[1] != b"200":
            return None
        return json.loads(stream.read(MAX_BYTES).partition(b"\r\n\r\n")[2])["decision"]


if __name__ == "__main__":
    with contextlib.suppress(Exception, KeyboardInterrupt):
        main()
