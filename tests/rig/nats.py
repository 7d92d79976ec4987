"""The real nats-server on loopback: with the config that the hub ships, or with another."""

import base64
import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import threading

import nats
import nkeys

from agent_hub.watchers.links.nats.connection import tls_context
from agent_hub.watchers.links.nats.server.folder import ServerFolder
from tests.rig.hub import COMMAND, eventually

NATS_SERVER = shutil.which("nats-server", path=f"{os.environ['PATH']}:/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class _Server:
    process = None

    def _start(self, command, ready):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        eventually(lambda: ready in self.log.read_text(), what=self.log.read_text)
        return self

    def kill(self):
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class FleetServer(_Server):
    """What `machine server start` runs. `watchers` may see the others; `sharers` may not."""

    def __init__(self, root, watchers=(), sharers=(), tls=True, expiry_seconds=600):
        self.folder, self.port, self.log = (
            ServerFolder(root / "nats"),
            free_port(),
            root / "nats.log",
        )
        self.folder.create(["127.0.0.1"], self.port, None, tls=tls, expiry_seconds=expiry_seconds)
        self.folder.add(watchers, watch=True)
        self.folder.add(sharers, watch=False)
        self.url = self.folder.read().url

    def start(self):
        eventually(lambda: not self.folder.running())
        return self._start([COMMAND, "machine", "server", "start", self.folder.path], "is ready at")

    def credentials(self, name):
        return self.folder.path / "members" / f"{name}.json"

    async def client(self, name, errors):
        """Connect as a member, with no hub in between. `errors` fills with the refusals."""

        async def note(error):
            errors.append(str(error))

        given = self.folder.admin().model_dump()
        if name != "admin":
            given = json.loads(self.credentials(name).read_text())
        return await nats.connect(
            self.url,
            nkeys_seed_str=given["seed"],
            tls=tls_context(given["ca"]) if given.get("ca") else None,
            inbox_prefix=f"hub.inbox.{name}",
            allow_reconnect=False,
            error_cb=note,
        )


class PlainServer(_Server):
    """A server that somebody else has set up, with these command-line options."""

    def __init__(self, root, *options, jetstream=True):
        self.port, self.log = free_port(), root / "plain-nats.log"
        self.url = f"nats://127.0.0.1:{self.port}"
        self._options = [*options, *(["-js", "-sd", root / "plain-store"] if jetstream else [])]

    def start(self):
        command = [NATS_SERVER, "-a", "127.0.0.1", "-p", str(self.port), *self._options]
        return self._start(command, "Server is ready")


def operator_files(root):
    """Give the config of a server that trusts an operator, and the text of a user's .creds file."""
    kinds = ("OPERATOR", "ACCOUNT", "ACCOUNT", "USER")
    seeds = [nkeys.encode_seed(os.urandom(32), getattr(nkeys, f"PREFIX_BYTE_{k}")) for k in kinds]
    operator, system, account, user = (nkeys.from_seed(bytearray(seed)) for seed in seeds)

    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    def jwt(issuer, subject, kind, **claims):
        names = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode(), "iat": 1}
        body = names | {"nats": {"type": kind, "version": 2, **claims}}
        parts = ({"typ": "JWT", "alg": "ed25519-nkey"}, body)
        signed = b".".join(encode(json.dumps(part).encode()) for part in parts)
        return (signed + b"." + encode(issuer.sign(signed))).decode()

    unlimited = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = unlimited | dict.fromkeys(("conn", "mem_storage", "streams", "imports"), -1)
    accounts = {
        system.public_key.decode(): jwt(operator, system, "account"),
        account.public_key.decode(): jwt(operator, account, "account", limits=limits),
    }
    config = {
        "operator": jwt(operator, operator, "operator"),
        "system_account": system.public_key.decode(),
        "resolver": "MEMORY",
        "resolver_preload": accounts,
    }
    (root / "operator.conf").write_text(json.dumps(config, indent=1))
    return root / "operator.conf", (
        f"-----BEGIN NATS USER JWT-----\n{jwt(account, user, 'user', **unlimited)}\n"
        "------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{seeds[3].decode()}\n------END USER NKEY SEED------\n"
    )


class Relay:
    """Stands for the network between one member and the server, so that a test can cut it."""

    def __init__(self, server):
        self._target, self._sockets = ("127.0.0.1", server.port), []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"{server.url.rpartition(':')[0]}:{self._listener.getsockname()[1]}"
        self._open = True
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._open = False
        while self._sockets:
            with contextlib.suppress(OSError), self._sockets.pop() as each:
                each.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self._open = True

    def _accept(self):
        with contextlib.suppress(OSError):
            while near := self._listener.accept()[0]:
                try:
                    if not self._open:
                        raise ConnectionRefusedError
                    far = socket.create_connection(self._target)
                except OSError:
                    near.close()
                    continue
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut()
        with contextlib.suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
