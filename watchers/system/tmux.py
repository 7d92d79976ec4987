"""Bringing a tmux pane to the front."""

import asyncio
from subprocess import DEVNULL, PIPE

from agent_hub.daemon.core.errors import Conflict, Unavailable
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.presence.agent import Terminal

_TIMEOUT_SECONDS = 5


async def focus(terminal: Terminal) -> bool:
    """Select the pane, and show it in the client last used. Tell whether there is a client."""
    pane = terminal.pane
    await _tmux(terminal, "select-window", "-t", pane, ";", "select-pane", "-t", pane)
    listing = await _tmux(terminal, "list-clients", "-F", "#{client_activity} #{client_name}")
    if clients := listing.splitlines():
        await _tmux(terminal, "switch-client", "-c", max(clients).partition(" ")[2], "-t", pane)
    return bool(clients)


async def _tmux(terminal: Terminal, *arguments: str) -> str:
    try:
        process = await asyncio.create_subprocess_exec(
            "tmux", "-S", terminal.socket, *arguments, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
        )
    except FileNotFoundError:
        raise Unavailable("tmux is not on the daemon's PATH.") from None
    try:
        output, errors = await asyncio.wait_for(process.communicate(), _TIMEOUT_SECONDS)
    except TimeoutError:
        process.kill()
        raise Unavailable("tmux did not answer.") from None
    if process.returncode:
        raise Conflict(f"tmux says: {one_line(errors.decode(errors='replace'))}")
    return output.decode(errors="replace")
