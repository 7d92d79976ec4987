"""Whether the hooks and the MCP server in each agent's settings still lead to this hub."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator

from agent_hub.api.cli.setup.checks import Finding
from agent_hub.daemon.core.errors import HubError
from agent_hub.watchers.formats.fields import mapping
from agent_hub.watchers.hooks import installer
from agent_hub.watchers.hooks.integration import Integration
from agent_hub.watchers.system.home import Home

_IMPORT_SECONDS = 30


def check(home: Home) -> Iterable[Finding]:
    try:
        targets = installer.find_targets(home)
    except HubError as error:
        yield Finding("agents' settings", str(error), ok=False)
        return
    for target in targets:
        for part, examine in (("hooks", _hooks), ("MCP server", _server)):
            subject = f"{target.label} {part}"
            try:
                for ok, message in examine(target.integration):
                    yield Finding(subject, message, ok=ok)
            except HubError as error:
                yield Finding(subject, str(error), ok=False)


def _hooks(agent: Integration) -> Iterator[tuple[bool, str]]:
    hooks, again = list(agent.installed()), "Run `agent-hub hooks install` again."
    if not hooks:
        yield True, "Not installed. They are optional: `agent-hub hooks install`."
        return
    faults = []
    for python, module, argument in {(words[0], module, words[4]) for _, module, words in hooks}:
        expected = agent.hub.state if module == agent.hook_module else agent.hub.socket
        if not _imports(python, module):
            faults.append(f"They run {python}, which is gone or no longer has the hub. {again}")
        elif os.path.realpath(argument) != os.path.realpath(expected):
            faults.append(f"They report to {argument}, and this hub's is {expected}. {again}")
    present = {event for event, module, _ in hooks if module == agent.hook_module}
    if missing := [event for event in agent.handlers(answer=False) if event not in present]:
        faults.append(f"{agent.hooks_file} lacks those for {', '.join(missing)}. {again}")
    faults = sorted(set(faults)) or agent.obstacles()
    yield from ((False, fault) for fault in faults)
    if not faults:
        yield True, f"Installed in {agent.hooks_file}."


def _server(agent: Integration) -> Iterator[tuple[bool, str]]:
    entry, again = agent.installed_server(), "Run `agent-hub setup --only mcp` again."
    if entry is None:
        yield True, "Not installed. It is optional: `agent-hub setup --only mcp`."
        return
    theirs = mapping(entry.get("env")).get("AGENT_HUB_HOME")
    ours = agent.hub.environment.get("AGENT_HUB_HOME")
    if shutil.which(entry["command"]) is None:
        yield False, f"It runs {entry['command']}, which is gone. {again}"
    elif (theirs and os.path.realpath(str(theirs))) != (ours and os.path.realpath(ours)):
        yield False, f"It uses the hub in {theirs or 'the usual folder'}, not this one. {again}"
    else:
        yield True, f"Installed in {agent.mcp_file}."


def _imports(python: str, module: str) -> bool:
    try:
        command = [python, "-EP", "-c", f"import {module}"]
        return not subprocess.run(command, capture_output=True, timeout=_IMPORT_SECONDS).returncode
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return False
