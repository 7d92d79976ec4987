"""Running under systemd: saying that the daemon is ready and alive, and leaving its unit."""

import asyncio
import contextlib
import os
import socket
from pathlib import Path

# This runs a command in a unit of its own. systemd kills whatever is left in ours when it stops.
OWN_SCOPE = ("systemd-run", "--user", "--scope", "--quiet", "--collect")


def in_user_service() -> bool:
    """Only a user's manager sets MANAGERPID. A desktop's terminal inherits it, but is a scope."""
    if "MANAGERPID" not in os.environ:
        return False
    with contextlib.suppress(OSError):
        units = map(os.path.basename, Path("/proc/self/cgroup").read_text().splitlines())
        # In some hierarchies of cgroup v1, all is in the manager's own unit.
        return any(unit.endswith(".service") and not unit.startswith("user@") for unit in units)
    return False


def manager_address() -> dict[str, str]:
    names = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")
    return {name: os.environ[name] for name in names if name in os.environ}


class ServiceManager:
    """Speaks sd_notify(3). It does nothing outside systemd."""

    def __init__(self) -> None:
        # Taken out of the environment, so that no chat or hook inherits them.
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        self._watchdog = os.environ.pop("WATCHDOG_USEC", "")
        os.environ.pop("WATCHDOG_PID", None)

    def tell(self, state: str) -> None:
        if self._address:
            address = "\0" + self._address[1:] if self._address[0] == "@" else self._address
            with (
                contextlib.suppress(OSError),
                socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel,
            ):
                channel.setblocking(False)
                channel.sendto(state.encode(), address)

    async def keep_alive(self) -> None:
        """Feed the watchdog from the event loop, so that a loop that hangs gets a restart."""
        while self._watchdog.isdecimal() and int(self._watchdog):
            self.tell("WATCHDOG=1")
            await asyncio.sleep(int(self._watchdog) / 3e6)
