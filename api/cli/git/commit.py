import functools
import os
import signal
import sys

import click

from agent_hub.api.cli.git.committer import SESSION_VARIABLE, Committer
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.git.replay import own_text
from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.git import status
from agent_hub.watchers.git.committing import (
    CommitFailed,
    GitAttempt,
    commit,
    commit_parts,
    path_in,
)
from agent_hub.watchers.git.partial import Part
from agent_hub.watchers.git.reading import checkout_of

_MAX_LISTED = 20


@click.command("commit")
@click.option("-m", "--message", multiple=True, required=True, help="Each one is a paragraph.")
@click.option("--mine", is_flag=True, help="Add the calling session's own edits.")
@click.option("--session", "agent_session", metavar="ID", help="Act as this session.")
@click.option(
    "--wait",
    type=click.IntRange(0, 3600),
    default=15,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for another git command's lock.",
)
@json_option
@click.argument("paths", nargs=-1, metavar="[PATH]...")
def command(
    message: tuple[str, ...],
    mine: bool,
    agent_session: str | None,
    wait: int,
    as_json: bool,
    paths: tuple[str, ...],
) -> None:
    """Commit these paths alone, and leave everybody else's work as it is."""
    if not paths and not mine:
        raise click.UsageError("Name the paths to commit, or give --mine.")
    checkout = checkout_of(folder := os.getcwd())
    chosen = [path_in(checkout, folder, path) for path in paths]
    if agent_session:  # the post-commit hook reports first, and must name the same session
        os.environ[SESSION_VARIABLE] = agent_session
    committer = Committer(checkout)
    edits = committer.pending_edits(mine=mine, required=mine or agent_session is not None)
    named = _shared_files(edits, chosen)
    own = _own_files(edits, may_be_none=bool(paths)) if mine else []
    split = {path: ids for path, ids in _shared_files(edits, own).items() if path not in named}
    chosen += [path for path in own if path not in split]
    for path, others in named.items():
        say(f"agent-hub: Warning: {path} has uncommitted edits by {', '.join(others)}.", err=True)
    text = "\n\n".join(message)
    try:
        if split:
            # This process then holds git's lock, which it must remove if it is told to end.
            for signum in (signal.SIGTERM, signal.SIGHUP):
                signal.signal(signum, lambda number, _: sys.exit(128 + number))
            parts = {path: _part(edits, path) for path in split}
            made = commit_parts(checkout, text, chosen, parts, wait=wait)
        else:
            made = commit(checkout, text, chosen, wait=wait)
    except CommitFailed as failure:
        _pass_on(failure.attempt, to_stderr=True)
        raise
    _pass_on(made.attempt, to_stderr=as_json)
    task_id = committer.report(made.sha, split)
    for path, others in split.items():
        say(f"Committed only your edits of {path}. Those of {', '.join(others)} remain.", err=True)
    left_out = [path for path in status.changed_at(checkout) if path not in split] if mine else []
    if left_out:
        say(_about_left_out(left_out), err=True)
    if as_json:
        print_json(
            {"sha": made.sha, "task_id": task_id, "collisions": named | split, "left_out": left_out}
        )
    elif task_id:
        say(f"Logged to {task_id}.")


def _own_files(edits: Json, *, may_be_none: bool) -> list[str]:
    if (caller := edits["session_id"]) is None:
        raise Invalid(
            "--mine needs a session, and none is known to have run this command. "
            "Name the paths, or give --session."
        )
    own = [path for path, sessions in edits["files"].items() if caller in sessions]
    if not own and not may_be_none:
        changed = list(status.changed_at(edits["worktree"]))
        about = f" {_about_left_out(changed)}" if changed else ""
        raise Invalid(f"{caller} has no uncommitted edits in {edits['worktree']}.{about}")
    return own


def _part(edits: Json, path: str) -> Part:
    by_session = dict(edits.get("replacements", {}).get(path, {}))
    own = by_session.pop(edits["session_id"], [])
    return functools.partial(own_text, own=own, others=list(by_session.values()))


def _about_left_out(paths: list[str]) -> str:
    more = f" and {len(paths) - _MAX_LISTED} more" if len(paths) > _MAX_LISTED else ""
    return (
        f"These changed files were left out: {', '.join(paths[:_MAX_LISTED])}{more}. "
        "If a shell command of yours changed one, name it to commit it."
    )


def _shared_files(edits: Json, chosen: list[str]) -> dict[str, list[str]]:
    """Find the files of this commit that hold other live sessions' work."""
    folders = tuple("" if path == "." else f"{path}/" for path in chosen)
    return {
        path: others
        for path, sessions in edits["files"].items()
        if (path in chosen or path.startswith(folders))
        and (others := [session for session in sessions if session != edits["session_id"]])
    }


def _pass_on(attempt: GitAttempt, *, to_stderr: bool) -> None:
    for text, err in ((attempt.errors, True), (attempt.output, to_stderr)):
        if text.strip():
            say(click.unstyle(text).rstrip(), err=err)
