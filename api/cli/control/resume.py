import click

from agent_hub.api.cli.completion import finished_sessions
from agent_hub.api.cli.control.action import act
from agent_hub.api.cli.options import json_option


@click.command("resume")
@click.argument("session", shell_complete=finished_sessions)
@json_option
def command(session: str, as_json: bool) -> None:
    """Open an ended session in a new tmux window."""
    act("resume", session, as_json)
