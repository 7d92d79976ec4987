"""The PermissionRequest hook that puts a terminal's dialog in the inbox, and waits for the answer.

Run as `python -m agent_hub.watchers.agents.claude.answer_hook SOCKET`. Standard library only.

Printing nothing leaves the decision to the terminal, and that is what every failure does: no
daemon, or a reply that makes no sense. When the daemon stops while the hook waits, the hook asks
the next one, so that the request can still be answered after a restart.
"""

import contextlib
import json
import os
import socket
import sys
import time

from agent_hub.watchers.agents.claude.dialogs import describe, hook_verdict
from agent_hub.watchers.formats.fields import Json, mapping

MAX_BYTES = 4 * 1024 * 1024
_SEND_SECONDS = 5.0
# How long the hook waits for a daemon to come back, and how often it looks.
_RESTART_SECONDS, _RETRY_SECONDS = 600.0, 0.5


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
    # A subagent's dialog may stay hidden while its hook runs, so that hook waits for no restart.
    agent_pid = None if payload.get("agent_id") else os.environ.get("CLAUDE_PID")
    if decision := _wait_for_decision(sys.argv[1], json.dumps(body).encode(), agent_pid):
        answer = hook_verdict(payload["tool_name"], tool_input, decision)
        output = {"hookEventName": "PermissionRequest", "decision": answer}
        print(json.dumps({"hookSpecificOutput": output}))


def _wait_for_decision(path: str, body: bytes, agent_pid: str | None) -> Json:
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


if __name__ == "__main__":
    with contextlib.suppress(Exception, KeyboardInterrupt):
        main()
