"""A real sshd on loopback, whose sessions get a hub's scratch HOME.

Its host key, the user's key, the ssh config and known_hosts are all made for the test. As after
`make install`, `agent-hub` is in `~/.local/bin`, which is not on a session's PATH.
"""

import contextlib
import getpass
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import psutil

from tests.rig.hub import COMMAND, eventually

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")


def make_key(path):
    """Write a key pair, and return the public key."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


class Sshd:
    """`ssh -F config destination` logs in to the machine of `hub`. `settings` go to sshd."""

    def __init__(self, hub, destination="devbox", **settings):
        self.destination, self.folder = destination, hub.root / "sshd"
        self.folder.mkdir()
        self.config, self.known_hosts = self.folder / "config", self.folder / "known_hosts"
        self.key, self.authorized_keys = self.folder / "key", self.folder / "authorized_keys"
        self.log, self.process = self.folder / "log", None
        self.command = hub.user_home / ".local/bin/agent-hub"
        self.command.parent.mkdir(parents=True, exist_ok=True)
        self.command.symlink_to(COMMAND)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.authorized_keys.write_text(make_key(self.key))
        host_key = make_key(self.folder / "host_key")
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {host_key}")
        variables = ("HOME", "AGENT_HUB_HOME", "TMUX_TMPDIR", "LANG")
        server = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.folder / "host_key",
            "AuthorizedKeysFile": self.authorized_keys,
            "PidFile": "none",
            "StrictModes": "no",
            "PermitUserRC": "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "KexAlgorithms": "curve25519-sha256",  # the default costs 0.1 s of CPU a login
            "SetEnv": " ".join(f"{name}={hub.env[name]}" for name in variables),
        }
        (self.folder / "sshd_config").write_text(_lines(server | settings))
        self.configure()

    def configure(self, **settings):
        """Write the user's ssh config, with these settings too."""
        client = {
            "Host": self.destination,
            "HostName": "127.0.0.1",
            "Port": self.port,
            "User": getpass.getuser(),
            "IdentityFile": self.key,
            "UserKnownHostsFile": self.known_hosts,
            "GlobalKnownHostsFile": "/dev/null",
        }
        self.config.write_text(_lines(client | settings))

    @property
    def options(self):
        """What `agent-hub machine add NAME` needs to reach it."""
        return ["--ssh", self.destination, "--ssh-config", str(self.config)]

    def start(self):
        if os.getuid() == 0:
            os.makedirs("/run/sshd", 0o755, exist_ok=True)  # its service would make this
        listening = self._logged("Server listening")
        self.process = psutil.Popen(
            [SSHD, "-D", "-f", self.folder / "sshd_config", "-E", self.log],
            stdin=subprocess.DEVNULL,
        )
        eventually(lambda: self._logged("Server listening") > listening, what=self.log.read_text)
        return self

    @property
    def logins(self):
        return self._logged("Accepted publickey")

    def _logged(self, words):
        return self.log.read_text().count(words) if self.log.exists() else 0

    def connections(self):
        """List the processes of sshd that serve a connection."""
        found = []
        for child in self.process.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                found += [child] if child.name().startswith("sshd") else []
        return found

    def cut(self):
        """End every connection. New ones are still taken."""
        _signal(self.connections(), signal.SIGKILL)

    def stall(self):
        """Let nothing pass and end nothing, as a lost network does."""
        _signal([self.process, *self.connections()], signal.SIGSTOP)

    def resume(self):
        _signal([self.process, *self.connections()], signal.SIGCONT)

    def kill(self):
        """End the server and every connection. `start` brings it back on the same port."""
        if self.process:
            self.process.suspend()
            _signal([*self.connections(), self.process], signal.SIGKILL)
            self.process.wait()
            self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


def _lines(settings):
    return "".join(f"{name} {value}\n" for name, value in settings.items())


def _signal(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)
