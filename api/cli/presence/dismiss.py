import click

from agent_hub.api.cli.completion import live_sessions
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client, segment


@click.command("dismiss")
@click.argument("session", shell_complete=live_sessions)
@json_option
def command(session: str, as_json: bool) -> None:
    """Take an `unknown` session off the live list, until it gives a sign of life."""
    agent = Client().post(f"/api/sessions/{segment(session)}/dismiss")
    if as_json:
        print_json(agent)
    else:
        say(f"{agent['session_id']} is {agent['lifecycle']}: {agent['reason']}.")
