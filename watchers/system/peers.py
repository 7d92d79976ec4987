"""The process at the other end of a local connection."""

import contextlib
import socket
import struct
import sys
from collections import defaultdict
from collections.abc import Collection

import psutil

# From macOS's <sys/un.h>.
_SOL_LOCAL, _LOCAL_PEERPID = 0, 2


def peer_pid(peer: socket.socket) -> int | None:
    with contextlib.suppress(OSError):
        if sys.platform == "darwin":
            return int(peer.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)) or None
        credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return int(struct.unpack("3i", credentials)[0]) or None
    return None


def tcp_peer_under(ancestors: Collection[int], peer_port: int, own_port: int) -> int | None:
    """Give the peer of a loopback connection, if it is one of these processes or below one.

    The OS names no peer for TCP, so each of them is asked for its connections. Blocks.
    """
    children = defaultdict(list)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            children[psutil.Process(pid).ppid()].append(pid)
    unasked = list(ancestors)
    while unasked:
        pid = unasked.pop()
        unasked += children.pop(pid, ())
        with contextlib.suppress(psutil.Error, OSError):
            for end in psutil.Process(pid).net_connections("tcp"):
                if end.raddr and (end.laddr.port, end.raddr.port) == (peer_port, own_port):
                    return pid
    return None
