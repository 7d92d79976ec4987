"""Turning SIGTERM, SIGINT and SIGHUP into a stop that takes less than 5 s."""

import asyncio
import contextlib
import logging
import os
import signal
import threading
import time
from collections.abc import Callable

# The daemon's orderly stop takes less than this. Only work that can't be cancelled takes longer.
EXIT_SECONDS = 4.5
log = logging.getLogger(__name__)


def stop_on_signal(stop: asyncio.Event, before_forced_exit: Callable[[], None]) -> None:
    """Set `stop` at a signal, and end the process if it is still there EXIT_SECONDS later.

    A thread waits for the signal, because the event loop may itself be stuck on a disk. A forced
    exit loses no more than a kill does, and every write is made to survive that.
    """
    loop = asyncio.get_running_loop()
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # under nohup
            signal.signal(number, lambda *_: None)  # a handler makes Python write to the pipe

    def wait() -> None:
        os.read(reader, 1)
        with contextlib.suppress(RuntimeError):  # the loop has ended already
            loop.call_soon_threadsafe(stop.set)
        time.sleep(EXIT_SECONDS)
        log.warning("Some work did not stop in time, so the hub exits without waiting for it.")
        before_forced_exit()
        os._exit(0)

    threading.Thread(target=wait, name="signals", daemon=True).start()
