"""Whether anybody can still see a thread of Codex's shared daemon.

The daemon keeps an approval open for ever after its terminal is killed, and does not say who shows
which thread. So the OS is asked, and a thread counts as shown wherever there is doubt: while a
terminal runs in its folder, or the daemon has a client that is no terminal.
"""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from agent_hub.watchers.agents.codex.control import SOCKET

_NO_TERMINAL = {"app-server", "exec", "mcp-server"}
# With one of these on its command line, a terminal may show a thread of any folder.
_ELSEWHERE = ("resume", "fork", "-C", "--cd", "--worktree")
_CONNECTED = "03"


@dataclass(frozen=True, slots=True)
class Clients:
    # The folder of each client's thread; None where it is not known.
    folders: frozenset[str | None]

    def may_show(self, cwd: str | None) -> bool:
        if cwd is None or None in self.folders:
            return bool(self.folders)
        return os.path.realpath(cwd) in self.folders


def find_clients(home: Path, daemon_pid: int) -> Clients:
    """Look at the daemon's clients other than the hub, which must be connected. Blocks."""
    try:
        others = _connections(daemon_pid, os.path.realpath(home / SOCKET)) - 1
    except (psutil.Error, OSError):
        return Clients(frozenset([None]))
    if others == 0:
        return Clients(frozenset())
    folders = list(_terminal_folders())
    return Clients(frozenset(folders if 0 < others <= len(folders) else [None]))


def _connections(pid: int, socket: str) -> int:
    if not psutil.LINUX:
        ends = psutil.Process(pid).net_connections("unix")
        return sum(str(end.laddr) == socket for end in ends) - 1  # one of them listens
    # A connection is listed in its client's network namespace, and psutil reads only the hub's.
    tables = (Path(f"/proc/{each}/net/unix").read_bytes() for each in (pid, "self"))
    rows = (line.split(maxsplit=7) for table in tables for line in os.fsdecode(table).splitlines())
    return len({row[6] for row in rows if row[7:] == [socket] and row[5] == _CONNECTED})


def _terminal_folders() -> Iterator[str | None]:
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if not (process := psutil.Process(pid)).name().startswith("codex"):
                continue
            words = process.cmdline()[1:]
            if _NO_TERMINAL.isdisjoint(words):
                elsewhere = any(word.startswith(_ELSEWHERE) for word in words)
                yield None if elsewhere else process.cwd()
