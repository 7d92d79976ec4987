import signal
import sys
from collections.abc import Iterator

import click

from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.cli.presence.wording import LIFECYCLES, Agent
from agent_hub.api.client import Client, segment

EXIT_TIMEOUT, EXIT_FINISHED = 4, 5
# A daemon that hangs is given this much longer than the timeout to answer at all.
_FIRST_ANSWER = 2.0
_TURN_OVER = ("waiting", "failed", "idle")


class _TimeIsUp(Exception):
    pass


def _states(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    states = tuple(state.strip().lower() for each in given for state in each.split(","))
    if wrong := [state for state in states if state not in LIFECYCLES]:
        raise click.BadParameter(f"{wrong[0]!r} is not one of {', '.join(LIFECYCLES)}.")
    return states or _TURN_OVER


@click.command("wait")
@click.argument("session")
@click.option(
    "--until",
    multiple=True,
    callback=_states,
    metavar="STATE[,STATE]",
    help=f"Any of {', '.join(LIFECYCLES)}. [default: {','.join(_TURN_OVER)}]",
)
@click.option("--timeout", type=click.FloatRange(0, 1e8), help="Give up after this many seconds.")
@json_option
def command(session: str, until: tuple[str, ...], timeout: float | None, as_json: bool) -> None:
    """Wait until a session is in a state.

    Exits with 0 once it is, 4 at the timeout, 5 if it ends or dies instead, 3 without a daemon,
    and 1 for an unknown id.
    """
    changes = _changes(session, patience=None if timeout is None else timeout + _FIRST_ANSWER)
    agent, code = next(changes), 0
    try:
        signal.signal(signal.SIGALRM, _time_is_up)
        while agent["lifecycle"] not in until:
            if agent["lifecycle"] in ("ended", "dead"):
                code = EXIT_FINISHED
                break
            if timeout is not None:
                signal.setitimer(signal.ITIMER_REAL, max(timeout, 0.001))
                timeout = None
            agent = next(changes)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except _TimeIsUp:
        code = EXIT_TIMEOUT
    if as_json:
        print_json(agent)
    else:
        still = "still " if code == EXIT_TIMEOUT else ""
        say(
            f"{agent['session_id']} is {still}{agent['lifecycle']}: {agent['reason']}", err=code > 0
        )
    sys.exit(code)


def _time_is_up(*_: object) -> None:
    raise _TimeIsUp


def _changes(session: str, patience: float | None) -> Iterator[Agent]:
    """Yield the session as it is, then at each change. The stream opens first, to miss none."""
    client, session_id = Client(timeout=patience), session
    for kind, data in client.events():
        if kind == "snapshot":
            agent = client.get(f"/api/sessions/{segment(session_id)}")
            session_id = agent["session_id"]
            yield agent
        elif kind == "agent" and session_id in (data["session_id"], *data["aliases"]):
            yield data
