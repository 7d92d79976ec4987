"""A loopback server in the place of ntfy and the other services that Apprise posts to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.rig.hub import eventually

TOPIC = "secret-topic-7f3a"


class PushService:
    """`posts` fills with each body, beside its `headers`. `status` is what it answers."""

    def __init__(self):
        self.posts, self.status, self.answering = [], 200, threading.Event()
        self.answering.set()
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status = service.status
                service.posts.append(body | {"headers": dict(self.headers)})
                service.answering.wait()
                self.send_response(status)
                self.end_headers()
                self.wfile.write(b"ok")

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.ntfy = f"ntfy://{self.host}/{TOPIC}?mode=private"

    def wait(self, count):
        eventually(lambda: len(self.posts) >= count, what=lambda: f"{count} of {self.posts}")
        return list(self.posts)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
