"""The hub's entries in an agent's own settings: its hooks and its MCP server."""

import re
import shlex
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from agent_hub.daemon import compat
from agent_hub.daemon.core.errors import Conflict, Invalid
from agent_hub.watchers.formats.fields import Json, mapping, mappings
from agent_hub.watchers.hooks import settings_file
from agent_hub.watchers.hooks.settings_file import SettingsChange, table

MCP_NAME = "agent-hub"
# Above the hook's own deadline, so that it is never killed in the middle of a write.
TIMEOUT_SECONDS = 10

# Each event's handlers, as the agent's settings spell them.
Handlers = dict[str, list[Json]]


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


class Integration(ABC):
    """One of an agent's folders. `integration` in its `adapter.yaml` names a subclass."""

    # The agent's command.
    program: ClassVar[str]
    # The modules that the hooks run. An entry is ours if it runs one of them.
    hook_module: ClassVar[str]
    answer_module: ClassVar[str | None] = None
    # The key of the MCP servers in `mcp_file`.
    servers_key: ClassVar[str]

    def __init__(self, folder: Path, hub: Installation) -> None:
        self.folder, self.hub = folder, hub

    @property
    @abstractmethod
    def hooks_file(self) -> Path: ...

    @property
    @abstractmethod
    def mcp_file(self) -> Path: ...

    @abstractmethod
    def handlers(self, *, answer: bool) -> Handlers:
        """Name the hooks to install. Raises HubError if this version of the agent takes none."""

    def server(self) -> Json:
        """Give the keys of the MCP server's entry that the hub sets."""
        environment = {"env": self.hub.environment} if self.hub.environment else {}
        return {"command": self.hub.program, "args": ["mcp"], **environment}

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

    # Hooks

    def installed(self) -> Iterator[tuple[str, str, list[str]]]:
        """Yield the event, the module and the command's words of each of our hooks."""
        for event, groups in mapping(settings_file.read(self.hooks_file).get("hooks")).items():
            for handler in (h for group in mappings(groups) for h in mappings(group.get("hooks"))):
                if module := self._module(handler):
                    yield event, module, _words(handler)

    def answers(self) -> bool:
        return any(module == self.answer_module for _, module, _ in self.installed())

    def add_hooks(self, wanted: Handlers) -> SettingsChange:
        return settings_file.plan(self.hooks_file, lambda s: self._merge(s, wanted), self._strip)

    def remove_hooks(self, *, only_answer: bool = False) -> SettingsChange:
        def edit(settings: Json) -> None:
            self._merge(settings, {}, keep=self.hook_module if only_answer else None)

        return settings_file.plan(self.hooks_file, edit, self._strip)

    def _strip(self, settings: Json) -> None:
        self._merge(settings, {})

    def _merge(self, settings: Json, wanted: Handlers, keep: str | None = None) -> None:
        """Leave exactly the wanted hooks of ours.

        One that is there stays in its place, and a new one goes last: Codex knows the hooks that
        the user trusts by their position.
        """
        hooks = table(settings, "hooks") if wanted else mapping(settings.get("hooks"))
        for event in dict.fromkeys([*hooks, *wanted]):
            missing = {self._module(handler): handler for handler in wanted.get(event, ())}
            groups = hooks.setdefault(event, [])
            if not isinstance(groups, list):
                if missing:
                    raise Invalid(f"`hooks.{event}` must hold a list")
                continue
            emptied = [g for g in mappings(groups) if self._renew(g.get("hooks"), missing, keep)]
            groups[:] = [group for group in groups if not any(group is gone for gone in emptied)]
            groups.extend({"hooks": [handler]} for handler in missing.values())
            if emptied and not groups:
                del hooks[event]
                if not hooks and not wanted:
                    del settings["hooks"]

    def _renew(self, handlers: Any, missing: dict[str | None, Json], keep: str | None) -> bool:
        """Replace or drop our handlers in one group, and tell whether that emptied it."""
        if not isinstance(handlers, list) or not handlers:
            return False
        renewed = []
        for handler in handlers:
            module = self._module(handler)
            if module in (None, keep):
                renewed.append(handler)
            elif module in missing:
                wanted = missing.pop(module)
                renewed.append(handler if _is_same_hook(handler, wanted) else wanted)
        handlers[:] = renewed
        return not handlers

    def _module(self, handler: Any) -> str | None:
        words = _words(handler)
        ours = words[1:3] == ["-EP", "-m"] and len(words) > 4
        module = compat.current_module(words[3]) if ours else None
        return module if module in (self.hook_module, self.answer_module) else None

    # The MCP server

    def installed_server(self) -> Json | None:
        entry = mapping(settings_file.read(self.mcp_file).get(self.servers_key)).get(MCP_NAME)
        return entry if _is_our_server(entry) else None

    def add_server(self) -> SettingsChange:
        def edit(settings: Json) -> None:
            servers = table(settings, self.servers_key)
            if MCP_NAME not in servers:
                servers[MCP_NAME] = self.server()
                return
            entry = servers[MCP_NAME]
            if not _is_our_server(entry):
                raise Conflict(
                    f"{self.mcp_file} has another MCP server named `{MCP_NAME}`. Rename it first."
                )
            # Keys and variables that the user has added or set stay as they are.
            entry["command"] = self.hub.program
            for name, value in self.hub.environment.items():
                table(entry, "env")[name] = value
            if "AGENT_HUB_HOME" not in self.hub.environment:
                mapping(entry.get("env")).pop("AGENT_HUB_HOME", None)

        return settings_file.plan(self.mcp_file, edit, self._strip_server)

    def remove_server(self) -> SettingsChange:
        return settings_file.plan(self.mcp_file, self._strip_server, self._strip_server)

    def _strip_server(self, settings: Json) -> None:
        servers = mapping(settings.get(self.servers_key))
        if _is_our_server(servers.get(MCP_NAME)):
            del servers[MCP_NAME]
            if not servers:
                del settings[self.servers_key]


def _words(handler: Any) -> list[str]:
    command = mapping(handler).get("command")
    try:
        return shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return []


def _is_same_hook(installed: Json, wanted: Json) -> bool:
    """A module's released path still works, and an agent may trust a hook by its exact text."""
    words = [compat.current_module(word) for word in _words(installed)]
    return words == _words(wanted) and installed | {"command": ""} == wanted | {"command": ""}


def _is_our_server(entry: Any) -> bool:
    entry = mapping(entry)
    return Path(str(entry.get("command"))).name == "agent-hub" and entry.get("args") == ["mcp"]
