import click

from agent_hub.api.cli.output import say
from agent_hub.watchers.system import service
from agent_hub.watchers.system.home import Home

_dry_run = click.option("--dry-run", is_flag=True, help="Say what would be done, and do nothing.")


@click.group("service")
def command() -> None:
    """Run the daemon at each login: a systemd user unit, or a launchd agent on macOS."""


@command.command()
@_dry_run
def install(dry_run: bool) -> None:
    """Write the service and start it."""
    say("\n".join(service.install(Home.find(), dry_run)))


@command.command()
@_dry_run
def uninstall(dry_run: bool) -> None:
    """Stop the service and remove it."""
    say("\n".join(service.uninstall(Home.find(), dry_run)))
