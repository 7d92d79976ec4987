"""The title that an agent has given its tmux pane."""

import contextlib

from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.presence.agent import Agent
from agent_hub.watchers.system import tmux
from agent_hub.watchers.system.foreground import terminal_role


async def pane_title(agent: Agent, *, portable: bool) -> str | None:
    """Give None unless the agent runs in the pane's foreground, as the title is else another's."""
    if agent.terminal and agent.pid:
        with contextlib.suppress(HubError):
            ask = ("display-message", "-p", "-t", agent.terminal.pane, "#{pane_tty} #{pane_title}")
            tty, _, title = (await tmux.run(agent.terminal.socket, *ask)).partition(" ")
            if tty and all(await terminal_role(agent.pid, tty, portable=portable)):
                return title.strip()
    return None
