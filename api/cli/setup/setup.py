import sys
from collections.abc import Callable
from functools import partial

import click

from agent_hub.api.cli.output import say
from agent_hub.daemon.core.errors import HubError, Invalid
from agent_hub.watchers.system.home import Home

# A job makes one change, and returns the lines that describe it.
Job = Callable[[], list[str]]

_OFFERS = {
    "service": "Run the daemon as a service, from every login on?",
    "hooks": "Add the hooks, for fuller traces and exact context windows?",
    "mcp": "Add the MCP server, through which agents use the task board?",
}


@click.command("setup")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--undo", is_flag=True, help="Take out what `setup` adds.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing.")
@click.option("--only", multiple=True, type=click.Choice(list(_OFFERS)), help="Only this part.")
@click.option("--agent", "agents", multiple=True, help="Only the agent with this id.")
@click.option("--answer", is_flag=True, help="Also let the hub answer agents' dialogs.")
def command(
    dry_run: bool,
    undo: bool,
    yes: bool,
    only: tuple[str, ...],
    agents: tuple[str, ...],
    answer: bool,
) -> None:
    """Set up the service, and each agent's hooks and MCP server.

    At a terminal it asks about each part. Elsewhere it sets up all of them.
    """
    from agent_hub.watchers.hooks import installer
    from agent_hub.watchers.system import service

    # All agents share the service, so undoing one agent's setup must leave it running.
    usual = ("hooks", "mcp") if agents else _OFFERS
    parts = [part for part in _OFFERS if part in (only or usual)]
    if answer and (undo or "hooks" not in parts):
        raise Invalid("`--answer` goes with adding the hooks.")
    home = Home.find()
    targets = installer.find_targets(home, agents)
    if not targets and parts != ["service"]:
        choices = installer.agent_choices(home)
        say(f"Found no agent on this machine. To set one up anyway, use `--agent`: {choices}.")
        parts = [part for part in parts if part == "service"]
    if not (yes or dry_run or undo) and sys.stdin.isatty():
        parts = [part for part in parts if click.confirm(_OFFERS[part], default=True)]

    def carry_out(plan: Callable[[list[installer.Target]], list[installer.SetupStep]]) -> list[Job]:
        def job(target: installer.Target) -> list[str]:
            return [line for step in plan([target]) for line in step.carry_out(dry_run=dry_run)]

        return [partial(job, target) for target in targets]

    jobs: dict[str, list[Job]] = {
        "service": [partial(service.uninstall if undo else service.install, home, dry_run=dry_run)],
        "hooks": carry_out(
            installer.remove_hooks if undo else partial(installer.add_hooks, answer=answer)
        ),
        "mcp": carry_out(installer.remove_servers if undo else installer.add_servers),
    }
    # The parts don't depend on each other, so one that fails keeps no other from being done.
    failures = [part for part in parts for job in jobs[part] if not _succeeds(part, job)]
    if failures:
        raise HubError(f"All else is done, but this failed: {', '.join(dict.fromkeys(failures))}.")
    if parts and not (dry_run or undo):
        say("Agents take this up at their next start. `agent-hub doctor` checks it.")


def _succeeds(part: str, job: Job) -> bool:
    try:
        for line in job():
            say(line)
    except HubError as error:
        say(f"{part}: {error}", err=True)
        return False
    return True
