"""Remove a session or a project from the index, snapshots and ledgers for good."""

import os
import sys

import click

from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client


@click.command()
@click.argument("session", required=False)
@click.option("--project", type=click.Path(), help="Every session so far of this folder's project.")
@click.option("--dry-run", is_flag=True, help="Say what would be removed, and remove nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. Only a terminal is ever asked.")
@json_option
def command(
    session: str | None, project: str | None, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Remove a session or a project from the index, snapshots and ledgers for good.

    SESSION is any of its ids, or the start of one. The agent's own files stay as they are, and are
    never read into the index again. A session that still runs stays in presence until it ends.
    """
    if session and "/" in session and not project:
        session, project = None, session
    if bool(session) == bool(project):
        raise click.UsageError("Name either a SESSION or a --project.")
    client = Client(timeout=None)
    what = {"session": session, "project": project and os.path.abspath(project)}
    if not dry_run and not yes and sys.stdin.isatty():
        preview = client.post("/api/history/forget", what | {"dry_run": True})
        click.confirm(f"Forget {_named(preview['session_ids'])} for good?", abort=True, err=True)
    answer = client.post("/api/history/forget", what | {"dry_run": dry_run})
    if as_json:
        print_json(answer)
        return
    say(
        f"{'Would forget' if dry_run else 'Forgot'} {_named(answer['session_ids'])}. "
        f"Indexed transcripts: {answer['transcripts']:,}; snapshots: {answer['snapshots']:,}."
    )
    for session_id in answer["live"]:
        say(f"{session_id} still runs: its title and last reply show in presence until it ends.")


def _named(session_ids: list[str]) -> str:
    return session_ids[0] if len(session_ids) == 1 else f"{len(session_ids):,} sessions"
