import os

import click

from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, print_table, say
from agent_hub.api.cli.usage.wording import dollars, limit_line
from agent_hub.api.client import Client
from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.core.text import one_line
from agent_hub.watchers.formats.fields import Json

_GROUPINGS = ("day", "project", "model", "agent", "task")
_COUNTS = {
    "INPUT": "input_tokens",
    "CACHED": "cache_read_tokens",
    "OUTPUT": "output_tokens",
}


@click.command("usage")
@click.option(
    "--by", type=click.Choice(_GROUPINGS, case_sensitive=False), default="day", help="The rows."
)
@click.option("--since", metavar="DAY", help="A date, `today`, or a span such as 7d or 4w.")
@click.option("--project", metavar="FOLDER", help="Only the project that holds this folder.")
@click.option("--agent", help="Only the agent with this id.")
@json_option
def command(
    by: str, since: str | None, project: str | None, agent: str | None, as_json: bool
) -> None:
    """Show what agents have cost, as an estimate at list prices, and their limits."""
    folder = project and os.path.abspath(os.path.expanduser(project))
    client, agent = Client(timeout=90), agent and agent.lower()
    report = client.get("/api/cognition/usage", by=by, since=since, project=folder, agent=agent)
    if agent and not report["rows"]:
        _check_agent(client, agent)
    if as_json:
        print_json(report)
        return
    if report["rows"]:
        _print_rows(report)
        say("Costs are an estimate at list prices, and not what a subscription bills.")
    else:
        say(f"Nothing was used since {report['since']}." if since else "Nothing was used yet.")
    if report["unpriced"]:
        say(
            f"No price is known for {', '.join(report['unpriced'])}, so a cost with + is too low. "
            "Add it under `prices` in config.yaml, and restart the hub."
        )
    for limit in report["limits"]:
        say(limit_line(limit))
    if (indexing := report["indexing"])["done"] < indexing["total"]:
        so_far = f"{indexing['done']} of {indexing['total']}"
        say(f"The history is still being indexed ({so_far}), so these sums are too low.", err=True)


def _check_agent(client: Client, agent: str) -> None:
    adapters = client.get("/api/adapters")["adapters"]
    known = [each["id"] for each in adapters if "read_chats" in each["abilities"]]
    if agent not in known:
        raise Invalid(f"There is no agent {one_line(agent, 80)!r}. There are: {', '.join(known)}.")


def _print_rows(report: Json) -> None:
    by, rows = report["by"], [*report["rows"], report | {"key": "Total"}]
    columns = [["COST", *map(dollars, rows)]]
    columns += [[title, *(f"{row[key]:,}" for row in rows)] for title, key in _COUNTS.items()]
    names = [by.upper(), *(_name(row, by) for row in rows)]
    # A day is short and leads its line. Other names may be long, so they come last and are cut.
    headers, *lines = zip(*([names, *columns] if by == "day" else [*columns, names]), strict=True)
    print_table(headers, lines, right=["COST", *_COUNTS])


def _name(row: Json, by: str) -> str:
    if row["key"] is None:
        return f"(no {by})"
    if row.get("project"):
        return f"{row['key']} ({os.path.basename(row['project'])}) {row['title'] or ''}"
    return str(row["key"])
