"""Search the prompts, replies and tool calls of every session."""

import os
import time

import click

from agent_hub.api.cli.completion import machines, sessions
from agent_hub.api.cli.machines.wording import warn_of_missing
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client
from agent_hub.api.project_client import absolute
from agent_hub.daemon.core.text import one_line, printable
from agent_hub.watchers.formats.fields import Json


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True)
@click.option("--project", type=click.Path(), help="Only in the project of this folder.")
@click.option("--machine", metavar="NAME", shell_complete=machines, help="Only on this machine.")
@click.option("--agent", help="Only in this agent's sessions.")
@click.option("--session", shell_complete=sessions, help="Only in this session.")
@click.option(
    "--sort",
    type=click.Choice(["newest", "relevance"], case_sensitive=False),
    help="The newest first, which is the default, or the best first.",
)
@click.option(
    "--in",
    "also",
    type=click.Choice(["output"], case_sensitive=False),
    help="Search tool output too.",
)
@click.option("--kind", help="Only these, with commas between: prompt, reply, tool, output, title.")
@click.option("--since", metavar="TIME", help="A date such as 2026-01-31, or an age such as 7d.")
@click.option("--until", metavar="TIME", help="The same. A date includes its day.")
@click.option("--by-chat", is_flag=True, help="Three hits of each chat. --limit counts chats.")
@click.option("--limit", type=click.IntRange(1, 500), default=20, show_default=True)
@json_option
def command(
    words: tuple[str, ...],
    project: str | None,
    machine: str | None,
    agent: str | None,
    session: str | None,
    sort: str | None,
    also: str | None,
    kind: str | None,
    since: str | None,
    until: str | None,
    by_chat: bool,
    limit: int,
    as_json: bool,
) -> None:
    """Search the prompts, replies and tool inputs of every session.

    All WORDS must occur in one message. Words between double quotes must follow each other.
    """
    answer = Client().get(
        "/api/search",
        q=" ".join(words),
        project=project and absolute(project),
        machine=machine,
        agent=agent,
        session=session,
        sort=sort,
        kind=kind,
        since=since,
        until=until,
        group="chat" if by_chat else None,
        limit=limit,
        **{"in": also},
    )
    if as_json:
        print_json(answer)
        return
    by_session: dict[str, list[Json]] = {}
    for hit in answer["hits"]:
        by_session.setdefault(hit["session_id"], []).append(hit)
    for session_id, hits in by_session.items():
        about = filter(None, (os.path.basename(hits[0]["project"] or ""), hits[0]["title"]))
        heading = one_line(" · ".join(about), 80)
        archived = " (archived)" if all(hit.get("archived") for hit in hits) else ""
        click.echo(f"{click.style(session_id, bold=True)}  {heading}{archived}")
        # The line above shows the title, so a title's hit is needed only where it is alone.
        texts = [hit for hit in hits if hit["kind"] != "title"]
        for hit in texts or hits:
            click.echo(f"  {click.style(_place(hit), dim=True)}  {_marked(hit)}")
        if (more := (hits[0].get("chat_hits") or 0) - len(texts)) > 0:
            click.secho(f"  and {more:,} more", dim=True)
    if not by_session:
        hint = "" if also or kind else " Add `--in output` to search tool output too."
        say(f"Nothing found.{hint}", err=True)
    elif answer["next_cursor"]:
        say("There is more: raise --limit, or add words.", err=True)
    warn_of_missing(answer)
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
