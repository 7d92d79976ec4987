"""Print a session's conversation."""

import textwrap
import time
from collections.abc import Iterator

import click

from agent_hub.api.cli.completion import sessions
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.cli.usage.wording import cost_note
from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.core.text import one_line, printable
from agent_hub.watchers.formats.fields import Json

_PAGE = 1000
_COLOURS = {"user": "green", "assistant": "cyan"}


@click.command()
@click.argument("session", shell_complete=sessions)
@click.option("--last", type=click.IntRange(1, 10_000), help="Only the last N messages.")
@click.option("--around", metavar="UUID", help="Only the messages around this one.")
@click.option("--subagent", metavar="ID", help="A subagent's conversation instead.")
@click.option("--rewound", is_flag=True, help="Also the turns that were taken back.")
@click.option("--full", is_flag=True, help="Also thinking, and the output of tools.")
@json_option
def command(
    session: str,
    last: int | None,
    around: str | None,
    subagent: str | None,
    rewound: bool,
    full: bool,
    as_json: bool,
) -> None:
    """Print a session's conversation.

    SESSION is an id, or a live session's title, branch or task.
    """
    path, query = f"/api/cognition/chat/{segment(session)}", {"subagent": subagent}
    query["rewound"] = "1" if rewound else None
    client = Client(timeout=240)
    if last or around:
        pages = iter([client.get(path, limit=last or 20, around=around, **query)])
    else:
        pages = _all_pages(client, path, query)
    first = next(pages)
    if as_json:
        for page in pages:
            first |= page | {"messages": first["messages"] + page["messages"], "before": None}
        print_json(first)
        return
    _print_head(first)
    speaker = _print_messages(first, first["session"]["agent"], None, full)
    for page in pages:
        speaker = _print_messages(page, first["session"]["agent"], speaker, full)


def _all_pages(client: Client, path: str, query: Json) -> Iterator[Json]:
    page = client.get(path, limit=_PAGE, **{"from": "start"}, **query)
    yield page
    # A title or a branch may pass to another session meanwhile.
    path = f"/api/cognition/chat/{page['session']['session_id']}"
    while page["has_newer"]:
        page = client.get(path, limit=_PAGE, after=page["after"], **query)
        if page["reset"]:
            raise Conflict("The conversation was rewound or rewritten just now. Run this again.")
        yield page


def _print_head(page: Json) -> None:
    chat = page["session"]
    click.secho(printable(chat["title"] or "(untitled)"), bold=True)
    say("  ".join(filter(None, (chat["session_id"], chat["cwd"], chat["branch"], chat["model"]))))
    context = "N/A" if chat["context_pct"] is None else f"{chat['context_pct']:g}%"
    output = "N/A" if chat["output_tokens"] is None else f"{chat['output_tokens']:,}"
    facts = [
        f"prompts {chat['prompts']:,}",
        f"tool calls {chat['tool_calls']:,}",
        f"output tokens {output}",
        f"context {context}",
    ]
    if cost := cost_note(chat):
        facts.append(f"cost: {cost}")
    if unread := chat["broken_lines"] + chat["skipped_lines"]:
        facts.append(f"unreadable lines {unread:,}")
    if chat.get("archived"):
        facts.append("archived")
    elif chat["source"] == "snapshot":
        facts.append("from a snapshot")
    say(" · ".join(facts))
    for subagent in page["subagents"]:
        say(f"subagent {subagent['id']}: {subagent['title'] or '(untitled)'}")


def _print_messages(page: Json, agent: str, speaker: str | None, full: bool) -> str | None:
    """Name the speaker wherever it changes, and return the last one."""
    for message in page["messages"]:
        blocks, role = message["blocks"], message["role"]
        spoke = role == "assistant" or any(block["type"] in ("text", "image") for block in blocks)
        name = (agent if role == "assistant" else "you") + " (rewound)" * message["rewound"]
        if spoke and (name != speaker or role == "user"):
            speaker, ts = name, message["ts"]
            when = time.strftime("  %Y-%m-%d %H:%M", time.localtime(ts)) if ts else ""
            label = click.style(printable(name), fg=_COLOURS.get(role), bold=True)
            click.echo(f"\n{label}{click.style(when, dim=True)}")
        for block in blocks:
            if text := _text_of(block, full):
                click.secho(printable(textwrap.indent(text, "  ")), dim=block["type"] != "text")
    return speaker


def _text_of(block: Json, full: bool) -> str | None:
    match block["type"]:
        case "text":
            return str(block["text"])
        case "thinking" if full and block["text"]:
            return f"(thinking) {block['text']}"
        case "image":
            return "[image]"
        case "tool_use":
            subagent = f" [subagent {block['subagent']}]" if block["subagent"] else ""
            return f"> {block['name']} {block['summary']}{subagent}"
        case "tool_result" if block["answers"]:
            return "\n".join(f"  you answered: {one['answer']}" for one in block["answers"])
        case "tool_result" if block["denied"]:
            return "  you refused it"
        case "tool_result" if block["outcome"] == "blocked":
            return f"  not allowed: {one_line(block['text'], 100)}"
        case "tool_result" if block["outcome"] == "stopped":
            return "  it was stopped"
        case "tool_result" if full:
            cut = f"\n… and {block['omitted']:,} more characters" if block["omitted"] else ""
            return textwrap.indent("failed: " * block["is_error"] + block["text"] + cut, "  ")
        case "tool_result" if block["is_error"]:
            return f"  failed: {one_line(block['text'], 100)}"
        case "notice":
            return f"-- {block['text'] if full else one_line(block['text'])}"
    return None
