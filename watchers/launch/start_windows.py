"""The tmux windows of agents that are starting."""

import contextlib

import psutil

from agent_hub.daemon.core.errors import Conflict, HubError
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.launch.ports import AgentCommand, WindowState
from agent_hub.daemon.presence.agent import Terminal
from agent_hub.watchers.system import tmux

_KEY = "@agent-hub-start"
# The pane marks itself before the agent runs. So a restarted hub finds it, and the last words of an
# agent that exits at once stay readable.
_MARKING = (
    f'tmux set -p -t "$TMUX_PANE" remain-on-exit on \\; set -p -t "$TMUX_PANE" {_KEY} "$0"; '
    'exec "$@"'
)


class TmuxStartWindows:
    def __init__(self, queue: WorkQueue) -> None:
        self._queue = queue

    async def open(self, key: str, command: AgentCommand, cwd: str, name: str) -> Terminal:
        words = ["/bin/sh", "-c", _MARKING, key, *command.words]
        return (await tmux.open_window(words, cwd=cwd, env=command.env, name=name)).terminal

    async def find(self, key: str) -> Terminal | None:
        columns = f"#{{{_KEY}}} #{{pane_id}} #{{socket_path}}"
        with contextlib.suppress(HubError):  # no server runs
            for line in (await tmux.run(None, "list-panes", "-a", "-F", columns)).splitlines():
                marked, pane, socket = line.split(" ", 2)
                if marked == key:
                    return Terminal(pane=pane, socket=socket)
        return None

    async def look(self, terminal: Terminal) -> WindowState | None:
        pane = ("-t", terminal.pane)
        try:
            said = await tmux.run(
                terminal.socket,
                *("display-message", "-p", *pane, "#{pane_pid} #{pane_dead}", ";"),
                *("capture-pane", "-p", "-J", "-S", "-10", *pane),
            )
        except Conflict:
            return None
        header, _, screen = said.partition("\n")
        if not header.strip():
            return None
        pid, dead = map(int, header.split())
        if dead:
            return WindowState(terminal, pid, (), screen.partition("Pane is dead")[0])
        pids = await self._queue.run("processes", "Listing a window's processes", _family, pid)
        return WindowState(terminal, pid, pids, screen)

    async def hand_over(self, terminal: Terminal) -> None:
        unset = ("set", "-p", "-u", "-t", terminal.pane)
        close_if_dead = ("if", "-F", "-t", terminal.pane, "#{pane_dead}")
        with contextlib.suppress(Conflict):  # the user has closed it
            await tmux.run(
                terminal.socket,
                *(*unset, "remain-on-exit", ";", *unset, _KEY, ";"),
                *(*close_if_dead, f"kill-pane -t {terminal.pane}"),
            )

    async def close(self, terminal: Terminal) -> None:
        with contextlib.suppress(Conflict):
            await tmux.close_window(terminal)


def _family(pid: int) -> set[int]:
    with contextlib.suppress(psutil.Error):
        return {pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))}
    return {pid}
