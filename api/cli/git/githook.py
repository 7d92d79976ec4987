import os
import sys

import click

from agent_hub.api.cli.git.committer import Committer
from agent_hub.api.cli.output import say
from agent_hub.daemon.core.errors import HubError
from agent_hub.watchers.git.place import git_dir_of
from agent_hub.watchers.system.home import Home


@click.group("githook", hidden=True)
def command() -> None:
    """What the installed git hooks run."""


@command.command("pre-commit")
@click.argument("hook", nargs=-1, required=True, type=click.UNPROCESSED)
def pre_commit(hook: tuple[str, ...]) -> None:
    """Run the project's own hook under the timeout, and end what it leaves running."""
    from agent_hub.daemon.core.settings import Settings
    from agent_hub.watchers.formats.config import load_settings
    from agent_hub.watchers.git.guard import run_guarded

    config = Home.find().config
    try:
        timeout = load_settings(config).precommit_timeout_seconds
    except HubError as error:
        timeout = Settings().precommit_timeout_seconds
        say(f"agent-hub: {error}. The pre-commit hook gets {timeout:g} s.", err=True)
    outcome = run_guarded(hook, timeout)
    names = ", ".join(sorted(set(outcome.reaped)))
    if outcome.status is None:
        raise HubError(
            f"The commit was aborted: the project's pre-commit hook timed out after {timeout:g} s "
            f"and was stopped ({names}). If it needs longer, raise precommit_timeout_seconds in "
            f"{config}."
        )
    if outcome.reaped:
        say(f"agent-hub: Stopped what the pre-commit hook left running: {names}.", err=True)
    sys.exit(outcome.status if outcome.status >= 0 else 128 - outcome.status)


@command.command("post-commit")
@click.argument("sha")
def post_commit(sha: str) -> None:
    """Log a commit to the task that its committer holds."""
    # Git runs this hook from the checkout's root, also for each old commit that a rebase replays.
    checkout = os.getcwd()
    rebasing = (f"{git_dir_of(checkout)}/rebase-{backend}" for backend in ("merge", "apply"))
    if not any(map(os.path.isdir, rebasing)):
        Committer(checkout).report(sha)
