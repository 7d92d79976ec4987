"""`agent-hub run`: start an agent."""

import os
import sys

import click

from agent_hub.api.cli.completion import open_tasks
from agent_hub.api.cli.control.send import read_prompt
from agent_hub.api.cli.machines.projects import project_on
from agent_hub.api.cli.options import json_option, machine_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.project_client import ProjectClient
from agent_hub.watchers.formats.fields import Json


@click.command("run")
@click.argument("prompt", required=False)
@click.option(
    "--task",
    metavar="ID",
    shell_complete=open_tasks,
    help="Claim this task, and hand the agent its text.",
)
@click.option("--if-version", "version", help="Refuse if the task has changed since this version.")
@click.option("--worktree", is_flag=True, help="Work on a new branch, in a new worktree.")
@click.option("--no-setup", is_flag=True, help="Skip the project's set-up command.")
@click.option("--trust", is_flag=True, help="Trust this project in the hub from now on.")
@click.option("--agent", metavar="ID", help="By default, the first that is installed.")
@click.option("--headless", is_flag=True, help="Run it as a hub chat, with no terminal.")
@click.option("--role", help="A role, such as reviewer.")
@click.option("--model", help="By default, the role's or the agent's own.")
@click.option("--project", type=click.Path(), help="A folder in another project, or a worktree.")
@machine_option
@json_option
def command(
    prompt: str | None,
    no_setup: bool,
    trust: bool,
    project: str | None,
    machine: str | None,
    as_json: bool,
    **choices: str | bool | None,
) -> None:
    """Start an agent in a new tmux window, in the project or worktree that you are in.

    With - as the PROMPT, it is read from stdin. Put -- before a prompt that starts with a dash.
    """
    if no_setup and not choices["worktree"]:
        raise click.UsageError("--no-setup needs --worktree.")
    if prompt == "-":
        prompt = read_prompt()
    via = "terminal" if os.isatty(0) or os.isatty(2) else "cli"
    # The daemon has a deadline for each step, and a set-up command may take minutes.
    client = ProjectClient(via, folder=project_on(machine, project), timeout=None)
    if trust:
        client.post("/api/cognition/trust", {"trusted": True})
    if sys.stderr.isatty():
        say("Starting…", err=True)
    body = {"prompt": prompt, "setup": not no_setup, **choices}
    agent = client.post("/api/sessions", body, project=client.folder)
    if as_json:
        print_json(agent)
    else:
        say(_summary(agent, headless=bool(choices["headless"])))
    for notice in agent["notices"]:
        say(notice, err=True)


def _summary(agent: Json, *, headless: bool) -> str:
    name = agent["session_id"]
    lines = [f"Started {name}" + (f" on {agent['task']}." if agent["task"] else ".")]
    if agent["cwd"]:
        branch = f", on the branch {agent['branch']}" if agent["branch"] else ""
        lines.append(f"It works in {agent['cwd']}{branch}.")
    lines.append(
        f"To read its chat: agent-hub show {name}"
        if headless
        else f"To go to its terminal: agent-hub jump {name}"
    )
    return "\n".join(lines)
