"""Finding the agent's process from inside its hook, without psutil, which is slow to import."""

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from agent_hub.watchers.formats.fields import Json

_MAX_DEPTH = 12
# A hook that seems older than this was started by hand from a shell, or the clocks disagree.
_MAX_AGE_SECONDS = 30.0
SHELLS = frozenset({"sh", "ash", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh", "nu", "env"})


class Ancestor(NamedTuple):
    pid: int
    parent: int
    name: str
    # Field 22 of /proc/<pid>/stat, or the text of `ps -o lstart=` in UTC.
    start: str


def has_proc() -> bool:
    return os.environ.get("AGENT_HUB_PORTABLE") != "1" and os.path.exists("/proc/self/stat")


def look_up(pid: int) -> Ancestor | None:
    try:
        return _from_proc(pid) if has_proc() else _from_ps(pid)
    except (OSError, ValueError, IndexError):
        return None


def _from_proc(pid: int) -> Ancestor:
    with open(f"/proc/{pid}/stat", "rb") as file:
        head, _, rest = file.read().decode(errors="replace").rpartition(")")
    fields = rest.split()
    return Ancestor(pid, int(fields[1]), head.partition("(")[2], fields[19])


def _from_ps(pid: int) -> Ancestor:
    import subprocess

    words = subprocess.run(
        ["ps", "-o", "ppid=", "-o", "lstart=", "-o", "comm=", "-p", str(pid)],
        env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
        capture_output=True,
        text=True,
        errors="replace",
    ).stdout.split(maxsplit=1)
    start, name = words[1][:24], words[1][24:].strip()
    return Ancestor(pid, int(words[0]), os.path.basename(name).lstrip("-"), start)


def ancestors() -> Iterator[Ancestor]:
    """Yield this process's parent, its parent, and so on."""
    pid = os.getppid()
    for _ in range(_MAX_DEPTH):
        if pid < 1 or (found := look_up(pid)) is None:
            return
        yield found
        pid = found.parent


def process_facts(pid: int | None) -> Json:
    """Give the keys of a record that name a process."""
    if pid is None:
        return {}
    found = look_up(pid)
    return {
        "pid": pid,
        "host": os.uname().nodename,
        "proc_start": found.start if found else None,
        "pid_ns": os.readlink("/proc/self/ns/pid") if has_proc() else None,
    }


def fired_at(agent_pid: int | None) -> float:
    """Tell when the agent started this hook.

    No payload has a time, and Python takes longer to start than two events lie apart. So this is
    the start of the process that the agent made, where the OS gives that finely enough.
    """
    now = time.time()
    if not has_proc():
        return round(now, 3)
    booted = now - time.clock_gettime(time.CLOCK_BOOTTIME)
    shell = look_up(os.getppid())
    first = shell if shell and shell.parent == agent_pid else look_up(os.getpid())
    at = booted + int(first.start) / os.sysconf("SC_CLK_TCK") if first else now
    return round(at if 0 <= now - at < _MAX_AGE_SECONDS else now, 3)
