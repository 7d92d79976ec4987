"""The process at the other end of a Unix socket."""

import contextlib
import socket
import struct
import sys

# From macOS's <sys/un.h>.
_SOL_LOCAL, _LOCAL_PEERPID = 0, 2


def peer_pid(peer: socket.socket) -> int | None:
    with contextlib.suppress(OSError):
        if sys.platform == "darwin":
            return int(peer.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)) or None
        credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return int(struct.unpack("3i", credentials)[0]) or None
    return None
