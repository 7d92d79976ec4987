"""Many SSE clients in one thread, cheap enough not to slow down the daemon that they measure."""

import json
import socket

_RECEIVE = 120 * 1024  # a larger buffer is mapped anew for each call


class Client:
    """Keeps its place in the stream, and counts frames to notice a gap. Parsing is optional."""

    def __init__(self, hub, stalls=False):
        self.hub, self.stalls = hub, stalls
        self.agents = {}
        self.last_id = None
        self.number = self.gaps = self.drops = 0
        self.connect()

    def connect(self):
        self.socket = socket.socket()
        if self.stalls:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 * 1024)
        self.socket.settimeout(60)
        self.socket.connect(("127.0.0.1", self.hub.port))
        resume = f"Last-Event-ID: {self.last_id}\r\n" if self.last_id else ""
        self.socket.sendall(  # HTTP/1.0, so that the stream comes without chunk marks
            f"GET /api/stream/events HTTP/1.0\r\nHost: 127.0.0.1:{self.hub.port}\r\n"
            f"Authorization: Bearer {self.hub.token}\r\n{resume}\r\n".encode()
        )
        self.socket.setblocking(False)
        self._rest, self._in_head = b"", True

    def receive(self):
        """Return the whole frames that have come, or None if the daemon has hung up."""
        try:
            chunk = self.socket.recv(_RECEIVE)
        except BlockingIOError:
            return b""
        except ConnectionError:
            return None
        if not chunk:
            return None
        data = self._rest + chunk
        if self._in_head:
            head, found, body = data.partition(b"\r\n\r\n")
            if not found:
                self._rest = data
                return b""
            assert head.split()[1] == b"200", data
            data, self._in_head = body, False
        end = data.rfind(b"\n\n") + 2 if b"\n\n" in data else 0
        frames, self._rest = data[:end], data[end:]
        self._advance(frames)
        return frames

    def _advance(self, frames):
        if (last := frames.rfind(b"\nevent: ")) < 0:
            return
        self.last_id = frames[frames.rfind(b"id: ", 0, last) + 4 : last].decode()
        before, self.number = self.number, int(self.last_id.rpartition("-")[2])
        if self.number - before != frames.count(b"\nevent: "):
            self.gaps += b"\nevent: snapshot\n" not in frames

    def parse(self, frames):
        """Apply frames to `agents`, and return each Agent in them with its frame's number."""
        seen = []
        for frame in frames.split(b"\n\n"):
            if b"\nevent: agent\n" in frame or b"\nevent: snapshot\n" in frame:
                fields = dict(line.split(": ", 1) for line in frame.decode().split("\n"))
                data, number = json.loads(fields["data"]), int(fields["id"].rpartition("-")[2])
                if fields["event"] == "snapshot":
                    self.agents = {}
                for agent in data["agents"] if fields["event"] == "snapshot" else [data]:
                    self.agents[agent["session_id"]] = agent
                    seen.append((number, agent))
        return seen
