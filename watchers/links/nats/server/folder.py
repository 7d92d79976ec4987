"""The folder of a fleet's server: its plan, the config made from that, and the credentials."""

import contextlib
import fcntl
import ipaddress
import os
import re
import signal
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import nkeys
import psutil
from pydantic import ValidationError

from agent_hub.daemon.core.errors import Conflict, Invalid, NotFound, Unavailable
from agent_hub.daemon.core.model import explain
from agent_hub.daemon.core.settings import MACHINE_NAME
from agent_hub.watchers.links.membership import read_file
from agent_hub.watchers.links.nats.credentials import Credentials
from agent_hub.watchers.links.nats.server.certificates import make_certificates
from agent_hub.watchers.links.nats.server.config import ServerMember, ServerPlan, render_config
from agent_hub.watchers.system.files import write_atomically

_RESTART_SECONDS = 20
_MAX_PLAN_BYTES = 16 * 1024 * 1024


class ServerFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.config, self.pid_file = self.path / "nats.conf", self.path / "nats.pid"
        self._plan, self._ca = self.path / "server.json", self.path / "ca.pem"
        self._admin_seed, self._restart_due = self.path / "admin.nk", self.path / "restart"

    def create(
        self,
        hosts: Sequence[str],
        port: int,
        listen: str | None,
        *,
        tls: bool,
        expiry_seconds: float,
    ) -> None:
        hosts = [_host(host) for host in hosts]
        if listen is None:
            loopback = {"localhost": "127.0.0.1", "127.0.0.1": "127.0.0.1", "::1": "::1"}
            listen = loopback[hosts[0]] if set(hosts) <= loopback.keys() else "0.0.0.0"
        seed, key = _new_key()
        plan = ServerPlan(
            url=f"{'tls' if tls else 'nats'}://{_address(hosts[0], port)}",
            listen=_address(_host(listen), port),
            expiry_seconds=expiry_seconds,
            admin_key=key,
        )
        with _writing():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if any(self.path.iterdir()):
                raise Conflict(f"{self.path} is not empty. Name a new folder.")
            self.path.chmod(0o700)
            (self.path / "members").mkdir(mode=0o700)
            write_atomically(self._admin_seed, seed.encode())
            if tls:
                made = make_certificates(hosts)
                write_atomically(self._ca, made.ca)
                write_atomically(self.path / "server.pem", made.certificate)
                write_atomically(self.path / "server.key", made.key)
            self._write(plan)

    def read(self) -> ServerPlan:
        if not self._plan.exists():
            raise NotFound(f"{self.path} holds no server. Run `agent-hub machine server init`.")
        try:
            return ServerPlan.model_validate_json(read_file(self._plan, _MAX_PLAN_BYTES))
        except ValidationError as error:
            raise Invalid(f"{self._plan} is not valid. {explain(error)}.") from None

    def admin(self) -> Credentials:
        return Credentials(seed=read_file(self._admin_seed), ca=self._ca_text(self.read()))

    def add(self, names: Sequence[str], *, watch: bool) -> list[Path]:
        """Give the new members' credential files."""
        names = _names(names)
        with self._changing() as plan:
            if taken := [name for name in names if name in plan.members]:
                raise Conflict(f"{taken[0]} is a member already. For a new key, remove it first.")
            for name in names:
                seed, key = _new_key()
                plan.members[name] = ServerMember(key=key, watch=watch)
                given = Credentials(name=name, watch=watch, seed=seed, ca=self._ca_text(plan))
                text = given.model_dump_json(exclude_none=True, indent=1) + "\n"
                write_atomically(self._credentials(name), text.encode())
        return [self._credentials(name) for name in names]

    def remove(self, names: Sequence[str]) -> None:
        names = _names(names)
        with self._changing() as plan:
            if unknown := [name for name in names if name not in plan.members]:
                raise NotFound(f"{unknown[0]} is not a member.")
            for name in names:
                del plan.members[name]
                self._credentials(name).unlink(missing_ok=True)

    @contextlib.contextmanager
    def starting(self) -> Iterator[ServerPlan]:
        """Hold changes back until the server is ready."""
        with self._locked() as plan:
            if server := self.running():
                raise Conflict(f"The server of {self.path} runs already, as process {server.pid}.")
            with _writing():
                self._restart_due.unlink(missing_ok=True)
                self._write(plan)  # The folder may have moved.
            yield plan

    def plan_restart(self) -> None:
        self._restart_due.touch(mode=0o600)

    def is_restart_due(self) -> bool:
        return self._restart_due.exists()

    def running(self) -> psutil.Process | None:
        """Give the server's process. A pid alone is not enough, as pids are reused."""
        with contextlib.suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int(self.pid_file.read_text()))
            if str(self.config) in process.cmdline():
                return process
        return None

    @contextlib.contextmanager
    def _changing(self) -> Iterator[ServerPlan]:
        """Write the config from the changed plan, and have `start` restart a running server.

        A reload won't do. While version 2.9 reloads, it drops messages unnoticed, and under traffic
        the bucket's answers may stop for good.
        """
        with self._locked() as plan, _writing():
            yield plan
            self._write(plan)
            if server := self.running():
                self.plan_restart()
                with contextlib.suppress(psutil.NoSuchProcess):
                    server.send_signal(signal.SIGINT)
        if server:
            self._wait_for_restart()

    def _wait_for_restart(self) -> None:
        deadline = time.monotonic() + _RESTART_SECONDS
        while time.monotonic() < deadline:
            time.sleep(0.05)
            with self._locked():
                if self.running() and not self.is_restart_due():
                    return
        raise Unavailable(
            "The change is stored, but the server has not started again. Run "
            f"`agent-hub machine server start {self.path}`."
        )

    @contextlib.contextmanager
    def _locked(self) -> Iterator[ServerPlan]:
        self.read()
        with _writing():
            lock = (self.path / "lock").open("w")
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield self.read()

    def _write(self, plan: ServerPlan) -> None:
        write_atomically(self.config, render_config(plan, self.path).encode())
        write_atomically(self._plan, plan.model_dump_json(indent=1).encode(), sync=True)

    def _credentials(self, name: str) -> Path:
        return self.path / "members" / f"{name}.json"

    def _ca_text(self, plan: ServerPlan) -> str | None:
        return read_file(self._ca) if plan.tls else None


@contextlib.contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"Can't write {error.filename}: {error.strerror}.") from None


def _new_key() -> tuple[str, str]:
    """Give a user's secret seed, and its public key."""
    seed = nkeys.encode_seed(os.urandom(32), nkeys.PREFIX_BYTE_USER)
    return seed.decode(), nkeys.from_seed(bytearray(seed)).public_key.decode()


def _names(typed: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(name.strip().lower() for name in typed))
    if bad := [name for name in names if not re.fullmatch(MACHINE_NAME, name)]:
        raise Invalid(f"{bad[0]!r} is not a name. Use 1 to 63 letters, digits, `-` or `_`.")
    return names


def _host(typed: str) -> str:
    host = typed.strip().strip("[]").lower()
    with contextlib.suppress(ValueError):
        return str(ipaddress.ip_address(host))
    if not re.fullmatch(r"[a-z0-9_][a-z0-9_.-]{0,252}", host):
        raise Invalid(f"{typed!r} is not a host's name or address. Give the port with --port.")
    return host


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
