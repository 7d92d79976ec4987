"""Search the prompts, replies and tool inputs of every session."""

import os
import time

import click

from agent_hub.api.cli.completion import sessions
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client
from agent_hub.daemon.core.text import one_line, printable
from agent_hub.watchers.formats.fields import Json


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True)
@click.option("--project", type=click.Path(), help="Only in the project of this folder.")
@click.option("--agent", help="Only in this agent's sessions.")
@click.option("--session", shell_complete=sessions, help="Only in this session.")
@click.option("--limit", type=click.IntRange(1, 500), default=20, show_default=True)
@json_option
def command(
    words: tuple[str, ...],
    project: str | None,
    agent: str | None,
    session: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """Search the prompts, replies and tool inputs of every session.

    All WORDS must occur in one message. Words between double quotes must follow each other.
    """
    answer = Client().get(
        "/api/search",
        q=" ".join(words),
        project=project and os.path.abspath(project),
        agent=agent,
        session=session,
        limit=limit,
    )
    if as_json:
        print_json(answer)
        return
    by_session: dict[str, list[Json]] = {}
    for hit in answer["hits"]:
        by_session.setdefault(hit["session_id"], []).append(hit)
    for session_id, hits in by_session.items():
        about = filter(None, (os.path.basename(hits[0]["project"] or ""), hits[0]["title"]))
        click.echo(f"{click.style(session_id, bold=True)}  {one_line(' · '.join(about), 80)}")
        for hit in hits:
            click.echo(f"  {click.style(_place(hit), dim=True)}  {_marked(hit)}")
    if not by_session:
        say("Nothing found.", err=True)
    elif answer["next_cursor"]:
        say("There is more: raise --limit, or add words.", err=True)
    done, total = answer["indexing"]["done"], answer["indexing"]["total"]
    if done != total:
        say(f"Still indexing: {done:,} of {total:,} transcripts are searchable.", err=True)


def _place(hit: Json) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(hit["ts"])) if hit["ts"] else "-"
    subagent = f" of subagent {hit['subagent']}" if hit["subagent"] else ""
    return printable(f"{when}  {hit['kind'] + subagent:<6}")


def _marked(hit: Json) -> str:
    text, parts, at = printable(hit["snippet"]), [], 0
    for start, stop in hit["marks"]:
        parts += [text[at:start], click.style(text[start:stop], fg="yellow", bold=True)]
        at = stop
    return "".join([*parts, text[at:]])
