"""The two programs of the side-by-side benchmark, behind one interface.

Each runs on a scratch HOME and listens on loopback. Both are asked through the same client code.
"""

import contextlib
import http.client
import json
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import MappingProxyType
from urllib.parse import urlencode

from tests.bench.measure import MIB, compile_hub, cpu_seconds, resident_mib

PEER_VERSION = "0.46.1"


class Contender:
    name: str
    list_path: str
    search_path: str
    # What makes a search give the best chats first, from all that is indexed.
    ranked: MappingProxyType
    events_path: str
    # The event that tells a client that a conversation has grown.
    change_event: str

    def __init__(self, home):
        self.home, self.port = home, _free_port()
        self.log = home / f"{self.name}.log"
        self._process = self._connection = None

    def command(self):
        raise NotImplementedError

    def environment(self):
        raise NotImplementedError

    def headers(self):
        return {}

    def indexed(self, sessions):
        """Tell whether the program says that this many sessions are searchable."""
        raise NotImplementedError

    def complete(self):
        """Tell whether, once indexed, it has also taken in tool output and its own copies."""
        return True

    def sessions_with(self, word):
        raise NotImplementedError

    def best_chats(self, query, **options):
        """List the agent's ids of the chats that a ranked search gives, the best first."""
        raise NotImplementedError

    @contextlib.contextmanager
    def running(self):
        # agentsview fetches price lists at start, and has no switch for that. Its requests go to
        # this port, which is ours and does not listen, so nothing leaves the machine.
        with socket.socket() as dead_end, self.log.open("wb") as log:
            dead_end.bind(("127.0.0.1", 0))
            proxy = f"http://127.0.0.1:{dead_end.getsockname()[1]}"
            common = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
            self._process = subprocess.Popen(
                self.command(),
                env=common | {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy} | self.environment(),
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                yield self
            finally:
                self._stop()

    def _stop(self):
        if self._connection:
            self._connection.close()
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(15)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def fetch(self, path, **query):
        """Return the body of a GET, over a connection that is kept alive."""
        if self._process.poll() is not None:
            raise RuntimeError(f"{self.name} exited:\n{self.log.read_text()[-2000:]}")
        self._connection = self._connection or self._connect()
        try:
            self._connection.request("GET", f"{path}?{urlencode(query)}", headers=self.headers())
            response = self._connection.getresponse()
            body = response.read()
        except OSError:
            self._connection.close()
            raise
        if response.status != 200:
            raise ConnectionError(f"{self.name} answered {response.status} to {path}: {body[:300]}")
        return body

    def get(self, path, **query):
        return json.loads(self.fetch(path, **query))

    @contextlib.contextmanager
    def changes(self):
        """Attach an SSE client. Yields a queue of the times at which `change_event` arrived."""
        arrivals = queue.SimpleQueue()
        connection = self._connect()
        connection.request("GET", self.events_path, headers=self.headers())
        stream, response = connection.sock, connection.getresponse()

        def listen():
            with contextlib.suppress(OSError, http.client.HTTPException):
                for line in response:
                    if line.split() == [b"event:", self.change_event.encode()]:
                        arrivals.put(time.perf_counter())

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        try:
            yield arrivals
        finally:
            with contextlib.suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)
            listener.join()
            connection.close()

    def cpu_seconds(self):
        return cpu_seconds(self._process.pid)

    def resident_mib(self):
        return resident_mib(self._process.pid)

    def disk_mib(self):
        """Count all that is in its HOME, but for the history and the log of its output."""
        own = (child for child in self.home.iterdir() if child.name != ".claude")
        paths = (path for child in own if child != self.log for path in (child, *child.rglob("*")))
        return sum(path.lstat().st_blocks for path in paths) * 512 / MIB

    def _connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)


class AgentHub(Contender):
    name = "Agent Hub"
    list_path = "/api/cognition/chats"
    search_path = "/api/search"
    ranked = MappingProxyType({"sort": "relevance", "in": "output", "group": "chat"})
    events_path = "/api/stream/events"
    change_event = "transcript"

    def __init__(self, home):
        super().__init__(home)
        self.state = home / "hub"
        self._token = None
        compile_hub()

    def command(self):
        return [Path(sys.executable).with_name("agent-hub"), "serve", "--port", str(self.port)]

    def environment(self):
        return {"AGENT_HUB_HOME": str(self.state)}

    def headers(self):
        self._token = self._token or (self.state / "token").read_text().strip()
        return {"Authorization": f"Bearer {self._token}"}

    def indexed(self, sessions):
        progress = self.get("/api/health")["indexing"]
        return progress["done"] == progress["total"] >= sessions

    def complete(self):
        health = self.get("/api/health")
        output, archive = health["indexing_output"], health["archive"]
        assert archive["enabled"]
        return output["done"] == output["total"] and archive["bytes"] and not archive["pending"]

    def sessions_with(self, word):
        return {hit["sdk_uuid"] for hit in self.get(self.search_path, q=word)["hits"]}

    def best_chats(self, query, **options):
        hits = self.get(self.search_path, q=query, **self.ranked | options)["hits"]
        return list(dict.fromkeys(hit["sdk_uuid"] for hit in hits))


class Agentsview(Contender):
    name = "agentsview"
    list_path = "/api/v1/sessions"
    search_path = "/api/v1/search"
    ranked = MappingProxyType({"sort": "relevance"})
    # Its stream for one session is slower than this one.
    events_path = "/api/v1/events"
    change_event = "data_changed"

    def __init__(self, home, venv):
        """Install it into `venv`, from the index that pip is set to use."""
        super().__init__(home)
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        install = ["install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:"]
        subprocess.run([venv / "bin/pip", *install, f"agentsview=={PEER_VERSION}"], check=True)
        self._program = venv / "bin/agentsview"

    def command(self):
        where = ["--host", "127.0.0.1", "--port", str(self.port), "--no-browser"]
        return [self._program, "serve", *where, "--events-coalesce-interval", "0"]

    def environment(self):
        return {"AGENTSVIEW_TELEMETRY_ENABLED": "0", "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1"}

    def indexed(self, sessions):
        # Its sync status lags behind what it can already search.
        everything = {"include_one_shot": "true", "include_automated": "true"}
        return self.get(self.list_path, limit=1, **everything)["total"] >= sessions

    def sessions_with(self, word):
        return {hit["session_id"] for hit in self.get(self.search_path, q=word)["results"]}

    def best_chats(self, query, **options):
        results = self.get(self.search_path, q=query, **self.ranked | options)["results"]
        return [result["session_id"] for result in results]


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
