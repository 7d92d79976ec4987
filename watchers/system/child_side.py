"""The child's half of `child.py`: how it starts, reads its messages, and ends.

A message is a length followed by a pickle. Both ends are the hub's own code, and nothing else can
write to their pipes. This module imports little, so that a child starts quickly.
"""

import contextlib
import importlib
import os
import pickle
import select
import signal
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from agent_hub.daemon.core.errors import HubError

HEADER = struct.Struct("!Q")
Incoming = TypeVar("Incoming")
Outgoing = TypeVar("Outgoing")


def frame(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(body)) + body


class Parent(Generic[Incoming, Outgoing]):
    """The child's connection to the daemon. Iterating blocks, and ends when the input does."""

    def __init__(self) -> None:
        # The pipe moves off standard output, so that a stray `print` is not taken for a message.
        self._output = os.dup(1)
        os.dup2(2, 1)
        self._input = os.fdopen(os.dup(0), "rb")

    def __iter__(self) -> Iterator[Incoming]:
        while len(header := self._input.read(HEADER.size)) == HEADER.size:
            (size,) = HEADER.unpack(header)
            if len(body := self._input.read(size)) < size:
                return
            yield pickle.loads(body)

    def send(self, message: Outgoing) -> None:
        rest = memoryview(frame(message))
        with contextlib.suppress(BrokenPipeError):  # the daemon is gone, and the input ends next
            while rest:
                rest = rest[os.write(self._output, rest) :]


def serve(answer: Callable[[Incoming], object]) -> None:
    """Answer the requests of a `ChildWorker`. A HubError is raised again in the daemon."""
    parent: Parent[tuple[float, Incoming], object] = Parent()
    for seconds, request in parent:
        # The daemon kills a child that is late. If the daemon has died, this alarm does, even
        # inside a regular expression, where no other thread gets to run.
        signal.alarm(int(seconds) + 2)
        try:
            result = answer(request)
        except HubError as error:
            result = error
        signal.alarm(0)
        parent.send(result)


def _end_after_input(exit_seconds: float) -> None:
    """Kill this process and its group if it is still here some time after its input has ended."""
    poll = select.poll()
    poll.register(0, select.POLLHUP)
    poll.poll()
    time.sleep(exit_seconds)
    os.killpg(os.getpid(), signal.SIGKILL)


def _main(module: str, niceness: str, exit_seconds: str) -> None:
    os.nice(int(niceness))
    threading.Thread(target=_end_after_input, args=(float(exit_seconds),), daemon=True).start()
    importlib.import_module(module).main()


if __name__ == "__main__":
    _main(*sys.argv[1:])
