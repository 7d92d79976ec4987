"""The setup port: what `agent-hub setup` adds to an agent, and how `doctor` checks it.

"Hooks" here are whatever makes the agent report to the hub: entries in its settings, a plugin or
an extension. `integration.py` and `plugin_file.py` implement the two usual forms.
"""

import re
import shlex
import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from agent_hub.watchers.hooks.settings_file import SettingsChange

HOOKS_AGAIN = "Run `agent-hub hooks install` again."


@dataclass(frozen=True, slots=True)
class Installation:
    """Where this copy of the hub is. An agent's environment has no part in finding it."""

    python: str
    # The `agent-hub` command.
    program: str
    # The folder that holds `sessions/` and `traces/`.
    state: str
    socket: str
    # `AGENT_HUB_HOME` and whatever else moves the hub's folders.
    environment: dict[str, str]

    def command(self, module: str, argument: str, *, silent: bool = True) -> str:
        """Make a hook's command line, which stays harmless when the hub is moved or removed."""
        # -E and -P keep a project's PYTHONPATH, and its own `json.py`, out of the hook.
        words = shlex.join([self.python, "-EP", "-m", module, argument])
        return f"{words} {'>/dev/null 2>&1' if silent else '2>/dev/null'} || true"


class Inspection(NamedTuple):
    """Where a part is installed, and a sentence for each thing that keeps it from working."""

    path: Path
    faults: list[str]


class AgentSetup(ABC):
    """One of an agent's folders. `integration` in its `adapter.yaml` names a subclass.

    A `plan_*` method changes nothing itself. It raises a HubError to refuse.
    """

    # The agent's command.
    program: ClassVar[str]

    def __init__(self, folder: Path, hub: Installation) -> None:
        self.folder, self.hub = folder, hub

    @property
    def can_answer(self) -> bool:
        """Tell whether `--answer` adds a hook through which the hub answers its dialogs."""
        return False

    @abstractmethod
    def plan_hooks(self, *, answer: bool) -> list[SettingsChange]:
        """An answer hook that is there stays, with or without `answer`."""

    @abstractmethod
    def plan_hook_removal(self, *, only_answer: bool) -> list[SettingsChange]: ...

    @abstractmethod
    def inspect_hooks(self) -> Inspection | None:
        """Give None if they are not installed."""

    def plan_server(self) -> list[SettingsChange]:
        """An agent that takes no MCP server leaves this and the next two as they are."""
        return []

    def plan_server_removal(self) -> list[SettingsChange]:
        return []

    def inspect_server(self) -> Inspection | None:
        return None

    def advice(self) -> list[str]:
        """Say what the user must still know or do, once the hooks are in."""
        return []

    def obstacles(self) -> list[str]:
        """Say what keeps installed hooks from running, for `doctor`."""
        return []

    def present(self) -> bool:
        return self.folder.is_dir() or shutil.which(self.program) is not None

    def version(self) -> tuple[int, ...] | None:
        try:
            said = subprocess.run(
                [self.program, "--version"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=20,
            ).stdout
        except (OSError, subprocess.TimeoutExpired):
            return None
        found = re.search(rb"(\d+)\.(\d+)\.(\d+)", said)
        return tuple(map(int, found.groups())) if found else None
