"""`agent-hub task`: the board from a shell."""

import functools
import os
import re
import time
from collections.abc import Callable
from typing import Any, BinaryIO

import click

from agent_hub.api.cli.machines.projects import project_on
from agent_hub.api.cli.options import json_option, machine_option
from agent_hub.api.cli.output import print_json, print_table, say
from agent_hub.api.cli.usage.wording import cost_note
from agent_hub.api.project_client import ProjectClient, task_route
from agent_hub.daemon.board.limits import MAX_BODY
from agent_hub.daemon.core.errors import Invalid, NotFound, TooLarge
from agent_hub.daemon.core.text import one_line
from agent_hub.watchers.formats.fields import Json, mapping
from agent_hub.watchers.system.files import to_text

Command = Callable[..., Any]
_COLOURS = {"in_progress": "green", "emergency": "red", "blocked": "yellow", "broken": "red"}


@click.group()
def command() -> None:
    """List, create, move and edit the tasks of the project that you are in."""


def _in_project(show: Callable[[Json], None]) -> Callable[[Command], Command]:
    """Give a command its client, and print what it returns, with `show` or as JSON."""

    def decorate(function: Command) -> Command:
        @click.option("--project", type=click.Path(), help="A folder in another project.")
        @machine_option
        @json_option
        @functools.wraps(function)
        def run(project: str | None, machine: str | None, as_json: bool, **options: Any) -> None:
            # Agents run commands without a terminal; a person's pipe still has one on stderr.
            via = "terminal" if os.isatty(0) or os.isatty(2) else "cli"
            answer = function(ProjectClient(via, folder=project_on(machine, project)), **options)
            (print_json if as_json else show)(answer)

        return run

    return decorate


_session = click.option("--session", "agent_session", metavar="ID", help="The session to credit.")

_if_version = click.option(
    "--if-version", "version", help="Refuse if the task has changed since this version."
)


def _field_options(function: Command) -> Command:
    for option in (
        click.option("--kind", help="Such as feature, bug, chore or docs."),
        click.option("--priority", "-p", help="P0 to P3."),
        click.option("--swimlane"),
        click.option("--epic"),
        click.option("--appetite", help="Such as 30m, 2h or 1d."),
        click.option("--label", "labels", multiple=True, help="May be repeated; '' for none."),
        click.option("--depends-on", multiple=True, metavar="ID", help="Like --label."),
        click.option("--ready/--not-ready", default=None, help="Offer it to `claim`, or not."),
        click.option("--body", help="Markdown."),
        click.option(
            "--body-file",
            type=click.File("rb"),
            help="Read the body from a file, or from stdin with -.",
        ),
        _session,
    )[::-1]:
        function = option(function)
    return function


def _given(options: Json, body_file: BinaryIO | None = None) -> Json:
    given = {
        key: [item for item in value if item] if isinstance(value, tuple) else value
        for key, value in options.items()
        if value not in (None, ())
    }
    return given | {"body": _read_body(body_file)} if body_file else given


def _read_body(file: BinaryIO) -> str:
    most_bytes = 4 * MAX_BODY + 4  # four for each character, and a byte order mark
    data = file.read(most_bytes + 1)
    try:
        text = to_text(data) if len(data) <= most_bytes else None
    except Invalid as error:
        raise Invalid(f"{file.name}, {error}.") from None
    if text is None or len(text) > MAX_BODY:
        raise TooLarge(
            f"{file.name} is too long for a task's body, which may have {MAX_BODY:,} characters. "
            "Shorten it, or keep it in the project and name it in the task."
        )
    return text


def _owner(task: Json) -> str | None:
    owner = task["owner"]
    state = owner and owner["lifecycle"] + (", orphaned" if owner["orphaned"] else "")
    return f"{owner['session_id']} ({state})" if owner else None


def _fault(task: Json) -> str | None:
    error = task["error"]
    line = f":{error['line']}" if error and error["line"] else ""
    return f"{task['path']}{line}: {error['message']}" if error else None


def _show_line(task: Json) -> None:
    say(f"{task['id']}  {task['status']}  {one_line(task['title'])}")


def _show_list(listing: Json) -> None:
    if listing["problem"]:
        say(listing["problem"], err=True)
    if notice := listing.get("notice"):
        say(notice, err=True)
    if not listing["tasks"]:
        say("No tasks." if notice else "No tasks. Make one with `agent-hub task create TITLE`.")
        return
    columns = [column["status"] for column in listing["columns"]]
    rows = (
        (
            task["id"],
            "broken" if task["error"] else task["status"],
            task["priority"],
            _owner(task) or ("(ready)" if "ready" in task["labels"] else None),
            _fault(task) or ("(overdue) " if task["overdue"] else "") + task["title"],
        )
        for task in sorted(listing["tasks"], key=lambda task: columns.index(task["status"]))
    )
    print_table(("TASK", "STATUS", "PRIORITY", "OWNER", "TITLE"), rows, _COLOURS)


def _show_task(task: Json) -> None:
    _show_line(task)
    facts = {
        "error": _fault(task),
        "owner": _owner(task),
        "note": task["owner"] and task["owner"]["note"],
        "overdue": task["overdue"],
        "last words": task["last_words"] and task["last_words"]["text"],
        **{key: task[key] for key in ("kind", "priority", "swimlane", "epic", "assignee")},
        "labels": ", ".join(task["labels"]),
        "depends on": ", ".join(task["depends_on"]),
        "waiting on": ", ".join(task["waiting_on"]),
        "cost": cost_note(task),
        "created in": task["origin_session"],
        "file": f"{task['project']}/{task['path']}",
        "version": task["version"],
    }
    for name, value in facts.items():
        if value:
            say(f"  {name:<11} {one_line(value, 500)}")
    say(task["body"].rstrip())


def _show_history(history: Json) -> None:
    def what(event: Json) -> str:
        words = {
            "status": f"{event['from']} → {event['to']}",
            "edit": f"edited {event['field']}",
            "worklog": f"logged: {event['text']}",
            "commit": f"committed {(event['sha'] or '')[:12]} {event['subject'] or ''}",
            "handover": f"took over from {event['previous_owner']}",
        }.get(event["type"], "created")
        return words + "".join(
            f" ({x})" for x in (event["reason"], event["forced"] and "forced") if x
        )

    rows = (
        (
            time.strftime("%Y-%m-%d %H:%M", time.localtime(event["at"])) if event["at"] else None,
            event["agent_session"] or event["actor"]["label"],
            event["source"],
            what(event),
        )
        for event in history["events"]
    )
    print_table(("WHEN", "WHO", "VIA", "WHAT"), rows)


@command.command("list")
@click.option("--status", help="Only this column.")
@click.option("--all", "everything", is_flag=True, help="Include the archive.")
@_in_project(_show_list)
def list_tasks(client: ProjectClient, status: str | None, everything: bool) -> Json:
    """List the tasks."""
    listing = client.get("/api/board/list")
    shown = [column["status"] for column in listing["columns"]]
    if status:
        shown = [click.Choice(shown, case_sensitive=False)(re.sub("[ -]", "_", status))]
    elif not everything:
        shown.remove("archive")
    return listing | {"tasks": [task for task in listing["tasks"] if task["status"] in shown]}


@command.command()
@click.argument("task_id")
@_in_project(_show_task)
def show(client: ProjectClient, task_id: str) -> Json:
    """Show a task. `7` is short for TASK-007."""
    return client.get(task_route(task_id))


@command.command()
@click.argument("title")
@click.option("--status", help="The column to start in.")
@click.option("--outcome", help="What is true once it is done.")
@_field_options
@_in_project(_show_line)
def create(client: ProjectClient, body_file: BinaryIO | None, **options: Any) -> Json:
    """Create a task."""
    return client.post("/api/board/create", _given(options, body_file))


@command.command()
@click.argument("task_id")
@click.option("--title")
@click.option("--assignee", help="The only session, or kind of agent, that may move it.")
@_if_version
@_field_options
@_in_project(_show_line)
def edit(client: ProjectClient, task_id: str, body_file: BinaryIO | None, **options: Any) -> Json:
    """Change a task's fields or its body."""
    given = _given(options, body_file)
    if given.keys() <= {"version", "agent_session"}:
        raise click.UsageError("Name what to change, such as --title or --priority.")
    return client.patch(task_route(task_id), given)


@command.command()
@click.argument("task_id")
@click.argument("to")
@click.option("--reason")
@click.option("--force", is_flag=True, help="Skip the board's rules.")
@_if_version
@_session
@_in_project(_show_line)
def move(client: ProjectClient, **options: Any) -> Json:
    """Move a task to icebox, emergency, in_progress, testing, complete, blocked or archive."""
    return client.post("/api/board/move", _given(options))


@command.command()
@click.option("--swimlane")
@_session
@_in_project(_show_task)
def claim(client: ProjectClient, **options: Any) -> Json:
    """Claim the most urgent task that is ready."""
    claimed = client.post("/api/board/claim", _given(options))
    if claimed["task"] is None:
        raise NotFound(claimed["reason"])
    return mapping(claimed["task"])


@command.command()
@click.argument("task_id")
@click.argument("summary")
@_session
@_in_project(lambda logged: say(logged["line_appended"]))
def log(client: ProjectClient, **options: Any) -> Json:
    """Add a line to a task's work log."""
    return client.post("/api/board/log", _given(options))


@command.command()
@click.argument("task_id")
@_if_version
@_session
@_in_project(_show_line)
def release(client: ProjectClient, **options: Any) -> Json:
    """Return a task whose owner is gone to the icebox, as ready."""
    return client.post("/api/board/release", _given(options))


@command.command()
@click.argument("task_id")
@click.option("--limit", type=int, help="Only the newest events; 200 unless given.")
@_in_project(_show_history)
def history(client: ProjectClient, task_id: str, limit: int | None) -> Json:
    """Show what happened to a task, and who did it."""
    return client.get(f"{task_route(task_id)}/history", limit=limit)
