"""Give a chat as Markdown or as its agent's own file, or put an archived one back."""

import codecs
import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import click

from agent_hub.api.cli.completion import sessions
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, print_table, say
from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.errors import Conflict, Invalid
from agent_hub.daemon.core.text import printable


@click.command("export")
@click.argument("session", shell_complete=sessions)
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "native"], case_sensitive=False),
    help="Markdown by default. `native` is the agent's own file.",
)
@click.option("--output", "-o", type=click.Path(path_type=Path), help="Write to this new file.")
@click.option("--subagent", metavar="ID", help="A subagent's conversation instead.")
@click.option("--versions", is_flag=True, help="List the versions that the archive holds.")
@click.option("--version", type=click.IntRange(min=1), help="Take this version from the archive.")
@click.option("--restore", is_flag=True, help="Put its files back where its agent looks for them.")
@click.option("--force", is_flag=True, help="Replace a file that is there already.")
@json_option
def command(
    session: str,
    form: str | None,
    output: Path | None,
    subagent: str | None,
    versions: bool,
    version: int | None,
    restore: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Give a chat as Markdown or as its agent's own file, or put an archived one back.

    SESSION is an id, or a live session's title, branch or task. The chat is printed, unless you
    name a file. After `--restore` its agent can resume it.
    """
    client, path = Client(timeout=None), f"/api/cognition/chat/{segment(session)}"
    output = None if output == Path("-") else output
    if versions:
        if restore or output or form or version:
            raise click.UsageError("--versions only lists, and goes with --subagent and --json.")
        _list_versions(client, path, subagent, as_json)
    elif restore:
        if output or subagent or form == "markdown":
            raise click.UsageError("--restore writes all of a chat into its agent's folder.")
        _restore(client, path, version, force, as_json)
    elif as_json and not output:
        raise click.UsageError("--json needs --output. For the messages, use `show --json`.")
    else:
        data = client.download(f"{path}/export", format=form, subagent=subagent, version=version)
        if output is None:
            _print(data)
            return
        _save(data, output, force)
        if as_json:
            print_json({"files": [os.path.abspath(output)]})
        else:
            say(f"Wrote {output}.")


def _list_versions(client: Client, path: str, subagent: str | None, as_json: bool) -> None:
    answer = client.get(f"{path}/versions", subagent=subagent)
    if as_json:
        print_json(answer)
    elif not answer["versions"]:
        say("The archive holds no copy of this chat.")
    else:
        rows = [
            [str(one["version"]), _local_time(one["changed_at"]), f"{one['size']:,}"]
            for one in answer["versions"]
        ]
        print_table(["VERSION", "WRITTEN", "BYTES"], rows)


def _local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def _restore(client: Client, path: str, version: int | None, force: bool, as_json: bool) -> None:
    answer = client.post(f"{path}/restore", {"version": version, "overwrite": force})
    if as_json:
        print_json(answer)
        return
    own, *others = answer["files"]
    more = f" and {len(others):,} more of its files" if others else ""
    say(f"Restored {own}{more}.")
    if answer["resume_command"]:
        say(f"To resume it: {answer['resume_command']}")


def _print(data: Iterable[bytes]) -> None:
    """A pipe gets the very bytes. A terminal gets no control characters."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.writelines(data)
        return
    for text in codecs.iterdecode(data, "utf-8", errors="replace"):
        click.echo(printable(text), nl=False)


def _save(data: Iterable[bytes], path: Path, force: bool) -> None:
    """The file is private, and takes its name only once it is whole."""
    exists = Conflict(f"{path} is there already. Name another file, or replace it with --force.")
    if path.is_dir():
        raise Invalid(f"{path} is a folder. Name a file in it.")
    if os.path.lexists(path) and not force:
        raise exists
    try:
        if path.exists() and not path.is_file():  # such as /dev/null, which must not be replaced
            with path.open("wb") as device:
                device.writelines(data)
            return
        path = Path(os.path.realpath(path))
        descriptor, scratch = tempfile.mkstemp(dir=path.parent, prefix=".export-")
        try:
            with open(descriptor, "wb") as file:
                file.writelines(data)
            if not force:
                path.touch(0o600, exist_ok=False)
            os.replace(scratch, path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(scratch)
    except FileExistsError:
        raise exists from None
    except OSError as error:
        raise Invalid(f"Can't write {path}: {error.strerror}.") from None
