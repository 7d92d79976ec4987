"""The hub's hooks as entries in an agent's own settings, beside the user's.

The shape is `hooks.<event>[].hooks[]`, with a `command` in each entry.
"""

import os
import shlex
import subprocess
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from agent_hub.daemon import compat
from agent_hub.daemon.core.errors import Invalid
from agent_hub.watchers.formats.fields import Json, mapping, mappings
from agent_hub.watchers.hooks.agent_setup import HOOKS_AGAIN, Inspection
from agent_hub.watchers.hooks.mcp_settings import McpSettings
from agent_hub.watchers.hooks.settings_file import SettingsChange, table

_IMPORT_SECONDS = 30
# Above the hook's own deadline, so that it is never killed in the middle of a write.
TIMEOUT_SECONDS = 10

# Each event's handlers, as the agent's settings spell them.
Handlers = dict[str, list[Json]]


class Integration(McpSettings):
    # The modules that the hooks run. An entry is ours if it runs one of them.
    hook_module: ClassVar[str]
    answer_module: ClassVar[str | None] = None

    @property
    @abstractmethod
    def hooks_file(self) -> Path: ...

    @abstractmethod
    def handlers(self, *, answer: bool) -> Handlers:
        """Name the hooks to install. Raises HubError if this version of the agent takes none."""

    @property
    def can_answer(self) -> bool:
        return self.answer_module is not None

    def plan_hooks(self, *, answer: bool) -> list[SettingsChange]:
        return [self.add_hooks(self.handlers(answer=answer or self.answers()))]

    def plan_hook_removal(self, *, only_answer: bool) -> list[SettingsChange]:
        return [self.remove_hooks(only_answer=only_answer)]

    def inspect_hooks(self) -> Inspection | None:
        if not (hooks := list(self.installed())):
            return None
        faults = set()
        commands = {(words[0], module, words[4]) for _, module, words in hooks}
        for python, module, argument in commands:
            expected = self.hub.state if module == self.hook_module else self.hub.socket
            if not _imports(python, module):
                faults.add(f"They run {python}, which is gone or no longer has the hub.")
            elif os.path.realpath(argument) != os.path.realpath(expected):
                faults.add(f"They report to {argument}, and this hub's is {expected}.")
        present = {event for event, module, _ in hooks if module == self.hook_module}
        if missing := [event for event in self.handlers(answer=False) if event not in present]:
            faults.add(f"{self.hooks_file} lacks those for {', '.join(missing)}.")
        sentences = [f"{fault} {HOOKS_AGAIN}" for fault in sorted(faults)]
        return Inspection(self.hooks_file, sentences or self.obstacles())

    def installed(self) -> Iterator[tuple[str, str, list[str]]]:
        """Yield the event, the module and the command's words of each of our hooks."""
        for event, groups in mapping(self.read_settings(self.hooks_file).get("hooks")).items():
            for handler in (h for group in mappings(groups) for h in mappings(group.get("hooks"))):
                if module := self._module(handler):
                    yield event, module, _words(handler)

    def answers(self) -> bool:
        return any(module == self.answer_module for _, module, _ in self.installed())

    def add_hooks(self, wanted: Handlers) -> SettingsChange:
        return self.plan_edit(self.hooks_file, lambda s: self._merge(s, wanted), self._strip)

    def remove_hooks(self, *, only_answer: bool = False) -> SettingsChange:
        def edit(settings: Json) -> None:
            self._merge(settings, {}, keep=self.hook_module if only_answer else None)

        return self.plan_edit(self.hooks_file, edit, self._strip)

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
            emptied = [
                g for g in mappings(groups) if self._replace_ours(g.get("hooks"), missing, keep)
            ]
            groups[:] = [group for group in groups if not any(group is gone for gone in emptied)]
            groups.extend({"hooks": [handler]} for handler in missing.values())
            if emptied and not groups:
                del hooks[event]
                if not hooks and not wanted:
                    del settings["hooks"]

    def _replace_ours(
        self, handlers: object, missing: dict[str | None, Json], keep: str | None
    ) -> bool:
        """Replace or drop our handlers in one group, and tell whether that emptied it."""
        if not isinstance(handlers, list) or not handlers:
            return False
        kept = []
        for handler in handlers:
            module = self._module(handler)
            if module in (None, keep):
                kept.append(handler)
            elif module in missing:
                wanted = missing.pop(module)
                kept.append(handler if _is_same_hook(handler, wanted) else wanted)
        handlers[:] = kept
        return not handlers

    def _module(self, handler: object) -> str | None:
        words = _words(handler)
        ours = words[1:3] == ["-EP", "-m"] and len(words) > 4
        module = compat.current_module(words[3]) if ours else None
        return module if module in (self.hook_module, self.answer_module) else None


def _words(handler: object) -> list[str]:
    command = mapping(handler).get("command")
    try:
        return shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return []


def _is_same_hook(installed: Json, wanted: Json) -> bool:
    """A module's released path still works, and an agent may trust a hook by its exact text."""
    words = [compat.current_module(word) for word in _words(installed)]
    return words == _words(wanted) and installed | {"command": ""} == wanted | {"command": ""}


def _imports(python: str, module: str) -> bool:
    try:
        command = [python, "-EP", "-c", f"import {module}"]
        return not subprocess.run(command, capture_output=True, timeout=_IMPORT_SECONDS).returncode
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return False
