"""Running a project's pre-commit hook so that it ends in time and leaves nothing running.

The hook stays in git's process group, so it can still ask at the terminal and Ctrl-C reaches it.
What it starts is found in two ways. On Linux this process adopts its orphans, so all of them are
its descendants. Everywhere, they inherit a mark in their environment.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

import psutil

from agent_hub.daemon.core.errors import Invalid
from agent_hub.watchers.system.processes import start_time

MARK = "AGENT_HUB_GUARD"
_PR_SET_CHILD_SUBREAPER = 36
# A git command that gets SIGTERM removes its lock files; one that gets SIGKILL can't.
_GRACE_SECONDS = 1.0
_KILL_ROUNDS = 10


@dataclass(frozen=True, slots=True)
class HookResult:
    # None if the time ran out.
    status: int | None
    # The names of the processes that had to be ended.
    reaped: list[str]


def run_guarded(command: Sequence[str], timeout: float, *, adopt: bool = True) -> HookResult:
    """Run the hook. Call it from a process that has no other children."""
    if adopt and sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for ending in endings:
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    mark, status = os.urandom(8).hex(), None
    try:
        hook = subprocess.Popen(command, env=os.environ | {MARK: mark})
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = hook.wait(timeout)
    except OSError as error:
        raise Invalid(f"Can't run the pre-commit hook {command[0]}: {error.strerror}.") from None
    finally:
        for ending in endings:
            signal.signal(ending, signal.SIG_IGN)
        reaped = _end_leftovers(mark)
    return HookResult(status, reaped)


def _end_leftovers(mark: str) -> list[str]:
    names: dict[psutil.Process, str] = {}
    for ending in (signal.SIGTERM, *[signal.SIGKILL] * _KILL_ROUNDS):
        # One that lost its parent in the round before may no longer be found, so ask for it too.
        running = [
            process for process in _started_by_hook(mark) | names.keys() if _is_running(process)
        ]
        if not running:
            break
        for process in running:
            with contextlib.suppress(psutil.Error):
                names.setdefault(process, process.name())
                process.send_signal(ending)
        deadline = time.monotonic() + _GRACE_SECONDS
        while any(map(_is_running, running)) and time.monotonic() < deadline:
            time.sleep(0.01)
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return sorted(names.values())


def _started_by_hook(mark: str) -> set[psutil.Process]:
    guard = psutil.Process()
    found, earliest = set(guard.children(recursive=True)), start_time(guard)
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            younger = process not in found and start_time(process) >= earliest
            if younger and process.environ().get(MARK) == mark:
                found |= {process, *process.children(recursive=True)}
    return found


def _is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
