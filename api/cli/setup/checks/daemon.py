"""The settings, the service, and what the running daemon says of itself."""

import os
from collections.abc import Iterator

from agent_hub.api.cli.setup.checks import Finding
from agent_hub.api.client import Client
from agent_hub.daemon import __version__
from agent_hub.daemon.core.errors import HubError
from agent_hub.watchers.formats.config import load_settings
from agent_hub.watchers.system import service
from agent_hub.watchers.system.home import Home

_FOLDERS_SHOWN = 30


def check(home: Home) -> Iterator[Finding]:
    try:
        load_settings(home.config)
    except HubError as error:
        yield Finding("config", str(error))
    else:
        absent = "" if home.config.exists() else " is not there, so the defaults hold"
        yield Finding("config", f"{home.config}{absent}", ok=True)
    if program := service.installed_program(home):
        if os.access(program, os.X_OK):
            yield Finding("service", f"It runs {program}", ok=True)
        else:
            yield Finding("service", f"{program} is gone. Run `agent-hub service install` again.")
    try:
        yield from _ask(Client(home))
    except HubError as error:
        yield Finding("daemon", str(error))


def _ask(client: Client) -> Iterator[Finding]:
    diagnosis, health = client.get("/api/doctor"), client.get("/api/health")
    version, indexing = health["version"], health["indexing"]
    yield Finding("daemon", f"{version}, pid {health['pid']}, at {health['url']}", ok=True)
    if version != __version__:
        yield Finding("daemon", f"This command is version {__version__}: restart the daemon.")
    yield Finding("events", f"Files: {health['watch']}. Exits: {health['exits']}.", ok=True)
    yield Finding("index", f"{indexing['done']} of {indexing['total']} are searchable", ok=True)
    folders = sorted(diagnosis["watched"], key=lambda folder: (folder.count("/"), folder))
    for folder in sorted(folders[:_FOLDERS_SHOWN]):
        yield Finding(
            "watching", folder + ("" if os.path.isdir(folder) else " (not there)"), ok=True
        )
    if more := len(folders[_FOLDERS_SHOWN:]):
        yield Finding("watching", f"and {more} more, which GET /api/doctor lists", ok=True)
    for adapter in client.get("/api/adapters")["adapters"]:
        if adapter["homes"] and not any(map(os.path.isdir, adapter["homes"])):
            absent = f"{adapter['label']} has no folder yet: {', '.join(adapter['homes'])}"
            yield Finding("agent", absent, ok=True)
    for part, problem in health["problems"].items():
        yield Finding(part, problem)
    for agent, count in diagnosis.get("unknown_records", {}).items():
        records = f"{count} record{'s' * (count != 1)} of an unknown kind"
        why = "The rest is shown. A newer hub may know more of this agent's version."
        yield Finding(f"{agent} chats", f"Passed over {records}. {why}", ok=True)
    if skipped := diagnosis["skipped"]:
        yield Finding("skipped", f"{len(skipped)} bad file{'s' * (len(skipped) != 1)}:")
    for path, why in skipped.items():
        yield Finding("skipped", f"{path}: {why}")
