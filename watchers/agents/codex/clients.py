"""Which terminal shows which thread of Codex's shared daemon.

The daemon does not say. But a terminal serves tools to the threads that it loads, on a port that
the daemon names, and the OS tells who listens there. A terminal that joins a thread which is
already loaded has no such tie. It leaves two other traces: the thread's id on its command line, if
it was started for it, and a new time on the thread's file in `JOINED`.

Wherever there is doubt, a thread counts as shown, and no terminal is named or closed.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from agent_hub.watchers.agents.codex.control import SOCKET, LoadedThread
from agent_hub.watchers.agents.codex.locks import lock_of, process_of
from agent_hub.watchers.sdk import Process, start_time

# A terminal writes a file here, named for the thread, when it first shows a thread.
JOINED = "tui-thread-reference-capabilities"
_NAME = re.compile(r"codex(-(x86|aarch)|[^-]|$)")
_NO_TERMINAL = {"app-server", "exec", "mcp-server"}
# With one of these on its command line, a terminal may show a thread of any folder.
_ELSEWHERE = ("resume", "fork", "-C", "--cd", "--worktree")
_CONNECTED, _LISTENING = "03", "0A"
# The terminal that loads a thread writes that file too, within this time.
_LOADING_SECONDS = 5.0
# The OS gives a process's start only to about a second.
_START_SLACK = 2.0


@dataclass(frozen=True, slots=True)
class Viewer:
    """Who shows a thread. The default is that nothing is known."""

    terminal: Process | None = None
    # It is the thread's only terminal and has no other thread, so closing it ends this one alone.
    exclusive: bool = False
    # No client shows the thread, as far as the OS can tell.
    absent: bool = False
    # And that is certain, as the terminal that loaded it is known to be gone.
    closed: bool = False

    @property
    def separable(self) -> bool:
        """Tell whether the thread can be ended without ending another."""
        return self.exclusive or self.closed


@dataclass(frozen=True, slots=True)
class _Terminal:
    process: Process
    started_at: float
    words: tuple[str, ...]
    ports: frozenset[int]
    # The folder of its thread; None where it is not known.
    folder: str | None


def find_viewers(
    home: Path, daemon_pid: int, threads: Mapping[str, LoadedThread]
) -> dict[str, Viewer]:
    """`threads` are all of the user's that the daemon has loaded. The hub is connected. Blocks."""
    terminals = list(_terminals(home))
    try:
        others = _connections(daemon_pid, os.path.realpath(home / SOCKET)) - 1
    except (psutil.Error, OSError):
        others = len(terminals) + 1
    loaders = {name: _loader(home, name, each.port, terminals) for name, each in threads.items()}
    unattached = [terminal for terminal in terminals if terminal not in loaders.values()]
    tied: dict[str, list[_Terminal]] = {}
    for name, loader in loaders.items():
        named = [terminal for terminal in unattached if name in terminal.words]
        tied[name] = [loader, *named] if loader else named
    joined = {
        name
        for name, loader in loaders.items()
        if not set(tied[name]) - {loader} and _was_joined(home, name, set(terminals) - {loader})
    }
    viewers = {}
    for name, thread in threads.items():
        if tied[name]:
            first, alone = tied[name][0], len(tied[name]) == 1
            busy = any(first in each for other, each in tied.items() if other != name)
            certain = alone or first is loaders[name]
            viewers[name] = Viewer(
                first.process if certain else None, alone and not (busy or joined)
            )
        elif others > len(terminals) or (others and name in joined):
            viewers[name] = Viewer()  # an editor may show it, or a terminal that joined it
        elif thread.port is None:
            viewers[name] = Viewer(absent=not (others and _may_show(terminals, thread)))
        else:
            viewers[name] = Viewer(absent=True, closed=True)
    if any(not thread.port_known for thread in threads.values()):
        return {name: replace(viewer, exclusive=False) for name, viewer in viewers.items()}
    return viewers


def _loader(
    home: Path, thread: str, port: int | None, terminals: list[_Terminal]
) -> _Terminal | None:
    """A terminal that started after the thread was loaded has only got the same port again."""
    loaded_at = _written_at(lock_of(home, thread))
    found = [t for t in terminals if port in t.ports and t.started_at <= loaded_at + _START_SLACK]
    return found[0] if len(found) == 1 else None


def _was_joined(home: Path, thread: str, terminals: set[_Terminal]) -> bool:
    """Tell whether one of these terminals may have joined the thread after it was loaded."""
    joined_at = _written_at(home / JOINED / thread)
    return joined_at > _written_at(lock_of(home, thread)) + _LOADING_SECONDS and any(
        terminal.started_at <= joined_at + _START_SLACK for terminal in terminals
    )


def _may_show(terminals: list[_Terminal], thread: LoadedThread) -> bool:
    cwd = thread.description.cwd if thread.description else None
    return any(cwd is None or each.folder in (None, os.path.realpath(cwd)) for each in terminals)


def _written_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


def _connections(pid: int, socket: str) -> int:
    if not psutil.LINUX:
        ends = psutil.Process(pid).net_connections("unix")
        return sum(str(end.laddr) == socket for end in ends) - 1  # one of them listens
    # A connection is listed in its client's network namespace, and psutil reads only the hub's.
    tables = (Path(f"/proc/{each}/net/unix").read_bytes() for each in (pid, "self"))
    rows = (line.split(maxsplit=7) for table in tables for line in os.fsdecode(table).splitlines())
    return len({row[6] for row in rows if row[7:] == [socket] and row[5] == _CONNECTED})


def _terminals(home: Path) -> Iterator[_Terminal]:
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            # A script that starts Codex has the same name, but another executable.
            if not (_NAME.match(process.name()) and _NAME.match(Path(process.exe()).name)):
                continue
            words, env = tuple(process.cmdline()[1:]), process.environ()
            own = env.get("CODEX_HOME") or os.path.join(env.get("HOME", ""), ".codex")
            if _NO_TERMINAL.isdisjoint(words) and home.samefile(os.path.join(process.cwd(), own)):
                folder = None if any(w.startswith(_ELSEWHERE) for w in words) else process.cwd()
                yield _Terminal(
                    process_of(pid), start_time(process), words, _ports(process), folder
                )


def _ports(process: psutil.Process) -> frozenset[int]:
    if not psutil.LINUX:
        ends = process.net_connections("tcp4")
        return frozenset(end.laddr[1] for end in ends if end.laddr and end.status == "LISTEN")
    files = set()
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            files.add(os.readlink(descriptor))
    # 0: 0100007F:B089 00000000:0000 0A, and the tenth word is the socket's inode.
    rows = map(str.split, Path(f"/proc/{process.pid}/net/tcp").read_text().splitlines())
    own = (row for row in rows if row[3] == _LISTENING and f"socket:[{row[9]}]" in files)
    return frozenset(int(row[1].partition(":")[2], 16) for row in own)
