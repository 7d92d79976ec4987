import sys
from typing import Any

import click

from agent_hub.api.cli.completion import sessions
from agent_hub.api.cli.options import json_option
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client, segment
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.text import one_line


@click.command("merge")
@click.argument("session", shell_complete=sessions)
@click.option("--head", metavar="SHA", help="The reviewed commit. Default: the one last shown.")
@click.option("--pull-request", is_flag=True, help="Push, and open a pull request with gh instead.")
@click.option("--complete", is_flag=True, help="Then complete the session's task, without asking.")
@click.option("--remove-worktree", is_flag=True, help="Then remove its worktree, without asking.")
@json_option
def command(
    session: str,
    head: str | None,
    pull_request: bool,
    complete: bool,
    remove_worktree: bool,
    as_json: bool,
) -> None:
    """Merge a session's reviewed commit into its base branch, and log it to its task.

    It refuses, and changes nothing, on a conflict, on uncommitted work on either side, or if the
    branch has moved since `agent-hub diff` showed it.
    """
    if pull_request and (complete or remove_worktree):
        raise click.UsageError("--complete and --remove-worktree follow a merge only.")
    client, route = Client(timeout=None), f"/api/sessions/{segment(session)}"
    via = "terminal" if sys.stdin.isatty() or sys.stderr.isatty() else "cli"
    answer = client.post(
        f"{route}/{'pull-request' if pull_request else 'merge'}", {"head": head}, via=via
    )
    if as_json:
        print_json(answer)
    elif pull_request:
        say(f"{'Opened' if answer['created'] else 'Updated'} {answer['url']}")
    else:
        say(f"Merged {answer['head'][:12]}. {answer['base_branch']} is at {answer['sha'][:12]}.")
    for notice in answer["notices"]:
        say(notice, err=True)
    if answer["task"]:
        say(f"Logged to {answer['task']['id']}.", err=as_json)
    if pull_request:
        return
    steps = _NextSteps(client, via, as_json)
    try:
        steps.complete(answer["task"], agreed=complete)
        steps.remove(answer["worktree"], answer["session_id"], agreed=remove_worktree)
    except HubError as error:
        raise HubError(f"The merge is made, but what was to follow it failed. {error}") from None


class _NextSteps:
    """Each is done if a flag asks for it, is offered at a terminal, and is otherwise only named."""

    def __init__(self, client: Client, via: str, as_json: bool) -> None:
        self._client, self._via, self._as_json = client, via, as_json

    def complete(self, task: dict[str, Any] | None, *, agreed: bool) -> None:
        if task is None:
            if agreed:
                self._say("The session has no task to complete.")
        elif agreed or (task["can_complete"] and self._ask(f"Complete {task['id']}?")):
            move = {"task_id": task["id"], "to": "complete", "version": task["version"]}
            move |= {"force": task["released"], "reason": "merged"}
            self._client.post("/api/board/move", move, project=task["project"], via=self._via)
            self._say(f"Completed {task['id']}.")
        elif task["can_complete"]:
            force = " --force" if task["released"] else ""
            self._say(f"To complete it: agent-hub task move {task['id']} complete{force}")

    def remove(self, worktree: dict[str, Any] | None, session_id: str, *, agreed: bool) -> None:
        if worktree is None:
            return
        path, ignored = one_line(worktree["path"], 1000), worktree["ignored"]
        along = f", with the ignored {one_line(', '.join(ignored), 1000)}" if ignored else ""
        if agreed or (not worktree["refusal"] and self._ask(f"Remove {path}{along}?")):
            self._client.delete(
                f"/api/sessions/{session_id}/worktree", ignored=bool(ignored) and not agreed
            )
            self._say(f"Removed {path}.")
        else:
            self._say(worktree["refusal"] or f"The worktree {path} is no longer needed.")
            self._say(f"To remove it: agent-hub remove-worktree {session_id}")

    def _ask(self, question: str) -> bool:
        return sys.stdin.isatty() and not self._as_json and click.confirm(question, err=True)

    def _say(self, text: str) -> None:
        say(text, err=self._as_json)
