from collections.abc import Callable, Iterable
from pathlib import Path

import click

from agent_hub.api.cli.output import say
from agent_hub.daemon.core.errors import Invalid, NotFound
from agent_hub.watchers.system.home import Home


@click.group("hooks")
def command() -> None:
    """Add the optional hooks to your agents or to a repository, or take them out."""


def _options(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--dry-run", is_flag=True, help="Show the changes, and make none."),
        click.option("--git", is_flag=True, help="This repository's commit hooks instead."),
        click.option("--agent", "agents", multiple=True, help="Only the agent with this id."),
    ):
        function = option(function)
    return function


@command.command()
@_options
@click.option("--answer", is_flag=True, help="Also let the hub answer agents' dialogs.")
def install(agents: tuple[str, ...], git: bool, dry_run: bool, answer: bool) -> None:
    """Merge the hooks into the settings of each agent on this machine."""
    from agent_hub.watchers.hooks import installer

    home = Home.find()
    if git:
        from agent_hub.watchers.git import hooks

        hub = installer.installation(home)
        hub_home = hub.environment.get("AGENT_HUB_HOME")
        _print(hooks.install(Path.cwd(), hub.program, hub_home=hub_home, dry_run=dry_run))
        if not (agents or answer):
            return
    targets = installer.find_targets(home, agents)
    if not targets:
        choices = installer.agent_choices(home)
        raise NotFound(f"Found no agent on this machine. Name one with `--agent`: {choices}.")
    if answer and not any(target.integration.can_answer for target in targets):
        labels = " or ".join(dict.fromkeys(target.label for target in targets))
        raise Invalid(f"Leave out `--answer`: no hook can answer the dialogs of {labels}.")
    for step in installer.add_hooks(targets, answer=answer):
        _print(step.carry_out(dry_run=dry_run))


@command.command()
@_options
@click.option("--answer", is_flag=True, help="Take out the answer hook alone.")
def uninstall(agents: tuple[str, ...], git: bool, dry_run: bool, answer: bool) -> None:
    """Take out what `install` added, and nothing else."""
    from agent_hub.watchers.hooks import installer

    if git:
        from agent_hub.watchers.git import hooks

        _print(hooks.uninstall(Path.cwd(), dry_run=dry_run))
        if not (agents or answer):
            return
    steps = installer.remove_hooks(installer.find_targets(Home.find(), agents), only_answer=answer)
    for step in steps:
        _print(step.carry_out(dry_run=dry_run))
    if not steps:
        say("No agent on this machine has such hooks.")


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        say(line)
