"""`agent-hub machine socket`: what another hub runs over SSH to find this one."""

import click

from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client


@click.command("socket")
@json_option
def command(as_json: bool) -> None:
    """Print the path of this hub's socket. Exits with 3 if no daemon answers on it."""
    client = Client(timeout=3)
    path = str(client.home.socket)
    print_json({"socket": path}) if as_json else say(path)
    client.get("/api/health")
