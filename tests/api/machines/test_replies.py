"""Replies that no real hub would give, from a made-up one behind a real sshd."""

import http.server
import json
import socketserver
import threading
import time

import pytest

from tests.rig.linked import add_machine, far_hub
from tests.rig.scripted_link import agent


class MadeUpHub(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/api/stream/events":
            hello = {"hub": "x", "version": "9", "now": time.time(), "access": "control"}
            frame = f"event: hello\ndata: {json.dumps(hello | {'agents': [agent()]})}\n\n"
            self.answer(200, frame.encode())
            while not self.server.over.wait(0.5):
                self.wfile.write(b": alive\n\n")
        elif self.path == "/api/health":
            self.answer(200, b'{"version": "9", "pid": 1}')
        else:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.answer(*self.server.reply)

    do_POST = do_GET

    def answer(self, status, body):
        self.send_response_only(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Set-Cookie", "a=b")
        self.send_header("Location", "/api/health")
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def made_up(hub):
    with (
        far_hub(hub) as far,
        socketserver.ThreadingUnixStreamServer(str(far.home / "hub.sock"), MadeUpHub) as server,
    ):
        server.over = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            add_machine(hub, far)
            yield server
        finally:
            server.over.set()
            server.shutdown()


def test_a_reply_is_checked_like_any_input(hub, made_up):
    def ask(status, body, method="GET", path="/api/cognition/chat/ses-1@devbox", **query):
        made_up.reply = status, body if isinstance(body, bytes) else json.dumps(body).encode()
        answer = hub.request(method, path, **query)
        assert "Set-Cookie" not in answer.headers and "Location" not in answer.headers
        assert answer.headers.get_content_type() != "text/html"
        return answer

    page = b"<script>alert(1)</script>"
    for status, body in [(200, page), (200, {}), (200, b"[" * 99_999), (302, b""), (500, page)]:
        answer = ask(status, body)
        assert answer.status == 503 and "devbox" in answer.error["message"]
    signed_out = ask(401, {"error": {"category": "unauthorized", "message": "\x1b]52;c;x\a"}})
    assert signed_out.status == 503 and "\x1b" not in signed_out.error["message"]
    assert ask(200, page, path="/api/cognition/chat/ses-1@devbox/block", message="m").body == page

    stopped = ask(200, agent(pid=1, machine="x"), "POST", "/api/sessions/ses-1@devbox/stop").json
    assert (stopped["session_id"], stopped["pid"], stopped["machine"]) == (
        "ses-1@devbox",
        None,
        "devbox",
    )
    assert "did this" in ask(200, {}, "POST", "/api/sessions/ses-1@devbox/stop").error["message"]
    assert list(ask(200, page, path="/api/search", q="tide").json["missing"]) == ["devbox"]

    # The page trusts this route's HTML, so it is always this hub's own.
    made_up.reply = 200, json.dumps({"html": [page.decode()]}).encode()
    assert (
        b"script" not in hub.request("POST", "/api/render", {"pieces": []}, machine="devbox").body
    )
