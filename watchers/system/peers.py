"""The process at the other end of a local connection."""

import contextlib
import socket
import struct
import sys

from agent_hub.daemon.core.clock import Clock
from agent_hub.watchers.system.child import ChildWorker, Program
from agent_hub.watchers.system.tcp_peers_child import PeerSearch

TcpPeerFinder = ChildWorker[PeerSearch, int | None]

_PROGRAM = Program("agent_hub.watchers.system.tcp_peers_child")
# From macOS's <sys/un.h>.
_SOL_LOCAL, _LOCAL_PEERPID = 0, 2


def peer_pid(peer: socket.socket) -> int | None:
    with contextlib.suppress(OSError):
        if sys.platform == "darwin":
            return int(peer.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)) or None
        credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return int(struct.unpack("3i", credentials)[0]) or None
    return None


def tcp_peer_finder(clock: Clock) -> TcpPeerFinder:
    return ChildWorker(_PROGRAM, clock, seconds=10, idle_seconds=10)
