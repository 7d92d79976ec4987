#!/usr/bin/env python3
"""A scripted stand-in for the Anthropic Messages API, on loopback only.

It lets the real Claude Code binary run offline. The user's prompt is the script:
steps separated by ` ;; `, one step for each model reply.

    say TEXT           end the turn with TEXT (the default, after the last step)
    tool NAME JSON     call a tool
    error STATUS       answer with that HTTP error

A step may start with `until FILE` (hold the reply's end until that file exists),
`slow SECONDS` (stream that slowly) and `tokens N` (report N input tokens).
Only a prompt that contains `SCRIPT:` is read this way:

    SCRIPT: tool Bash {"command": "touch x"} ;; slow 3 tokens 50000 say done

Run `fake_anthropic.py [PORT]`, which prints its URL, or call `serve()`.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
STEP = re.compile(
    r"(?:until (\S+) )?(?:slow ([\d.]+) )?(?:tokens (\d+) )?(say|tool|error) (.*)", re.S
)
# A test that fails never makes its `until` file.
HOLD_SECONDS = 240
ERRORS = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


def texts(message: Json) -> list[str]:
    content = message["content"]
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content if block.get("type") == "text"]


def next_step(request: Json) -> str:
    """Return the step of the newest script that has not been answered yet."""
    if not request.get("tools"):  # a side request, such as the one for a title
        return "say ok"
    replies = 0
    for message in reversed(request["messages"]):
        if message["role"] == "assistant":
            replies += 1
        elif message["role"] == "user":
            for text in reversed(texts(message)):
                if "SCRIPT:" in text and not text.startswith("<system-reminder>"):
                    steps = text.split("SCRIPT:", 1)[1].strip().split(" ;; ")
                    return steps[replies] if replies < len(steps) else "say done"
    return "say ok"


class Handler(BaseHTTPRequestHandler):
    # A test sets this share to have every reply report a subscription's limits.
    five_hour_used: float | None = None

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            return self.reply(200, {"input_tokens": 100})
        step = STEP.fullmatch(next_step(request))
        if step is None:
            return self.fail(400, "the script has a step that is not say, tool or error")
        gate, seconds, tokens, verb, rest = step.groups()
        if verb == "error":
            return self.fail(int(rest), "scripted failure")
        with contextlib.suppress(ConnectionError):  # the turn was interrupted
            self.answer(request, verb, rest, float(seconds or 0), int(tokens or 1200), gate)

    def answer(
        self, request: Json, verb: str, rest: str, seconds: float, tokens: int, gate: str | None
    ) -> None:
        cached = tokens * 3 // 4
        usage = {
            "input_tokens": tokens - cached,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": 0,
            "output_tokens": 1,
        }
        message: Json = {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [],
            "stop_reason": None,
            "usage": usage,
        }
        if verb == "tool":
            name, arguments = rest.split(" ", 1)
            block: Json = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name}
            empty, whole, stop = {"input": {}}, {"input": json.loads(arguments)}, "tool_use"
            deltas = [{"type": "input_json_delta", "partial_json": arguments}]
        else:
            block = {"type": "text"}
            empty, whole, stop = {"text": ""}, {"text": rest}, "end_turn"
            deltas = [{"type": "text_delta", "text": word} for word in re.findall(r"\S+\s*", rest)]
        if not request.get("stream"):
            return self.reply(200, message | {"content": [block | whole], "stop_reason": stop})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        if self.five_hour_used is not None:
            self.limits(self.five_hour_used)
        self.end_headers()
        self.event("message_start", message=message)
        self.event("content_block_start", index=0, content_block=block | empty)
        for delta in deltas:
            time.sleep(seconds / len(deltas))
            self.event("content_block_delta", index=0, delta=delta)
        deadline = time.monotonic() + HOLD_SECONDS
        while gate and not os.path.exists(gate) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.event("content_block_stop", index=0)
        self.event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": 20})
        self.event("message_stop")

    def limits(self, used: float) -> None:
        now = int(time.time())
        headers = {"status": "allowed", "representative-claim": "five_hour"}
        headers |= {"5h-utilization": used, "5h-reset": now + 3600}
        headers |= {"7d-utilization": 0.1, "7d-reset": now + 86_400}
        for name, value in headers.items():
            self.send_header(f"anthropic-ratelimit-unified-{name}", str(value))

    def event(self, kind: str, **fields: Any) -> None:
        self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n".encode())
        self.wfile.flush()

    def fail(self, status: int, message: str) -> None:
        error = {"type": ERRORS.get(status, "api_error"), "message": message}
        self.reply(status, {"type": "error", "error": error})

    def reply(self, status: int, body: Json) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def serve(port: int = 0) -> ThreadingHTTPServer:
    """Start the server on a background thread; stop it with `.shutdown()`."""
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


if __name__ == "__main__":
    running = serve(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
    print(f"http://127.0.0.1:{running.server_port}", flush=True)
    threading.Event().wait()
