"""The child process that finds who is behind a loopback connection.

The search makes thousands of small system calls. In a thread of the daemon, each of them would hand
the interpreter's lock back and forth, and hold up presence.
"""

import contextlib
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import psutil

from agent_hub.watchers.system.child_side import serve


@dataclass(frozen=True, slots=True)
class PeerSearch:
    # Only these processes and those below them are asked.
    ancestors: Collection[int]
    peer_port: int
    own_port: int


def find_peer(search: PeerSearch) -> int | None:
    """The OS names no peer for TCP, so each process is asked for its connections."""
    children = defaultdict(list)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            children[psutil.Process(pid).ppid()].append(pid)
    unasked, ports = list(search.ancestors), (search.peer_port, search.own_port)
    while unasked:
        pid = unasked.pop()
        unasked += children.pop(pid, ())
        with contextlib.suppress(psutil.Error, OSError):
            for end in psutil.Process(pid).net_connections("tcp"):
                if end.raddr and (end.laddr.port, end.raddr.port) == ports:
                    return pid
    return None


def main() -> None:
    serve(find_peer)
