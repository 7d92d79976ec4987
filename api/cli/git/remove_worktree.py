import click

from agent_hub.api.cli.completion import sessions
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client, segment


@click.command("remove-worktree")
@click.argument("session", shell_complete=sessions)
@click.option("--ignored", is_flag=True, help="Delete the files in it that git ignores too.")
@json_option
def command(session: str, ignored: bool, as_json: bool) -> None:
    """Remove a session's worktree, if all its work is merged and no agent runs in it."""
    route = f"/api/sessions/{segment(session)}/worktree"
    removed = Client(timeout=None).delete(route, ignored=ignored)
    if as_json:
        print_json(removed)
    else:
        say(f"Removed {removed['path']}. Its branch stays.")
