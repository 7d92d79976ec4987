import click

from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.status import print_status


@click.command("status")
@click.option("--line", is_flag=True, help="Print one short line, for tmux or a shell prompt.")
@click.option("--all", "finished", is_flag=True, help="Add those that ended or died lately.")
@json_option
def command(line: bool, finished: bool, as_json: bool) -> None:
    """Show the live agents, those who need you first."""
    print_status(line=line, finished=finished, as_json=as_json)
