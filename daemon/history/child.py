"""The process that reads a backlog of transcripts. It ends when its input does.

Each way, a frame is a length and a pickle. Only the daemon that started it writes to it.
"""

import gc
import importlib.machinery
import importlib.util
import os
import pickle
import signal
import struct
import sys
from typing import NamedTuple

from agent_hub.daemon.history.digest import Digester
from agent_hub.daemon.history.packing import PackedDigest, ReadFailure, ReadJob, pack

HEADER = struct.Struct("!I")


class Address(NamedTuple):
    """Where a digester is defined. An adapter from outside the package is found by its file."""

    module: str
    name: str
    # Every package above the module that is not on the path, and its folders.
    packages: dict[str, list[str]]

    @classmethod
    def of(cls, digester: Digester) -> "Address":
        parts = digester.__module__.split(".")
        names = [".".join(parts[:n]) for n in range(1, len(parts))] * (parts[0] != "agent_hub")
        packages = {name: list(getattr(sys.modules.get(name), "__path__", ())) for name in names}
        return cls(digester.__module__, digester.__qualname__, packages)

    def load(self) -> Digester:
        for name, folders in self.packages.items():
            spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = folders
            sys.modules.setdefault(name, importlib.util.module_from_spec(spec))
        digester: Digester = getattr(importlib.import_module(self.module), self.name)
        return digester


def _do(address: Address, job: ReadJob) -> PackedDigest | ReadFailure:
    try:
        return pack(address.load(), job)
    except Exception as error:
        return ReadFailure(f"its adapter's digest can't be imported by name: {error}")


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the daemon's to handle
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.set_threshold(50_000)  # parsing makes millions of objects and no cycles
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what an adapter prints must not pass for a frame
    while len(header := sys.stdin.buffer.read(HEADER.size)) == HEADER.size:
        work = pickle.loads(sys.stdin.buffer.read(*HEADER.unpack(header)))
        frame = pickle.dumps([_do(address, job) for address, job in work])
        answers.write(HEADER.pack(len(frame)) + frame)
        answers.flush()
