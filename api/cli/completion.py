"""What a shell offers at the Tab key. With no daemon, or a slow one, it offers nothing."""

import re
from collections.abc import Callable

import click
from click.shell_completion import CompletionItem

from agent_hub.api.client import Client
from agent_hub.api.project_client import absolute
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.text import one_line

_SECONDS = 2
# Agents write titles and branches, and bash puts a completion on the command line unquoted.
_PLAIN_WORD = re.compile(r"\w[\w./@-]*")

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


def _completer(offers: Callable[[Client, click.Context], dict[str, str]]) -> Completer:
    """`offers` maps each word to its description."""

    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
        try:
            words = offers(Client(timeout=_SECONDS), context)
        except HubError:
            return []
        return [
            CompletionItem(word, help=one_line(description, 80))
            for word, description in words.items()
            if word.startswith(typed) and _PLAIN_WORD.fullmatch(word)
        ]

    return complete


def _session_names(client: Client, *, live: bool, finished: bool) -> dict[str, str]:
    """Offer the ids, and each task, branch and title that fits only one session."""
    from agent_hub.daemon.presence.agent import Agent
    from agent_hub.daemon.presence.names import fits

    recent = map(Agent.model_validate, client.get("/api/sessions/active")["sessions"])
    agents = [agent for agent in recent if (live if agent.lifecycle.live else finished)]
    words = {}
    for agent in agents:
        description = " ".join(filter(None, (f"({agent.lifecycle})", agent.task, agent.title)))
        words[agent.session_id] = description
        for name in filter(None, (agent.task, agent.branch, agent.title)):
            if not any(fits(name, other) for other in agents if other is not agent):
                words[name] = description
    return words


live_sessions = _completer(lambda client, _: _session_names(client, live=True, finished=False))
finished_sessions = _completer(lambda client, _: _session_names(client, live=False, finished=True))
sessions = _completer(lambda client, _: _session_names(client, live=True, finished=True))


@_completer
def requests(client: Client, _: click.Context) -> dict[str, str]:
    return {each["id"][:8]: each["summary"] for each in client.get("/api/questions")["questions"]}


@_completer
def machines(client: Client, _: click.Context) -> dict[str, str]:
    return {each["name"]: each["link"] for each in client.get("/api/machines")["machines"]}


@_completer
def open_tasks(client: Client, context: click.Context) -> dict[str, str]:
    project = absolute(context.params.get("project") or ".")
    tasks = client.get("/api/board/list", project=project)["tasks"]
    return {t["id"]: t["title"] for t in tasks if t["status"] not in ("complete", "archive")}
