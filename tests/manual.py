"""The parts of the manual that are written from the code. `make docs` runs this."""

import inspect
import re
from pathlib import Path

import click

from agent_hub.api.cli.group import cli
from agent_hub.api.http import features
from agent_hub.daemon.presence.rules import RULES
from tests.agents import results

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def commands(group=cli, words=("agent-hub",)):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))
        else:
            yield " ".join((*words, name)), command


def rules_table():
    yield from ("| # | When | Then |", "|--:|---|---|")
    for number, rule in enumerate(RULES, 1):
        yield f"| {number} | {rule.when} | `{rule.lifecycle}` |"


def routes_table():
    yield from ("| Route | What it does |", "|---|---|")
    for route in sorted(features.all_routes(), key=lambda route: route.path):
        summary = " ".join(inspect.getdoc(route.handler).split("\n\n")[0].split())
        yield f"| `{route.method} {route.path}` | {summary} |"


def commands_table():
    yield from ("| Command | What it does | Options |", "|---|---|---|")
    for name, command in commands():
        arguments = [p for p in command.params if isinstance(p, click.Argument)]
        context = click.Context(command)
        usage = " ".join([name, *(argument.make_metavar(context) for argument in arguments)])
        options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
        flags = " ".join(f"`{max(option.opts, key=len)}`" for option in options)
        usage = usage.replace("|", "\\|")
        yield f"| `{usage}` | {command.get_short_help_str(200)} | {flags} |"


TABLES = {
    "reference/presence.md": rules_table,
    "reference/api.md": routes_table,
    "reference/cli.md": commands_table,
    "guide/agents.md": results.table,
}


def refreshed(page):
    table = "\n".join(TABLES[page]())
    text, count = re.subn(
        r"(<!-- Written by `make docs`.*?-->\n).*?(<!-- End)",
        lambda found: f"{found[1]}\n{table}\n\n{found[2]}",
        (DOCS / page).read_text(),
        flags=re.S,
    )
    assert count == 1, f"{page} has lost its markers"
    return text


if __name__ == "__main__":
    for page in TABLES:
        (DOCS / page).write_text(refreshed(page))
