"""Taking a home, a port and a socket for one daemon, and telling clients where they are."""

import contextlib
import errno
import fcntl
import json
import os
import secrets
import socket
from collections.abc import Iterator
from pathlib import Path

from agent_hub.daemon.core.errors import Conflict, HubError, Invalid, Unavailable
from agent_hub.watchers.system.files import read_text, write_atomically
from agent_hub.watchers.system.home import MAX_SOCKET_PATH, Home

_BACKLOG = 512


@contextlib.contextmanager
def sole_daemon(home: Home) -> Iterator[None]:
    """Hold the home's lock. The OS lets go of it however the process ends."""
    try:
        lock = os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise _unusable(home.lock, error) from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(f"A daemon already runs for {home.root}{_whereabouts(home)}.") from None
        _remove(home.daemon_json)
        try:
            yield
        finally:
            for path in (home.daemon_json, home.socket):
                with contextlib.suppress(OSError):
                    path.unlink()
    finally:
        os.close(lock)


def token_of(home: Home) -> str:
    """Return the home's token, which is made once and so outlives restarts."""
    try:
        if token := read_text(home.token, 1024).strip():
            home.token.chmod(0o600)
            return token
    except FileNotFoundError:
        pass
    except (OSError, HubError) as error:
        raise _unusable(home.token, error) from None
    token = secrets.token_urlsafe(32)
    write_atomically(home.token, f"{token}\n".encode())
    return token


def bind_port(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=_BACKLOG)
    except OSError as error:
        why = "is taken" if error.errno == errno.EADDRINUSE else f"can't be used ({error.strerror})"
        raise Unavailable(
            f"Port {port} {why}. Choose another with --port or `port:` in config.yaml."
        ) from None


def check_socket_path(home: Home) -> None:
    if (length := len(os.fsencode(home.socket))) > MAX_SOCKET_PATH:
        raise Invalid(
            f"The socket path {home.socket} is too long: {length} bytes, and the OS allows "
            f"{MAX_SOCKET_PATH}. Set AGENT_HUB_HOME to a shorter folder."
        )


def bind_socket(home: Home) -> socket.socket:
    _remove(home.socket)  # left by a daemon that was killed; we hold the lock
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(home.socket))
    home.socket.chmod(0o600)  # nobody can connect before `listen`
    listener.listen(_BACKLOG)
    return listener


def announce(home: Home, url: str) -> None:
    whereabouts = {"pid": os.getpid(), "url": url, "socket": str(home.socket)}
    write_atomically(home.daemon_json, json.dumps(whereabouts).encode())


def _remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise _unusable(path, error) from None


def _unusable(path: Path, error: OSError | HubError) -> Unavailable:
    if os.path.isdir(path):
        return Unavailable(f"{path} is a folder, and the hub keeps a file there. Move it away.")
    if isinstance(error, OSError):
        return Unavailable(f"Can't write in {path.parent} ({path.name}): {error.strerror}.")
    return Unavailable(f"Can't use {path}: {error}. Remove it, and the hub makes a new one.")


def _whereabouts(home: Home) -> str:
    try:
        found = json.loads(read_text(home.daemon_json, 4096))
        return f" (pid {found['pid']}, {found['url']})"
    except (OSError, HubError, ValueError, KeyError, TypeError, RecursionError):
        return ""
