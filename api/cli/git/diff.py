import os
import sys
from typing import Any

import click

from agent_hub.api.cli.completion import sessions
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, print_table, say
from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.text import one_line, printable

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_AUTHORS = {
    "several": "also edited by another session",
    "others": "not this session's",
    "earlier": "from before the session",
    "unknown": "author unknown",
}


@click.command("diff")
@click.argument("session", shell_complete=sessions)
@click.argument("file", required=False)
@click.option("--stat", is_flag=True, help="List the commits and files, without their diffs.")
@json_option
def command(session: str, file: str | None, stat: bool, as_json: bool) -> None:
    """Show all that a session changed: its commits, uncommitted edits and new files.

    FILE is a path from the root of the session's checkout.
    """
    client = Client()
    changes = client.get(f"/api/sessions/{segment(session)}/changes", file=file, diffs=not stat)
    if as_json:
        return print_json(changes)
    if file is None:
        _print_summary(changes)
    parts = []
    for each in [] if stat and file is None else changes["files"]:
        if each["diff"] is None:  # all the diffs together were too long for one answer
            route = f"/api/sessions/{changes['session_id']}/changes"
            [each] = client.get(route, file=each["path"])["files"]
        parts.append(each["diff"] or "")
        if each["truncated"]:
            parts.append(f"[Only the start of the diff of {one_line(each['path'])} is shown.]\n")
    if parts:
        _print_diff("".join(parts))


def _print_summary(changes: dict[str, Any]) -> None:
    base, head = (changes[end][:12] if changes[end] else "no commit" for end in ("base", "head"))
    say(f"{changes['worktree']} on {changes['branch'] or 'no branch'}, from {base} to {head}")
    for commit in changes["commits"]:
        say(f"  {commit['sha'][:12]} {one_line(commit['subject'])}")
    if files := changes["files"]:
        say()
        print_table(("STATUS", "LINES", "FILE"), map(_row, files))
        count = f"{len(files):,} file{'' if len(files) == 1 else 's'}"
        say(f"\n{count}, +{changes['added']:,} -{changes['removed']:,}")
    else:
        say("No file has changed.")
    for notice in changes["notices"]:
        say(notice)
    say()


def _row(file: dict[str, Any]) -> tuple[str, str, str]:
    name = f"{file['old_path']} -> {file['path']}" if file["old_path"] else file["path"]
    remarks = filter(None, ("uncommitted" if file["uncommitted"] else "", _AUTHORS.get(file["by"])))
    if remark := ", ".join(remarks):
        name += f" ({remark})"
    lines = "binary" if file["binary"] else f"+{file['added']} -{file['removed']}"
    return file["status"], lines, name


def _print_diff(diff: str) -> None:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return say(diff.removesuffix("\n"))
    lines = printable(diff).removesuffix("\n").split("\n")
    styled = (
        click.style(line, fg=_COLOURS.get(line[:1]), bold=line.startswith("diff ") or None)
        for line in lines
    )
    click.echo("\n".join(styled))
