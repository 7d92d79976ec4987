"""Machines in the terminal. `status` uses this, so it imports as little as it can."""

import time

from agent_hub.api.cli.output import say
from agent_hub.api.client import Client
from agent_hub.daemon.core.errors import NotFound
from agent_hub.daemon.core.text import duration, one_line
from agent_hub.watchers.formats.fields import Json

# A fleet may lose many machines at once.
_MOST_NAMED = 5


def other_machines(client: Client) -> list[Json]:
    try:
        return list(client.get("/api/machines")["machines"])
    except NotFound:  # the daemon is of an earlier release, and has not been restarted yet
        return []


def unreachable(it: Json) -> str:
    """Say for how long a machine, or an agent's machine, has not answered."""
    heard_at = it["heard_at"]
    return f"unreachable for {duration(time.time() - heard_at)}" if heard_at else "unreachable"


def standing(machine: Json) -> str:
    if machine["same_as"]:
        return f"the same hub as {machine['same_as']}"
    return "reachable" if machine["reachable"] else unreachable(machine)


def describe(machine: Json) -> str:
    return f"{machine['name']} is {standing(machine)}. {machine['problem'] or ''}".rstrip()


def is_lost(machine: Json) -> bool:
    return not machine["reachable"] and not machine["same_as"]


def warn_of_lost(machines: list[Json]) -> None:
    _warn([describe(machine) for machine in machines if is_lost(machine)])


def warn_of_missing(answer: Json) -> None:
    """Name the machines that a merged answer lacks."""
    missing = answer.get("missing", {}).items()
    _warn([f"Not searched: {name}. {one_line(why, 400)}" for name, why in missing])


def _warn(lines: list[str]) -> None:
    for line in lines[:_MOST_NAMED]:
        say(line, err=True)
    if more := len(lines[_MOST_NAMED:]):
        say(f"And {more} more: see `agent-hub machine list`.", err=True)
