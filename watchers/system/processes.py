"""Whether a process is alive, and an event when it exits.

A process is a pid plus its start time. The start is read once and pinned for as long as the
process lives, so a later step of the clock can't make it look like another. Exits come from a
pidfd; where there is none, as on macOS, from a poll that runs only while something is watched.
"""

import asyncio
import calendar
import contextlib
import itertools
import os
import socket
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import psutil

from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.text import scrub
from agent_hub.daemon.presence.agent import Terminal
from agent_hub.daemon.presence.evidence import Liveness, Process

POLL_SECONDS = 0.1
# psutil's start time can be half a second early, and records cut their stamps to whole seconds.
_START_SLACK = 2.0
_BOOT_TIME = psutil.boot_time()
_MAX_PID = 2**31 - 1
# A new process may still be the shell that will exec the agent, and during an exec it shows no
# environment or command line. So what is read of it this soon is read again.
_EXEC_SECONDS = 5.0


@dataclass(slots=True)
class _Watched:
    handle: psutil.Process | None
    # None where we may not look.
    started_at: float | None
    ticks: str | None
    pidfd: int | None
    variables: dict[str, str] = field(default_factory=dict)
    variables_are_final: bool = False
    options: dict[str, str | None] = field(default_factory=dict)
    # Set if the hub opened its window.
    terminal: Terminal | None = None
    since: float = field(default_factory=time.monotonic)

    def may_exec(self) -> bool:
        return time.monotonic() - self.since < _EXEC_SECONDS


class ProcessTable:
    def __init__(self, *, portable: bool = False, variables: Iterable[str] = ()) -> None:
        """`portable` forces the forms that need neither /proc nor a pidfd.

        `variables` are globs for what is kept of an environment. The rest may hold secrets.
        """
        self._variables = ("TMUX*", *variables)
        self.portable = portable
        self._watched: dict[int, _Watched] = {}
        self._terminated: deque[Process] = deque(maxlen=256)
        self._exits: Listeners[[int]] = Listeners()
        self._poll_timer: asyncio.TimerHandle | None = None
        self._pid_ns: str | None = None
        with contextlib.suppress(OSError):  # on macOS, any pid namespace is a container's
            self._pid_ns = os.readlink("/proc/self/ns/pid")
        self._machines: set[str | None] = {None}
        with contextlib.suppress(OSError, ValueError):
            self._machines.add(Path("/etc/machine-id").read_text().strip() or None)
        self._hosts = {_short(socket.gethostname())}
        self.has_pidfd = not portable and hasattr(os, "pidfd_open")

    def on_exit(self, callback: Callable[[int], None]) -> None:
        self._exits(callback)

    def probe(self, process: Process) -> Liveness:
        if self._is_foreign(process) or not 0 < process.pid <= _MAX_PID:
            return Liveness.UNCHECKABLE
        watched = self._watched.get(process.pid) or self._watch(process.pid)
        if watched and _is_same(process, watched):
            self._machines.add(process.machine)  # a sandbox may have a machine id of its own
            return Liveness.ALIVE
        ours = self._machines == {None} or process.machine in self._machines
        return Liveness.GONE if ours else Liveness.UNCHECKABLE

    def is_suspended(self, pid: int) -> bool:
        """Tell whether a live process is stopped, as by Ctrl+Z."""
        watched = self._watched.get(pid)
        with contextlib.suppress(psutil.Error, OSError):
            if watched and watched.handle:
                return watched.handle.status() == psutil.STATUS_STOPPED
        return False

    def terminate(self, process: Process) -> bool:
        """Send SIGTERM to a process whose pid and start time match, and tell whether they do."""
        dated = process.start is not None or process.ran_at is not None
        if (
            not dated
            or process.pid in (1, os.getpid())
            or self.probe(process) is not Liveness.ALIVE
        ):
            return False
        watched = self._watched[process.pid]
        if watched.handle is None or watched.started_at is None:
            return False
        try:
            watched.handle.terminate()  # psutil checks once more that the pid was not reused
        except psutil.Error:
            return False
        self._terminated.append(process)
        return True

    def was_terminated(self, process: Process) -> bool:
        return process in self._terminated

    def cwd(self, pid: int) -> str | None:
        watched = self._watched.get(pid)
        with contextlib.suppress(psutil.Error, OSError):
            return scrub(watched.handle.cwd()) if watched and watched.handle else None
        return None

    def variables(self, pid: int) -> dict[str, str]:
        """Return the few environment variables of a live agent that the hub has a use for."""
        watched = self._watched.get(pid)
        if watched is None or watched.handle is None:
            return {}
        if not watched.variables_are_final:
            watched.variables_are_final = not watched.may_exec()
            with contextlib.suppress(psutil.Error, OSError):
                if environment := watched.handle.environ():
                    watched.variables = {
                        name: scrub(value)
                        for name, value in environment.items()
                        if any(fnmatchcase(name, glob) for glob in self._variables)
                    }
        return watched.variables

    def option(self, pid: int, name: str) -> str | None:
        """Return the value of an option on a live agent's command line."""
        watched = self._watched.get(pid)
        if watched is None or watched.handle is None:
            return None
        if name not in watched.options:
            words: list[str] = []
            with contextlib.suppress(psutil.Error, OSError):
                words = [part for word in watched.handle.cmdline() for part in word.split("=", 1)]
            value = dict(itertools.pairwise(words)).get(name)
            if value is None and watched.may_exec():
                return None
            watched.options[name] = value
        return watched.options[name]

    def note_window(self, pid: int, terminal: Terminal) -> None:
        """Remember the pane of a process that is too new for its environment to name it."""
        if watched := self._watched.get(pid) or self._watch(pid):
            watched.terminal = terminal

    def terminal(self, pid: int) -> Terminal | None:
        if (watched := self._watched.get(pid)) and watched.terminal:
            return watched.terminal
        variables = self.variables(pid)
        pane, server = variables.get("TMUX_PANE", ""), variables.get("TMUX", "")
        if not server or not pane.startswith("%") or not pane[1:].isdecimal():
            return None
        return Terminal(pane=pane, socket=server.rsplit(",", 2)[0])

    def close(self) -> None:
        for pid in list(self._watched):
            self._unwatch(pid)
        if self._poll_timer:
            self._poll_timer.cancel()

    def _is_foreign(self, process: Process) -> bool:
        if process.host and _short(process.host) not in self._hosts:
            self._hosts.add(_short(socket.gethostname()))  # a laptop's name follows its network
            if _short(process.host) not in self._hosts:
                return True
        return process.pid_ns not in (None, self._pid_ns)

    def _watch(self, pid: int) -> _Watched | None:
        watched = _Watched(None, None, None, None)
        if self.has_pidfd:
            try:
                watched.pidfd = os.pidfd_open(pid)
            except ProcessLookupError:
                return None
            except OSError:
                pass  # an old kernel, a sandbox or no descriptor left: poll this one
        with contextlib.suppress(psutil.Error, OSError):
            watched.handle = psutil.Process(pid)
            watched.started_at = start_time(watched.handle)
        watched.ticks = None if self.portable else _start_ticks(pid)
        self._watched[pid] = watched
        if not _runs(pid, watched):
            self._unwatch(pid)
            return None
        loop = asyncio.get_running_loop()
        if watched.pidfd is not None:
            loop.add_reader(watched.pidfd, self._exited, pid)
        elif self._poll_timer is None:
            self._poll_timer = loop.call_later(POLL_SECONDS, self._poll)
        return watched

    def _unwatch(self, pid: int) -> None:
        pidfd = self._watched.pop(pid).pidfd
        if pidfd is not None:
            asyncio.get_running_loop().remove_reader(pidfd)
            os.close(pidfd)

    def _exited(self, pid: int) -> None:
        self._unwatch(pid)
        self._exits.notify(pid)

    def _poll(self) -> None:
        self._poll_timer = None
        for pid, watched in list(self._watched.items()):
            if watched.pidfd is None and not _runs(pid, watched):
                self._exited(pid)
        if not self._poll_timer and any(w.pidfd is None for w in self._watched.values()):
            self._poll_timer = asyncio.get_running_loop().call_later(POLL_SECONDS, self._poll)


def start_time(process: psutil.Process) -> float:
    """Give the time at which a process started, as `ps` and the agents' own files give it.

    On macOS, psutil adds every step of the clock since its import to each start time, also to that
    of a process which started after the step. A step shows as a change of the boot time.
    """
    if psutil.MACOS and abs(psutil.boot_time() - _BOOT_TIME) >= 1:
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            command = ["/bin/ps", "-o", "lstart=", "-p", str(process.pid)]
            env = {"TZ": "UTC", "LC_ALL": "C"}
            text = subprocess.check_output(command, env=env, text=True, timeout=2)
            return _parse_lstart(text) or process.create_time()
    return process.create_time()


def _runs(pid: int, watched: _Watched) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass  # it exists, and is another user's
    if watched.handle is None:
        return True
    try:
        # psutil calls a zombie running.
        return watched.handle.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except psutil.NoSuchProcess:
        return False
    except (psutil.Error, OSError):
        return True


def _is_same(process: Process, watched: _Watched) -> bool:
    """Tell whether the process that has the pid now is the one that was named."""
    if process.start and process.start.isdecimal() and watched.ticks:
        return process.start == watched.ticks
    if watched.started_at is None:
        return True
    if process.start and (started_at := _parse_lstart(process.start)):
        return abs(watched.started_at - started_at) <= _START_SLACK
    return process.ran_at is None or watched.started_at <= process.ran_at + _START_SLACK


def _start_ticks(pid: int) -> str | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()[19].decode()
    except (OSError, IndexError):
        return None


def _parse_lstart(text: str) -> float | None:
    try:
        return calendar.timegm(time.strptime(" ".join(text.split()), "%a %b %d %H:%M:%S %Y"))
    except ValueError:
        return None


def _short(host: str) -> str:
    return host.strip().lower().removesuffix(".local")
