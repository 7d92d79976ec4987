"""Telling systemd that the daemon is ready and alive, as sd_notify(3) describes."""

import asyncio
import contextlib
import os
import socket


class ServiceManager:
    """Does nothing outside systemd."""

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
