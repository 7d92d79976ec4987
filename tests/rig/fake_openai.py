"""A tiny fake of the OpenAI Responses API, enough to drive the real Codex binary offline.

Run:     python fake_openai.py [PORT]      (prints its base URL; port 0 picks a free one)
Embed:   server = serve(); ...; server.shutdown()      (port: server.server_port)

$CODEX_HOME/config.toml (and export MOCK_KEY=dummy):

    model = "mock-model"
    model_provider = "mock"
    [model_providers.mock]
    name = "mock"
    base_url = "http://127.0.0.1:PORT/v1"
    env_key = "MOCK_KEY"

The newest user message scripts the reply:

    run: CMD          call the shell tool with CMD, then answer "done"
    ask: CMD          the same, but request escalation, so Codex asks for approval
    call: NAME JSON   call any function tool with those arguments; an MCP or subagent tool
                      is named NAMESPACE.NAME, as in mcp__agent_hub.cos_task_show
    add: FILE TEXT    make that file with a patch
    slow: SECONDS     hold the stream open that long, then answer
    until: FILE       hold it open until that file exists
    stream: FILE      stream "echo: ", and the rest of the answer once that file exists
    late: SECONDS CMD wait that long, and then do as `ask` does
    limit: PERCENT    answer, and report that much of the five-hour limit as used
    fail:             HTTP 400, so the turn fails
    anything else     answer "echo: <text>"

In a longer message, the rest of the line after `SCRIPT: ` is the script.

Set FAKE_OPENAI_LOG=FILE to append every request to FILE as one JSON line.
"""

import json
import os
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
USAGE: Json = {"input_tokens": 1200, "output_tokens": 34, "total_tokens": 1234}
# Codex reports a subagent's end as a user message, in the middle of a turn if it ends that soon.
SUBAGENT_NOTICE = "<subagent_notification>"


def last_prompt(items: list[Json]) -> tuple[str, bool]:
    """Return the newest user text, and whether a tool result has followed it."""
    tool_ran = False
    for item in reversed(items):
        tool_ran = tool_ran or item.get("type") == "function_call_output"
        if item.get("role") == "user":
            text = "".join(part.get("text", "") for part in item["content"]).strip()
            if text.startswith(SUBAGENT_NOTICE):
                continue
            script = text.partition("SCRIPT: ")[2].partition("\n")[0]
            return script or text, tool_ran
    return "", tool_ran


def reply(prompt: str, tool_ran: bool) -> Json:
    """Return the single output item for this model request."""
    verb, _, rest = prompt.partition(": ")
    if verb == "late":
        verb, rest = "ask", rest.split(" ", 1)[1]
    uid = uuid.uuid4().hex[:12]
    if tool_ran or verb not in ("run", "ask", "call", "add"):
        content = [{"type": "output_text", "text": "done" if tool_ran else f"echo: {prompt}"}]
        return {"type": "message", "id": f"msg_{uid}", "role": "assistant", "content": content}
    args = {"cmd": rest}
    if verb == "ask":
        args |= {"sandbox_permissions": "require_escalated", "justification": "May I?"}
    if verb == "add":
        file, text = rest.split(" ", 1)
        patch = f"*** Begin Patch\n*** Add File: {file}\n+{text}\n*** End Patch"
        args = {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"}
    name, arguments = rest.split(" ", 1) if verb == "call" else ("exec_command", json.dumps(args))
    namespace, _, name = name.rpartition(".")
    call = {"type": "function_call", "call_id": f"call_{uid}", "name": name, "arguments": arguments}
    return call | ({"namespace": namespace} if namespace else {})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body: Json = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if log := os.environ.get("FAKE_OPENAI_LOG"):
            with open(log, "a", encoding="utf-8") as file:
                file.write(json.dumps({"path": self.path, "body": body}) + "\n")
        prompt, tool_ran = last_prompt(body.get("input", []))
        failed = prompt.startswith("fail:") or not self.path.endswith("/responses")
        self.send_response(400 if failed else 200)
        self.send_header("Content-Type", "application/json" if failed else "text/event-stream")
        if prompt.startswith("limit: "):
            for name, used, minutes in (("primary", prompt[7:], 300), ("secondary", "10", 10_080)):
                self.send_header(f"x-codex-{name}-used-percent", used)
                self.send_header(f"x-codex-{name}-window-minutes", str(minutes))
                self.send_header(f"x-codex-{name}-reset-at", str(int(time.time()) + minutes * 30))
        self.end_headers()
        if failed:
            self.wfile.write(b'{"error": {"message": "scripted failure"}}')
            return
        response = {"id": f"resp_{uuid.uuid4().hex[:12]}"}
        try:
            self.emit("response.created", response=response)
            if prompt.startswith(("slow: ", "late: ")) and not tool_ran:
                time.sleep(float(prompt.split()[1]))
            item = reply(prompt, tool_ran)
            if streams := prompt.startswith("stream: "):
                self.emit("response.output_item.added", item={**item, "content": []})
                self.emit("response.output_text.delta", delta="echo: ")
            held = prompt.startswith(("until: ", "stream: "))
            while held and not os.path.exists(prompt.split()[1]):
                time.sleep(0.05)
            if streams:
                self.emit("response.output_text.delta", delta=prompt)
            self.emit("response.output_item.done", item=item)
            self.emit("response.completed", response={**response, "usage": USAGE})
        except ConnectionError:
            pass  # Codex hangs up when a turn is interrupted.

    def emit(self, kind: str, **fields: Any) -> None:
        data = json.dumps({"type": kind, **fields})
        self.wfile.write(f"event: {kind}\ndata: {data}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet."""


def serve(port: int = 0) -> ThreadingHTTPServer:
    """Start the fake on 127.0.0.1 in a background thread."""
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


if __name__ == "__main__":
    running = serve(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
    print(f"http://127.0.0.1:{running.server_port}/v1", flush=True)
    threading.Event().wait()
