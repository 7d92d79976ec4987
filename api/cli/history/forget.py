"""Remove a session or a project from the index, archive and ledgers for good."""

import os
import sys

import click

from agent_hub.api.cli.completion import live_sessions
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.errors import Conflict, NotFound


@click.command()
@click.argument("session", required=False, shell_complete=live_sessions)
@click.option("--project", type=click.Path(), help="Every session so far of this folder's project.")
@click.option("--dry-run", is_flag=True, help="Say what would be removed, and remove nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. Only a terminal is ever asked.")
@json_option
def command(
    session: str | None, project: str | None, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Remove a session or a project from the index, archive and ledgers for good.

    SESSION is an id, or a live session's title, branch or task. The agent's own files stay as they
    are, and are never read into the index again. A session that still runs stays in presence until
    it ends.
    """
    client = Client(timeout=None)
    if session and not project and _is_folder(client, session):
        session, project = None, session
    if bool(session) == bool(project):
        raise click.UsageError("Name either a SESSION or a --project.")
    what = {"session": session, "project": project and os.path.abspath(project)}
    if not dry_run and not yes and sys.stdin.isatty():
        preview = client.post("/api/history/forget", what | {"dry_run": True})
        click.confirm(f"Forget {_named(preview['session_ids'])} for good?", abort=True, err=True)
        if session:  # its name may have passed to another session while the user read
            what["session"] = preview["session_ids"][0]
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


def _is_folder(client: Client, name: str) -> bool:
    """A name with a slash is a project's folder, unless it is a session's branch or title."""
    if "/" not in name:
        return False
    try:
        session_id = client.get(f"/api/sessions/{segment(name)}")["session_id"]
    except NotFound:
        return True
    if os.path.isdir(name):
        raise Conflict(
            f"{name} is a folder, and also names {session_id}. Give that id, or use --project."
        )
    return False


def _named(session_ids: list[str]) -> str:
    return session_ids[0] if len(session_ids) == 1 else f"{len(session_ids):,} sessions"
