import os
import time

import click

from agent_hub.daemon.core.errors import Invalid, Unavailable
from agent_hub.daemon.core.text import one_line
from agent_hub.watchers.hooks import ancestry, journal
from agent_hub.watchers.hooks.event import HookEvent, Kind
from agent_hub.watchers.system.home import Home

_KINDS = {
    "start": Kind.START,
    "prompt": Kind.PROMPT,
    "tool": Kind.TOOL_START,
    "stop": Kind.STOP,
    "end": Kind.END,
}
# The year 2286. A larger time is in milliseconds.
_MAX_SECONDS = 10**10


@click.group("presence")
def command() -> None:
    """Make any agent show up in the hub."""


@command.command()
@click.argument("path")
@click.argument("agent")
@click.argument("sid")
@click.argument("pid", type=click.IntRange(1, 2**31 - 1))
@click.argument("event", type=click.Choice(list(_KINDS), case_sensitive=False), metavar="EVENT")
@click.argument("now")
@click.argument("model", default="")
@click.argument("sdk_uuid", default="")
@click.argument("transcript", default="")
def write(
    path: str,
    agent: str,
    sid: str,
    pid: int,
    event: str,
    now: str,
    model: str,
    sdk_uuid: str,
    transcript: str,
) -> None:
    """Record an EVENT of the session SID: start, prompt, tool, stop or end.

    PATH is the record's file, or - for SID's in the hub's home. PID is the agent's own process.
    NOW is in epoch seconds, or - for the present. The daemon need not run.
    """
    if path == "-":
        path = str(Home.find().sessions / f"{journal.check_name('session id', sid)}.json")
    kind = _KINDS[event]
    facts = ancestry.process_facts(pid) | {
        "model": one_line(model) or None,
        # coding-os's own callers may pass a transcript's path here.
        "sdk_uuid": None if "/" in sdk_uuid else one_line(sdk_uuid) or None,
        "used_tokens": _used_tokens(agent, transcript)
        if transcript and kind is Kind.STOP
        else None,
    }
    if not path.endswith(".json") or os.path.isdir(path):
        raise Invalid(f"PATH must name the record's own `.json` file, and it is `{path}`.")
    try:
        journal.write(path, agent, sid, HookEvent(kind, _seconds(now), facts, {}))
    except OSError as error:
        raise Unavailable(f"Can't write {error.filename or path}: {error.strerror}.") from None


def _used_tokens(agent: str, transcript: str) -> int | None:
    """Ask the agent's own adapter first. An agent without one may write another's format."""
    from agent_hub.daemon.core.settings import Settings
    from agent_hub.watchers.adapters import find_adapters

    adapters, _ = find_adapters(Home.find(), Settings())
    in_order = sorted(adapters.values(), key=lambda adapter: adapter.manifest.id != agent)
    return next(filter(None, (adapter.transcript_tokens(transcript) for adapter in in_order)), None)


def _seconds(now: str) -> float:
    try:
        seconds = time.time() if now == "-" else float(now)
    except ValueError:
        seconds = 0.0
    if not 1 <= seconds < _MAX_SECONDS:
        raise Invalid(f"NOW must be epoch seconds, as `date +%s` prints, and it is `{now[:40]}`.")
    return seconds
