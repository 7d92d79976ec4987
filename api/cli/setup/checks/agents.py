"""Whether the hooks and the MCP server in each agent's settings still lead to this hub."""

from collections.abc import Iterable

from agent_hub.api.cli.setup.checks import Finding
from agent_hub.daemon.core.errors import HubError
from agent_hub.watchers.hooks import installer
from agent_hub.watchers.hooks.limit_reports import LimitReports
from agent_hub.watchers.system.home import Home

_NO_HOOKS = "Not installed. They are optional: `agent-hub hooks install`."
_NO_SERVER = "Not installed. It is optional: `agent-hub setup --only mcp`."
_NO_LIMITS = "Not installed. It shows your limits: `agent-hub setup --only limits`."


def check(home: Home) -> Iterable[Finding]:
    try:
        targets = installer.find_targets(home)
    except HubError as error:
        yield Finding("agents' settings", str(error), ok=False)
        return
    for target in targets:
        would_add = target.adds and f"Not installed. `agent-hub setup` would add {target.adds}."
        parts = [
            ("hooks", target.integration.inspect_hooks, would_add or _NO_HOOKS),
            ("MCP server", target.integration.inspect_server, _NO_SERVER),
        ]
        if isinstance(agent := target.integration, LimitReports):
            parts.append((agent.limit_reporter, agent.inspect_limit_reports, _NO_LIMITS))
        for part, inspect, if_missing in parts:
            subject = f"{target.label} {part}"
            try:
                found = inspect()
            except HubError as error:
                yield Finding(subject, str(error), ok=False)
                continue
            if found is None:
                yield Finding(subject, if_missing, ok=True)
            elif found.faults:
                yield from (Finding(subject, fault, ok=False) for fault in found.faults)
            else:
                yield Finding(subject, f"Installed in {found.path}.", ok=True)
