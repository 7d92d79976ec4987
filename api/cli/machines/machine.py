"""`agent-hub machine`: the other machines whose agents this hub shows."""

import click

from agent_hub.api.cli.machines import socket


@click.group("machine")
def command() -> None:
    """Show and control the agents of other machines from this hub."""


command.add_command(socket.command)
