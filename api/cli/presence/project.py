import click

from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client
from agent_hub.api.project_client import absolute, machine_of


@click.group("project")
def command() -> None:
    """Add, list or remove projects. The project of every session is known already."""


@command.command()
@click.argument("path", default=".")
@json_option
def add(path: str, as_json: bool) -> None:
    """Make the project that holds PATH known."""
    machine = machine_of(path)
    folder = absolute(path).removeprefix(f"{machine}:")
    project = Client().post("/api/projects", {"path": folder}, machine=machine)
    print_json(project) if as_json else say(f"Added {project['root']}")


@command.command("list")
@json_option
def list_projects(as_json: bool) -> None:
    """List the known projects."""
    answer = Client().get("/api/projects", cost="true" if as_json else None)
    if as_json:
        print_json(answer)
        return
    for project in answer["projects"]:
        say(project["root"] + ("" if project["exists"] else "  (gone)"))


@command.command()
@click.argument("path", default=".")
@json_option
def remove(path: str, as_json: bool) -> None:
    """Stop watching a project, until a session starts in it. No file is touched."""
    project = Client().delete("/api/projects", project=absolute(path))
    print_json(project) if as_json else say(f"Removed {project['root']}")
