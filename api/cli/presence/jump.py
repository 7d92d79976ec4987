import os
import shlex
import sys

import click

from agent_hub.api.cli.completion import live_sessions
from agent_hub.api.cli.machines.attach import attach as attach_through_ssh
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.cli.presence.wording import is_current, is_remote, sentence
from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.errors import NotFound


@click.command("jump")
@click.argument("session", required=False, shell_complete=live_sessions)
@json_option
def command(session: str | None, as_json: bool) -> None:
    """Go to an agent's tmux pane; with no id, to the one that has waited longest."""
    client = Client()
    if session is None:
        live = client.get("/api/presence/agents")["agents"]
        agents = [a for a in live if a["group"] == "needs_you" and is_current(a)]
        if not agents:
            raise NotFound("No agent needs you.")
        first = next((n for n, agent in enumerate(agents) if agent["terminal"]), 0)
        for skipped in agents[:first]:
            where = f" in {skipped['cwd']}" if skipped["cwd"] else ""
            say(
                f"Skipped {skipped['session_id']}{where}, which needs you but has no tmux pane: "
                f"{sentence(skipped)}",
                err=True,
            )
        session = agents[first]["session_id"]
    agent = client.get(f"/api/sessions/{segment(session)}")
    if is_remote(agent):
        attach_through_ssh(client, agent, as_json)
        return
    jump = client.post(f"/api/sessions/{segment(agent['session_id'])}/jump")
    terminal = jump["terminal"]
    attach = ["tmux", "-S", terminal["socket"], "attach-session", "-t", terminal["pane"]]
    if as_json:
        print_json(jump)
    elif jump["attached"]:
        say(f"{jump['session_id']} is in pane {terminal['pane']}, now in front.")
    elif sys.stdin.isatty() and sys.stdout.isatty() and "TMUX" not in os.environ:
        os.execvp(attach[0], attach)
    else:
        say(f"Selected its pane, but no tmux client is attached. Run: {shlex.join(attach)}")
