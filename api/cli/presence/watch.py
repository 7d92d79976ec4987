import time

import click

from agent_hub.api.cli.machines.wording import describe, is_lost, other_machines
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.cli.presence.wording import Agent, collisions, just_died, names, sentence, state
from agent_hub.api.client import Client
from agent_hub.watchers.formats.fields import Json


@click.command("watch")
@json_option
def command(as_json: bool) -> None:
    """Print the live agents, then a line for each change. With --json, an Agent a line."""
    shown: dict[str, list[str]] = {}
    lost: set[str] = set()
    for kind, data in Client(timeout=None).events():
        agents = data["agents"] if kind == "snapshot" else [data] if kind == "agent" else []
        if kind == "snapshot" and not as_json:
            agents += just_died(Client().get("/api/sessions/active"))
            for machine in other_machines(Client()):
                _print_machine(machine, lost)
        elif kind == "machine" and not as_json:
            _print_machine(data, lost)
        for agent in agents:
            if as_json:
                print_json(agent)
            else:
                _print_news(agent, shown)


def _print_machine(machine: Json, lost: set[str]) -> None:
    """Tell when a machine stops answering, and when it is back. `lost` holds the silent ones."""
    name = machine["name"]
    if machine["removed"]:
        lost.discard(name)
    elif is_lost(machine) != (name in lost):
        lost.symmetric_difference_update({name})
        say(f"{time.strftime('%H:%M:%S')}  {describe(machine)}")


def _print_news(agent: Agent, shown: dict[str, list[str]]) -> None:
    """Print the agent's lines that are not in `shown`, which holds each session's last ones."""
    lines = [f"{state(agent):<8} {names(agent)}  {sentence(agent)}", *collisions(agent)]
    for line in lines:
        if not any(line in printed for printed in shown.values()):
            say(f"{time.strftime('%H:%M:%S')}  {line}")
    shown[agent["session_id"]] = lines
    if agent["lifecycle"] == "ended":
        del shown[agent["session_id"]]
