"""`agent-hub ledger`: a session's decisions, or those in a file."""

import os
import sys

import click

from agent_hub.api.cli.completion import sessions
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.errors import Invalid, NotFound, Unavailable
from agent_hub.daemon.ledger import assembly, rules
from agent_hub.daemon.ledger.model import Entry, Ledger, SessionLedger, Validation
from agent_hub.daemon.presence.identity import is_name
from agent_hub.watchers.formats.ledger_file import read_document, read_ledger

dismiss_option = click.option(
    "--dismiss",
    "dismissed",
    multiple=True,
    metavar="ID",
    help="Take a word such as E501 for no citation, in this run.",
)


@click.group()
def command() -> None:
    """Show, amend, check and assemble what you decided when an agent asked.

    SOURCE is a session, or a ledger file. A file needs no daemon.
    """


@command.command()
@click.argument("source", shell_complete=sessions)
@click.option("--new", is_flag=True, help="Show only a session's last round.")
@json_option
def show(source: str, new: bool, as_json: bool) -> None:
    """Print the outline; with --json, a ledger file."""
    ledger = _load(source)
    entries = ledger.entries
    if new:
        if not isinstance(ledger, SessionLedger):
            raise Invalid("A ledger file has no rounds, so --new takes a session's id.")
        entries = ledger.last_round()
    if as_json:
        print_json([entry.model_dump() for entry in entries])
    else:
        say((rules.round_text if new else rules.outline)(entries).removesuffix("\n"))


@command.command()
@click.argument("source", shell_complete=sessions)
@click.option("--prompt", metavar="FILE", help="Also check this assembled prompt.")
@dismiss_option
@json_option
def validate(source: str, prompt: str | None, dismissed: tuple[str, ...], as_json: bool) -> None:
    """Print every failure. Exits with 1 if there is one."""
    ledger = _load(source, dismissed)
    result = assembly.check(ledger, None if prompt is None else read_document(prompt))
    if as_json:
        print_json(result.model_dump())
    elif result.valid:
        count = f"{len(ledger.entries)} {'entry' if len(ledger.entries) == 1 else 'entries'}"
        say(f"Valid: {count}" + ("." if prompt is None else ", and the prompt matches."))
    else:
        _say_failures(result, ledger)
    sys.exit(0 if result.valid else 1)


@command.command()
@click.argument("source", shell_complete=sessions)
@dismiss_option
@json_option
def assemble(source: str, dismissed: tuple[str, ...], as_json: bool) -> None:
    """Print the XML prompt of a valid ledger."""
    prompt = assembly.assemble(_load(source, dismissed))
    if as_json:
        print_json({"prompt": prompt})
    elif sys.stdout.isatty():
        say(prompt.removesuffix("\n"))
    else:  # a file or a pipe gets the exact words, or they would not match the ledger's
        sys.stdout.buffer.write(prompt.encode())


@command.command()
@click.argument("session", shell_complete=sessions)
@click.argument("cited", metavar="ID")
@json_option
def dismiss(session: str, cited: str, as_json: bool) -> None:
    """Record that a word such as E501 in a session's answers cites nothing."""
    if _is_file(session):
        raise Invalid("A ledger file keeps no dismissals: give --dismiss to validate or assemble.")
    result = Client().post(f"/api/ledger/{segment(session)}/dismiss", {"cited": cited})
    if as_json:
        print_json(result)
    else:
        say(f"{cited} is no citation from now on.")


@command.command()
@click.argument("session", shell_complete=sessions)
@click.argument("id")
@click.argument("answer")
@json_option
def amend(session: str, id: str, answer: str, as_json: bool) -> None:
    """Change a decision: add an entry with ANSWER that supersedes entry ID."""
    if _is_file(session):
        raise Invalid(
            f'The hub does not write to ledger files. Add an entry with "supersedes": "{id}".'
        )
    body = {"id": id.upper(), "answer": answer}
    entry = Client().post(f"/api/ledger/{segment(session)}/amend", body)
    if as_json:
        print_json(entry)
    else:
        say(rules.round_text([Entry.model_validate(entry)]).removesuffix("\n"))


def _is_file(source: str) -> bool:
    if os.path.isfile(source) or source.lower().endswith(".json"):
        return True
    return not (is_name(source) or _names_session(source))


def _names_session(source: str) -> bool:
    """A branch or a title can look like the path of a file that is not there."""
    try:
        return bool(Client().get(f"/api/sessions/{segment(source)}"))
    except (NotFound, Unavailable):
        return False


def _load(source: str, dismissed: tuple[str, ...] = ()) -> Ledger:
    if _is_file(source):
        ledger = read_ledger(source)
    else:
        ledger = SessionLedger.model_validate(Client().get(f"/api/ledger/{segment(source)}"))
    ledger.dismissed += dismissed
    return ledger


def _say_failures(result: Validation, ledger: Ledger) -> None:
    for failure in result.failures:
        say(f"{failure.kind}: {failure.message}")
    if cited := next(filter(None, (failure.cited for failure in result.failures)), None):
        if isinstance(ledger, SessionLedger):
            way = f"run `agent-hub ledger dismiss {ledger.session_id} {cited}`"
        else:
            way = f"add `--dismiss {cited}`"
        say(f"\nIf {cited} is no citation, or the answer stands as it is, {way}.")
