"""A real `agent-hub serve` process on a scratch HOME, and the ways to talk to it."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlencode

COMMAND = str(Path(sys.executable).with_name("agent-hub"))


def eventually(check, seconds=30, what=None):
    """Return the first true result of `check`. An AssertionError in it counts as not yet."""
    deadline = time.monotonic() + seconds
    while True:
        late = time.monotonic() > deadline
        try:
            if result := check():
                return result
        except AssertionError:
            if late:
                raise
        if late:
            raise AssertionError(f"Never came true: {what() if what else check}")
        time.sleep(0.03)


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path, timeout):
        super().__init__("localhost", timeout=timeout)
        self.socket_path = str(path)

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self.socket_path)


class Answer:
    def __init__(self, response):
        self.status, self.headers, self.body = response.status, response.headers, response.read()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.json["error"]


class Stream:
    """An SSE client. `events` fills with (kind, data); `times` and `ids` run beside it."""

    def __init__(self, connection, headers):
        self.events, self.times, self.ids = [], [], []
        self.ended = threading.Event()
        self._arrived = threading.Condition()
        connection.request("GET", "/api/stream/events", headers=headers)
        self._socket, self._response = connection.sock, connection.getresponse()
        assert self._response.status == 200, self._response.read()
        self._socket.settimeout(None)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        fields = {}
        with contextlib.suppress(OSError, ValueError, http.client.HTTPException), self._response:
            for line in self._response:
                name, _, value = line.decode().rstrip("\n").partition(": ")
                fields[name] = value
                if name == "data":
                    with self._arrived:
                        self.times.append(time.perf_counter())
                        self.ids.append(fields["id"])
                        self.events.append((fields["event"], json.loads(value)))
                        self._arrived.notify_all()
        self.ended.set()

    def of(self, kind):
        return [data for each, data in list(self.events) if each == kind]

    def index(self, kind, matches=lambda data: True, after=0, seconds=30):
        """Wait for a matching event at or past position `after`, and return its position."""

        def find():
            later = enumerate(self.events[after:], after)
            return [n for n, (each, data) in later if each == kind and matches(data)][:1]

        with self._arrived:
            found = self._arrived.wait_for(find, seconds)
        assert found, f"No such {kind} event among {self.events[after:][-10:]}"
        return found[0]

    def wait(self, kind, matches=lambda data: True, after=0, seconds=30):
        return self.events[self.index(kind, matches, after, seconds)][1]

    def close(self):
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()


class Hub:
    """`user_home` is HOME, `home` the hub's own folder, and `project` an empty folder."""

    def __init__(self, root):
        self.root = Path(root)
        self.user_home, self.project = self.root / "home", self.root / "project"
        self.home, self.log = self.root / "hub", self.root / "hub.log"
        self.claude_dir = self.user_home / ".claude"
        for folder in (self.user_home, self.project, self.home):
            folder.mkdir(parents=True, exist_ok=True)
        self.env = {
            "HOME": str(self.user_home),
            "AGENT_HUB_HOME": str(self.home),
            "PATH": f"{self.user_home}/bin:{Path(COMMAND).parent}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            # Without it, the hub would open its windows in the tmux server of whoever tests.
            "TMUX_TMPDIR": str(self.root),
        }
        self.process, self._streams = None, []

    def configure(self, **settings):
        """Write config.yaml. It is read at the next start."""
        (self.home / "config.yaml").write_text(json.dumps(settings))

    def start(self, *prefix):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*prefix, COMMAND, "serve", "--port", "0"],
                env=self.env,
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + 60
        while (found := self._announced()).get("pid") != self.process.pid:
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.005)
        self.url, self.token = found["url"], (self.home / "token").read_text().strip()
        self.port = int(self.url.rpartition(":")[2])
        return self

    def _announced(self):
        try:
            return json.loads((self.home / "daemon.json").read_text())
        except FileNotFoundError:
            return {}

    def stop(self, signum=signal.SIGTERM):
        """Stop the daemon, and return its exit code."""
        code = None
        if self.process:
            self.process.send_signal(signum)
            try:
                code = self.process.wait(30)
            finally:
                self.process.kill()
                self.process = None
        while self._streams:
            self._streams.pop().close()
        return code

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        self.stop()
        return self.start()

    def connect(self, unix=False, timeout=60):
        if unix:
            return UnixConnection(self.home / "hub.sock", timeout)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=timeout)

    def request(self, method, path, body=None, *, unix=False, headers=None, **query):
        """Send a request and return its Answer. `headers` take the token's place."""
        if headers is None:
            headers = {} if unix else {"Authorization": f"Bearer {self.token}"}
        if query := {name: value for name, value in query.items() if value is not None}:
            path += "?" + urlencode(query, doseq=True)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        with contextlib.closing(self.connect(unix)) as connection:
            connection.request(method, path, data, {"Content-Type": "application/json", **headers})
            return Answer(connection.getresponse())

    def ok(self, method, path, body=None, **options):
        answer = self.request(method, path, body, **options)
        assert answer.status == 200, answer.body
        return answer.json

    def get(self, path, **options):
        return self.ok("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.ok("POST", path, body, **options)

    def patch(self, path, body, **options):
        return self.ok("PATCH", path, body, **options)

    def stream(self, last_id=None, unix=False):
        headers = {"Authorization": f"Bearer {self.token}"}
        stream = Stream(
            self.connect(unix), headers | ({"Last-Event-ID": last_id} if last_id else {})
        )
        self._streams.append(stream)
        return stream

    def cli(self, *arguments, check=True, cwd=None, env=None, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            [COMMAND, *map(str, arguments)],
            env=self.env | (env or {}),
            cwd=cwd or self.project,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def sessions(self):
        return self.get("/api/sessions/active")["sessions"]

    def wait_agent(self, seconds=30, **fields):
        """Wait for a live or lately finished session with these values, and return it."""

        def find():
            return next((a for a in self.sessions() if fields.items() <= a.items()), None)

        return eventually(find, seconds, lambda: f"{fields} among {self.sessions()}")

    def wait_in_inbox(self):
        """Wait until the inbox lists each waiting agent, which changes its `cannot` once more."""

        def listed():
            waiting = [agent for agent in self.sessions() if agent["lifecycle"] == "waiting"]
            reasons = [agent["cannot"].get("answer", "") for agent in waiting]
            return waiting and not any("no request" in reason for reason in reasons)

        eventually(listed, what=self.sessions)

    def wait_indexed(self, seconds=120):
        def done():
            indexing = self.get("/api/health")["indexing_output"]
            return indexing["done"] == indexing["total"]

        eventually(done, seconds)

    def wait_archived(self, seconds=120):
        """Wait until the archive holds every change that the daemon has seen."""

        def done():
            health = self.get("/api/health")
            indexed = health["indexing"]["done"] == health["indexing"]["total"]
            return indexed and not health["archive"]["pending"]

        eventually(done, seconds, lambda: self.get("/api/health"))

    def __enter__(self):
        return self

    def close_windows(self):
        """End the tmux server in which the hub has opened windows, if it has."""
        for server in self.root.glob("tmux-*/default"):
            subprocess.run(["tmux", "-S", server, "kill-server"], capture_output=True, check=False)

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            self.close_windows()
