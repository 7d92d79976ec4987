"""`jump` to an agent of another machine."""

import contextlib
import os
import shlex
import subprocess
import sys

from agent_hub.api.cli.machines.wording import describe, other_machines
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.errors import Conflict, HubError, Unavailable
from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.links.ssh.target import Target


def attach(client: Client, agent: Json, as_json: bool) -> None:
    """Attach to the agent's pane through `ssh -t`, in this terminal or in a new tmux window."""
    id, name = agent["session_id"], agent["machine"]
    command = _command(agent, next(it for it in other_machines(client) if it["name"] == name))
    if as_json:
        jump = {"session_id": id, "terminal": agent["terminal"], "attached": False}
        return print_json(jump | {"command": command})
    in_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if not in_terminal and "TMUX" not in os.environ:
        return say(f"{id} is in a terminal on {name}. Run: {shlex.join(command)}")
    with contextlib.suppress(HubError):  # a hub that only lets this one read keeps it unread
        client.post(f"/api/sessions/{segment(id)}/seen")
    if in_terminal:
        os.execvp(command[0], command)
    # This is a key binding of tmux. Given several words, tmux runs them without a shell.
    if subprocess.run(["tmux", "new-window", "-n", name, "--", *command], check=False).returncode:
        raise Unavailable(f"tmux opened no window. Run: {shlex.join(command)}")
    return say(f"{id} is in the new tmux window {name}.")


def _command(agent: Json, machine: Json) -> list[str]:
    id, terminal, ssh = agent["session_id"], agent["terminal"], machine["ssh"]
    if not agent["reachable"]:
        raise Unavailable(describe(machine))
    # A fleet's member may keep its terminals to itself, so this comes before the check for one.
    if not ssh:
        raise Conflict(
            f"{machine['name']} is not linked through SSH. Log in to it, and run "
            f"`agent-hub jump {id.rpartition('@')[0]}` there."
        )
    if not terminal:
        state = (
            f"is {agent['lifecycle']}" if agent["group"] == "finished" else "does not run in tmux"
        )
        raise Conflict(f"{id} {state}, so there is no pane to jump to.")
    socket = terminal["socket"].removeprefix(f"{machine['name']}:")
    return Target(ssh["destination"], ssh["config"]).attach_command(socket, terminal["pane"])
