"""`agent-hub machine join`, `leave` and `share`: this hub as a member of a fleet."""

from pathlib import Path

import click

from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client
from agent_hub.watchers.formats.fields import Json

_MAY = {
    "presence": "see which agents run here, and in which state",
    "read": "read this hub's chats, requests, boards and diffs",
    "control": "read everything here, answer requests, and start and stop agents",
}
_LEVEL = click.Choice(list(_MAY), case_sensitive=False)
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("join")
@click.argument("url")
@click.option("--credentials", type=_FILE, help="This member's credentials. The hub keeps a copy.")
@click.option("--ca", type=_FILE, help="The certificate of the server's private CA.")
@click.option("--share", type=_LEVEL, default="presence", help="What every member may do here.")
@click.option("--no-watch", is_flag=True, help="Don't show the other members in this hub.")
@json_option
def join(
    url: str, credentials: Path | None, ca: Path | None, share: str, no_watch: bool, as_json: bool
) -> None:
    """Join the fleet at a NATS server, such as tls://nats.example.com:4222."""
    from agent_hub.watchers.links.membership import read_file

    body = {
        "url": url,
        "credentials": read_file(credentials) if credentials else None,
        "ca": read_file(ca) if ca else None,
        "share": share,
        "watch": not no_watch,
    }
    _show(Client().post("/api/fleet", body), as_json)


@click.command("leave")
@json_option
def leave(as_json: bool) -> None:
    """Leave the fleet, and forget its credentials."""
    _show(Client().delete("/api/fleet"), as_json)


@click.command("share")
@click.argument("level", type=_LEVEL, required=False)
@click.option("--with", "members", multiple=True, metavar="NAME", help="Only with this member.")
@json_option
def share(level: str | None, members: tuple[str, ...], as_json: bool) -> None:
    """Set what the fleet's members may do here, or show it.

    Without --with, the level holds for all members, and replaces what single ones were given.
    """
    if level:
        status = Client().post("/api/fleet/sharing", {"level": level, "members": members})
    elif members:
        raise click.UsageError("Name a level: presence, read or control.")
    else:
        status = Client().get("/api/fleet")
    _show(status, as_json)


def why_no_members() -> str | None:
    """Explain an empty list of machines, if this hub is meant to be in a fleet."""
    status = Client().get("/api/fleet")
    if status["problem"]:
        return f"This hub is not connected to its fleet. {status['problem']}"
    if not status["url"]:
        return None
    why = "sees no other member" if status["watch"] else "does not show the other members"
    return f"This hub is {status['name']} in the fleet at {status['url']}, and {why}."


def _show(status: Json, as_json: bool) -> None:
    if as_json:
        return print_json(status)
    if not status["url"]:
        return say(status["problem"] or "This hub is in no fleet.")
    say(f"This hub is {status['name']} in the fleet at {status['url']}.")
    if not status["connected"]:
        say(f"It is not connected. {status['problem'] or ''}".strip())
    if not status["watch"]:
        say("It does not show the other members.")
    for member, level in status["share_with"].items():
        say(f"{member} may {_MAY[level]}.")
    say(f"{'Other members' if status['share_with'] else 'Members'} may {_MAY[status['share']]}.")
    if status["share"] == "presence" and not status["share_with"]:
        say("To allow more: agent-hub machine share read|control --with NAME")
