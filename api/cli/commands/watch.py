import time

import click

from agent_hub.api.cli.agents import sentence, state
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client


@click.command("watch")
@json_option
def command(as_json: bool) -> None:
    """Print the live agents, then a line for each change. With --json, an Agent a line."""
    shown: dict[str, str] = {}
    for kind, data in Client(timeout=None).events():
        for agent in data["agents"] if kind == "snapshot" else [data] if kind == "agent" else []:
            line = f"{state(agent):<8} {agent['session_id']}  {sentence(agent)}"
            if as_json:
                print_json(agent)
            elif shown.get(agent["session_id"]) != line:
                say(f"{time.strftime('%H:%M:%S')}  {line}")
            shown[agent["session_id"]] = line
            if agent["lifecycle"] in ("ended", "dead"):
                del shown[agent["session_id"]]
