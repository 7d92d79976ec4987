"""Every agent's folders that the hub can be installed in, and the changes that do it."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agent_hub.daemon.core.errors import Invalid, Unavailable
from agent_hub.watchers.adapters import find_adapters
from agent_hub.watchers.formats.config import load_settings
from agent_hub.watchers.hooks.agent_setup import AgentSetup, Installation
from agent_hub.watchers.hooks.settings_file import SettingsChange, backup_of
from agent_hub.watchers.system.home import Home

# Without `AGENT_HUB_HOME`, these decide where the hub's socket and settings are.
_PLATFORM_VARIABLES = ("XDG_DATA_HOME", "XDG_CONFIG_HOME")


@dataclass(frozen=True, slots=True)
class SetupTarget:
    label: str
    integration: AgentSetup
    # What its hooks add, if the hub sees little of the agent without them.
    adds: str | None = None


@dataclass(frozen=True, slots=True)
class SetupStep:
    """A change to one file. It is worked out first, so that a refusal leaves every file alone."""

    # What it adds or removes, as in "Claude Code's hooks".
    subject: str
    change: SettingsChange
    adds: bool
    advice: list[str] = field(default_factory=list)

    def carry_out(self, *, dry_run: bool) -> list[str]:
        change = self.change
        if not change.needed:
            state = "up to date" if self.adds else "not installed"
            return [f"{self.subject}: {state} in {change.path}."]
        would, did = ("add to", "added to") if self.adds else ("remove from", "removed from")
        if dry_run:
            return [f"{self.subject}: would {would} {change.path}.", *change.difference()]
        change.apply()
        kept = f" The backup is {backup_of(change.path).name}." if change.backup is not None else ""
        return [f"{self.subject}: {did} {change.path}.{kept}", *self.advice]


def installation(home: Home) -> Installation:
    if os.environ.get("AGENT_HUB_HOME"):
        environment = {"AGENT_HUB_HOME": str(home.root)}
    else:
        environment = {name: os.environ[name] for name in _PLATFORM_VARIABLES if name in os.environ}
    return Installation(sys.executable, _program(), str(home.root), str(home.socket), environment)


def _program() -> str:
    beside = os.path.join(sysconfig.get_path("scripts"), "agent-hub")
    return (
        beside if os.path.exists(beside) else os.path.abspath(shutil.which("agent-hub") or beside)
    )


def find_targets(home: Home, agents: Sequence[str] = ()) -> list[SetupTarget]:
    """List the folders of the named agents, or else of all that are on this machine."""
    adapters, _ = find_adapters(home, load_settings(home.config))
    able = {name: adapter for name, adapter in adapters.items() if adapter.manifest.integration}
    if unknown := set(agents) - set(able):
        raise Invalid(f"There is no agent `{min(unknown)}`. Choose from: {', '.join(able)}.")
    hub, targets = installation(home), []
    for name in dict.fromkeys(agents) or able:
        adapter = able[name]
        try:
            kind = adapter.setup_class()
        except Exception as error:  # a user's adapter can fail in any way
            raise Unavailable(f"The integration of {name} can't be loaded: {error!r}") from None
        label, adds = adapter.manifest.label, adapter.manifest.setup_adds
        found = (SetupTarget(label, kind(folder, hub), adds) for folder in adapter.homes)
        targets += [target for target in found if agents or target.integration.present()]
    return targets


def add_hooks(targets: Iterable[SetupTarget], *, answer: bool) -> list[SetupStep]:
    """An answer hook that is there stays, with or without `answer`."""
    return [
        SetupStep(f"{t.label}'s hooks", change, True, t.integration.advice())
        for t in targets
        for change in t.integration.plan_hooks(answer=answer)
    ]


def remove_hooks(targets: Iterable[SetupTarget], *, only_answer: bool = False) -> list[SetupStep]:
    what = "answer hook" if only_answer else "hooks"
    return [
        SetupStep(f"{t.label}'s {what}", change, False)
        for t in targets
        if t.integration.can_answer or not only_answer
        for change in t.integration.plan_hook_removal(only_answer=only_answer)
    ]


def add_servers(targets: Iterable[SetupTarget]) -> list[SetupStep]:
    return [
        SetupStep(f"{t.label}'s MCP server", change, True)
        for t in targets
        for change in t.integration.plan_server()
    ]


def remove_servers(targets: Iterable[SetupTarget]) -> list[SetupStep]:
    return [
        SetupStep(f"{t.label}'s MCP server", change, False)
        for t in targets
        for change in t.integration.plan_server_removal()
    ]


def agent_choices(home: Home) -> str:
    """Name the agents that can be set up, for a message."""
    adapters, _ = find_adapters(home, load_settings(home.config))
    return ", ".join(name for name, adapter in adapters.items() if adapter.manifest.integration)
