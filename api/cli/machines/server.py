"""`agent-hub machine server`: sets up and runs the NATS server of a fleet."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from agent_hub.api.cli.output import print_table, say

if TYPE_CHECKING:
    from agent_hub.watchers.links.nats.server.folder import ServerFolder

_folder_argument = click.argument("folder", type=click.Path(file_okay=False, path_type=Path))


@click.group("server")
def command() -> None:
    """Set up and run the NATS server of a fleet. FOLDER holds its files."""


@command.command("init")
@_folder_argument
@click.option("--host", "hosts", multiple=True, required=True, help="A name that members dial.")
@click.option("--port", type=click.IntRange(1, 65535), default=4222, show_default=True)
@click.option("--listen", metavar="ADDRESS", help="By default all, or loopback for such a host.")
@click.option("--no-tls", is_flag=True, help="For a network that is encrypted already.")
@click.option(
    "--forget-after",
    type=click.IntRange(5, 30 * 86_400),
    default=600,
    show_default=True,
    metavar="SECONDS",
    help="How long a silent member stays listed.",
)
def init(
    folder: Path,
    hosts: tuple[str, ...],
    port: int,
    listen: str | None,
    no_tls: bool,
    forget_after: int,
) -> None:
    """Write the server's config, and a certificate from a new private CA."""
    server = _open(folder)
    server.create(hosts, port, listen, tls=not no_tls, expiry_seconds=forget_after)
    say(f"Wrote {server.config}. Next:")
    say(f"  agent-hub machine server add {folder} NAME --watch")
    say(f"  agent-hub machine server start {folder}")


@command.command("add")
@_folder_argument
@click.argument("names", nargs=-1, required=True)
@click.option("--watch", is_flag=True, help="They may see the others, and send them requests.")
def add(folder: Path, names: tuple[str, ...], watch: bool) -> None:
    """Write credentials for new members. A running server restarts to take them."""
    server = _open(folder)
    files = server.add(names, watch=watch)
    say(f"Copy each file from {files[0].parent} to its machine, keep it secret, and run there:")
    url = server.read().url
    for file in files:
        say(f"  agent-hub machine join {url} --credentials {file.name}")


@command.command("remove")
@_folder_argument
@click.argument("names", nargs=-1, required=True)
def remove(folder: Path, names: tuple[str, ...]) -> None:
    """Revoke members' credentials. A running server restarts without them."""
    _open(folder).remove(names)
    say(f"Removed {', '.join(names)}.")


@command.command("list")
@_folder_argument
def list_members(folder: Path) -> None:
    """List the members that have credentials."""
    members = _open(folder).read().members
    rows = ((name, "share and watch" if each.watch else "share") for name, each in members.items())
    print_table(("NAME", "MAY"), rows)


@command.command("start")
@_folder_argument
def start(folder: Path) -> None:
    """Run nats-server in the foreground, and make the bucket for presence."""
    server = _open(folder)
    from agent_hub.watchers.links.nats.server.process import run_server

    raise SystemExit(run_server(server, lambda url: say(f"The fleet's server is ready at {url}.")))


def _open(folder: Path) -> "ServerFolder":
    from agent_hub.watchers.links.membership import require_nats

    require_nats()
    from agent_hub.watchers.links.nats.server.folder import ServerFolder

    return ServerFolder(folder)
