import contextlib
import sys

import click

from agent_hub.api.cli.output import say
from agent_hub.daemon.core.errors import HubError, Invalid
from agent_hub.watchers.system.home import Home

_OFFERS = {
    "service": "Run the daemon as a service, from every login on?",
    "hooks": "Add the hooks, for fuller traces and exact context windows?",
    "mcp": "Add the MCP server, through which agents use the task board?",
    "answer": "Add the answer hook, so that you can answer a terminal's requests in the hub?",
    "tools": "Let agents call the hub's MCP tools without asking you, "
    "except those that start or message an agent?",
    "limits": "Wrap your status line, so that the hub sees the five-hour and weekly limits? "
    "A line of your own shows as before.",
    "notifications": "Show a desktop notification when an agent needs you or finishes?",
}
# These are added only if the user asks: with a yes at the terminal, a flag or `--only`.
_OPTIONAL = ("answer", "tools", "limits", "notifications")
# All agents share these, so undoing one agent's set-up must leave them.
_SHARED = ("service", "notifications")
_BUILDS_ON = {"answer": "hooks", "tools": "mcp"}


@click.command("setup")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--undo", is_flag=True, help="Take out what `setup` adds.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing.")
@click.option("--only", multiple=True, type=click.Choice(list(_OFFERS)), help="Only this part.")
@click.option("--agent", "agents", multiple=True, help="Only the agent with this id.")
@click.option("--answer", is_flag=True, help="Also let the hub answer agents' dialogs.")
@click.option("--allow-tools", "tools", is_flag=True, help="Also allow the hub's own MCP tools.")
@click.option("--limits", is_flag=True, help="Also wrap the status line, to see the limits.")
@click.option("--notifications", is_flag=True, help="Also turn desktop notifications on.")
def command(
    dry_run: bool,
    undo: bool,
    yes: bool,
    only: tuple[str, ...],
    agents: tuple[str, ...],
    **flags: bool,
) -> None:
    """Set up the service, notifications, and each agent's hooks and MCP server.

    At a terminal it asks about each part. Elsewhere it sets up the service, the hooks and the MCP
    server, and the other parts only if you name them.
    """
    from agent_hub.api.cli.setup.parts import SetupParts
    from agent_hub.watchers.hooks import installer
    from agent_hub.watchers.hooks.limit_reports import LimitReports

    flagged = [part for part in _OPTIONAL if flags[part]]
    usual = [part for part in _OFFERS if not (agents and part in _SHARED)]
    parts = [part for part in _OFFERS if part in (*(only or usual), *flagged)]
    if flags["answer"] and (undo or "hooks" not in parts):
        raise Invalid("`--answer` goes with adding the hooks.")
    if flagged and undo:
        raise Invalid(f"To undo one part, use `--undo --only {flagged[0]}`.")
    home = Home.find()
    targets = installer.find_targets(home, agents)
    if not targets and not set(parts) <= set(_SHARED):
        choices = installer.agent_choices(home)
        say(f"Found no agent on this machine. To set one up anyway, use `--agent`: {choices}.")
        parts = [part for part in parts if part in _SHARED]
    if not any(target.integration.can_answer for target in targets) and "answer" not in only:
        parts = [part for part in parts if part != "answer"]
    named = (*only, *flagged)
    if not (undo or only):
        _announce_archive(home)
    if not any(isinstance(t.integration, LimitReports) for t in targets) and "limits" not in named:
        parts = [part for part in parts if part != "limits"]
    if not (yes or dry_run or undo) and sys.stdin.isatty():
        parts = _ask(parts, named)
    elif not undo:
        parts = [part for part in parts if part in named or part not in _OPTIONAL]

    if failed := SetupParts(home, targets, dry_run=dry_run).carry_out(parts, undo=undo):
        raise HubError(f"All else is done, but this failed: {', '.join(failed)}.")
    if parts and not (dry_run or undo):
        say("Agents take this up at their next start. `agent-hub doctor` checks it.")


def _announce_archive(home: Home) -> None:
    from agent_hub.daemon.archive.notice import announcement
    from agent_hub.watchers.formats.config import load_settings

    with contextlib.suppress(Invalid):  # the parts that need the settings say what is wrong
        if load_settings(home.config).archive.enabled:
            say(announcement(home.archive))


def _ask(parts: list[str], named: tuple[str, ...]) -> list[str]:
    chosen: list[str] = []
    for part in parts:
        agreed = part in _OPTIONAL and part in named
        if not agreed and _BUILDS_ON.get(part) in (None, *chosen):
            # A habit of pressing Enter must grant no permission.
            agreed = click.confirm(_OFFERS[part], default=part not in _BUILDS_ON)
        if agreed:
            chosen.append(part)
    return chosen
