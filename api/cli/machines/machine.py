"""`agent-hub machine`: the other machines whose agents this hub shows."""

import os

import click

from agent_hub.api.cli.completion import machines
from agent_hub.api.cli.machines import fleet, server, socket
from agent_hub.api.cli.machines.wording import describe, standing
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, print_table, say
from agent_hub.api.client import Client, segment


@click.group("machine")
def command() -> None:
    """Show and control the agents of other machines from this hub."""


@command.command()
@click.argument("name")
@click.option("--ssh", "destination", required=True, metavar="DEST", help="As you give it to ssh.")
@click.option(
    "--ssh-config",
    type=click.Path(exists=True, dir_okay=False),
    help="The config file for ssh, in place of ~/.ssh/config.",
)
@click.option("--command", "program", metavar="PATH", help="Where agent-hub is on that machine.")
@click.option("--keep", is_flag=True, help="Add it even if it does not answer now.")
@json_option
def add(
    name: str,
    destination: str,
    ssh_config: str | None,
    program: str | None,
    keep: bool,
    as_json: bool,
) -> None:
    """Link to the hub of a machine that `ssh DEST` logs in to without a prompt."""
    ssh = {
        "destination": destination,
        "config": ssh_config and os.path.abspath(ssh_config),
        "command": program,
        # A daemon that runs as a service may not know the user's ssh-agent.
        "agent_socket": os.environ.get("SSH_AUTH_SOCK") or None,
    }
    machine = Client(timeout=60).post("/api/machines", {"name": name, "ssh": ssh, "keep": keep})
    print_json(machine) if as_json else say(f"Added. {describe(machine)}")


@command.command("list")
@json_option
def list_machines(as_json: bool) -> None:
    """List the other machines, and what is wrong with any of them."""
    answer = Client().get("/api/machines")
    if as_json:
        return print_json(answer)
    if not answer["machines"]:
        if why := fleet.why_no_members():
            return say(why)
        how = "agent-hub machine add NAME --ssh DEST"
        return say(f"This is {answer['machine']}, and it knows no other machine. Add one: {how}")
    rows = (
        (it["name"], it["link"], it["version"], it["version"] and it["access"], standing(it))
        for it in answer["machines"]
    )
    print_table(("MACHINE", "LINK", "VERSION", "ACCESS", "STATE"), rows, {"reachable": "green"})
    for machine in answer["machines"]:
        if machine["problem"]:
            say(f"\n{machine['name']}: {machine['problem']}")
    return None


@command.command()
@click.argument("name", shell_complete=machines)
@json_option
def remove(name: str, as_json: bool) -> None:
    """Stop showing a machine. Its hub and its agents go on."""
    machine = Client().delete(f"/api/machines/{segment(name)}")
    print_json(machine) if as_json else say(f"Removed {machine['name']}. Its agents go on.")


for each in (fleet.join, fleet.leave, fleet.share, server.command, socket.command):
    command.add_command(each)
