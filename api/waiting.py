"""Waiting for sessions to reach a state, for `agent-hub wait` and the Python client."""

import contextlib
from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple

from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.system.home import Home

TURN_OVER = ("waiting", "failed", "idle")
# A daemon that hangs is given this much longer than the timeout to answer at all.
_FIRST_ANSWER_SECONDS = 2.0


class WaitOutcome(Enum):
    REACHED = auto()
    # It ended or died instead.
    FINISHED = auto()
    TIMED_OUT = auto()


class WaitResult(NamedTuple):
    outcome: WaitOutcome
    # In the order of their names. After a wait for any, only those that reached a state.
    agents: list[Json]


def has_reached(agent: Json, states: Collection[str]) -> bool:
    """What a silent machine last said of a live agent may no longer hold, so it does not count."""
    state = agent["lifecycle"]
    return state in states and (agent.get("reachable", True) or state in ("ended", "dead"))


def wait_for(
    names: Sequence[str],
    until: Collection[str],
    *,
    any_one: bool = False,
    timeout: float | None = None,
    home: Home | None = None,
) -> WaitResult:
    """A session counts from when it is first in one of the states, whatever it does next."""
    client = Client(home, timeout=None if timeout is None else timeout + _FIRST_ANSWER_SECONDS)
    agents: dict[str, Json] = {}

    def is_pending(agent: Json) -> bool:
        return not has_reached(agent, until) and agent["lifecycle"] not in ("ended", "dead")

    # The stream opens before the sessions are read, to miss no change.
    with contextlib.closing(client.events(seconds=timeout)) as events:
        for kind, data in events:
            if kind == "snapshot":
                # A name is looked up once, as it may pass to another session later.
                for name in [id for id in agents if is_pending(agents[id])] or names:
                    agent = _look_up(client, name, agents.get(name))
                    agents[name if name in agents else agent["session_id"]] = agent
            elif kind == "agent":
                for id in agents.keys() & {data["session_id"], *data["aliases"]}:
                    if is_pending(agents[id]):
                        agents[id] = data
            else:
                continue
            reached = [agent for agent in agents.values() if has_reached(agent, until)]
            if reached and (any_one or len(reached) == len(agents)):
                return WaitResult(WaitOutcome.REACHED, reached)
            if agents and not any(map(is_pending, agents.values())):
                return WaitResult(WaitOutcome.FINISHED, list(agents.values()))
    return WaitResult(WaitOutcome.TIMED_OUT, list(agents.values()))


def _look_up(client: Client, name: str, known: Json | None) -> Json:
    """While a machine gets a new link, this hub has no word of its sessions."""
    try:
        return dict(client.get(f"/api/sessions/{segment(name)}"))
    except Unavailable:
        if known is None or "@" not in name:
            raise
        return known | {"reachable": False}
