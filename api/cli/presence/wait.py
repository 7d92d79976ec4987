import sys

import click

from agent_hub.api.cli.completion import sessions
from agent_hub.api.cli.machines.wording import unreachable
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.cli.presence.wording import LIFECYCLES, is_current
from agent_hub.api.waiting import TURN_OVER, WaitOutcome, wait_for

EXIT_TIMEOUT, EXIT_FINISHED = 4, 5
_EXIT_CODES = {
    WaitOutcome.REACHED: 0,
    WaitOutcome.TIMED_OUT: EXIT_TIMEOUT,
    WaitOutcome.FINISHED: EXIT_FINISHED,
}


def _states(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    states = tuple(state.strip().lower() for each in given for state in each.split(","))
    if wrong := [state for state in states if state not in LIFECYCLES]:
        raise click.BadParameter(f"{wrong[0]!r} is not one of {', '.join(LIFECYCLES)}.")
    return states or TURN_OVER


@click.command("wait")
@click.argument("session", nargs=-1, required=True, shell_complete=sessions)
@click.option("--any", "any_one", is_flag=True, help="Wait for the first, and not for all.")
@click.option(
    "--until",
    multiple=True,
    callback=_states,
    metavar="STATE[,STATE]",
    help=f"Any of {', '.join(LIFECYCLES)}. [default: {','.join(TURN_OVER)}]",
)
@click.option("--timeout", type=click.FloatRange(0, 1e8), help="Give up after this many seconds.")
@json_option
def command(
    session: tuple[str, ...],
    any_one: bool,
    until: tuple[str, ...],
    timeout: float | None,
    as_json: bool,
) -> None:
    """Wait until each session has been in a state, and print a line for each.

    Exits with 0 once they have, 4 at the timeout, 5 if one ends or dies instead (with --any, if
    all do), 3 without a daemon, and 1 for an unknown name.
    """
    outcome, agents = wait_for(session, until, any_one=any_one, timeout=timeout)
    for agent in agents:
        if as_json:
            print_json(agent)
            continue
        state = agent["lifecycle"]
        if not is_current(agent) and state not in ("ended", "dead"):
            lost = f"{agent['machine']} is {unreachable(agent)}"
            say(f"{agent['session_id']} was last {state}, and {lost}.", err=True)
            continue
        still = "" if state in (*until, "ended", "dead") else "still "
        say(f"{agent['session_id']} is {still}{state}: {agent['reason']}", err=state not in until)
    sys.exit(_EXIT_CODES[outcome])
