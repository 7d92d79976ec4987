"""A real Caddy that offers a hub over HTTPS on loopback, with a certificate made for the test."""

import base64
import contextlib
import hashlib
import http.client
import json
import shutil
import signal
import socket
import ssl
import subprocess

from tests.rig.hub import Answer, Stream, eventually

HOST = "hub.test"
_CADDYFILE = """{{
    admin off
    auto_https off
    skip_install_trust
    ocsp_stapling off
    servers {{
        protocols h1 h2
    }}
}}
{url} {{
    bind 127.0.0.1
    tls cert.pem key.pem
    encode gzip
    reverse_proxy {upstream} {{
        {headers}
    }}
}}
"""
# What a proxy passes on. The second is nginx's default, which leaves no sign of the public name.
KEEPS_HOST = ""
HIDES_HOST = "header_up Host {upstream_hostport}\nheader_up -X-Forwarded-Host"


class Proxy:
    def __init__(self, hub):
        assert shutil.which("caddy"), "These tests need `caddy`: run `make system-packages`."
        self.hub, self.folder, self.process = hub, hub.root / "proxy", None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"https://{HOST}:{self.port}"
        self.folder.mkdir()
        self._openssl(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
            f"-keyout key.pem -out cert.pem -subj /CN={HOST} -addext subjectAltName=DNS:{HOST}"
        )
        self._tls = ssl.create_default_context(cafile=self.folder / "cert.pem")

    def _openssl(self, arguments):
        command = ["openssl", *arguments.split()]
        return subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout

    def chromium_arguments(self):
        """Have Chromium find the host on loopback, and trust this one key."""
        key = hashlib.sha256(self._openssl("pkey -in key.pem -pubout -outform der")).digest()
        return [
            f"--host-resolver-rules=MAP {HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--ignore-certificate-errors-spki-list={base64.b64encode(key).decode()}",
        ]

    def start(self, headers=KEEPS_HOST, upstream=None):
        """Start it, or start it again for a hub that has another port now."""
        self.stop()
        upstream = upstream or f"127.0.0.1:{self.hub.port}"
        config = _CADDYFILE.format(url=self.url, upstream=upstream, headers=headers)
        (self.folder / "Caddyfile").write_text(config)
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [shutil.which("caddy"), "run", "--config", "Caddyfile"],
                cwd=self.folder,
                env={"HOME": str(self.folder)},
                stdout=log,
                stderr=log,
            )
        eventually(self._answers, what=(self.folder / "log").read_text)
        return self

    def _answers(self):
        with contextlib.suppress(OSError):
            return self.request("GET", "/static/icon.svg")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    @contextlib.contextmanager
    def frozen(self):
        """Keep every connection open, and pass nothing on."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def connect(self):
        connection = http.client.HTTPConnection(HOST, self.port)
        plain = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sock = self._tls.wrap_socket(plain, server_hostname=HOST)
        return connection

    def request(self, method, path, body=None, **headers):
        with contextlib.closing(self.connect()) as connection:
            data = None if body is None else json.dumps(body)
            connection.request(method, path, data, {k: v for k, v in headers.items() if v})
            return Answer(connection.getresponse())

    def redeem(self, code, **headers):
        headers = {"Origin": self.url} | headers
        return self.request("POST", "/api/devices/redeem", {"code": code}, **headers)

    def pair(self, access="reply", name=None):
        offer = self.hub.post("/api/devices/pairings", {"access": access, "name": name})
        return PairedDevice(self, self.redeem(offer["code"]))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class PairedDevice:
    """Sends what a browser would, once it has the cookie."""

    def __init__(self, proxy, answer):
        assert answer.status == 200, answer.body
        self.proxy, self.id = proxy, answer.json["id"]
        self.cookie, *self.cookie_flags = answer.headers["Set-Cookie"].split("; ")

    def request(self, method, path, body=None, **headers):
        headers = {"Cookie": self.cookie, "Origin": self.proxy.url} | headers
        return self.proxy.request(method, path, body, **headers)

    def stream(self):
        return Stream(self.proxy.connect(), {"Cookie": self.cookie})
