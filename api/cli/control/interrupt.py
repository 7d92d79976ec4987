import click

from agent_hub.api.cli.completion import live_sessions
from agent_hub.api.cli.control.action import act
from agent_hub.api.cli.options import json_option


@click.command("interrupt")
@click.argument("session", shell_complete=live_sessions)
@json_option
def command(session: str, as_json: bool) -> None:
    """End an agent's turn. It never answers a dialog."""
    act("interrupt", session, as_json)
