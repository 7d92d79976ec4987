"""The agents that the hub knows, each from the `adapter.yaml` in its own folder."""

import glob
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, Field, ValidationError

from agent_hub.daemon.core.errors import HubError, Invalid, NotFound, Unavailable
from agent_hub.daemon.core.model import Model, explain
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.presence.resume import Resume
from agent_hub.watchers.formats import yaml_text
from agent_hub.watchers.system.files import read_text
from agent_hub.watchers.system.home import Home

if TYPE_CHECKING:
    from agent_hub.daemon.core.health import Health
    from agent_hub.daemon.core.supervisor import Supervisor
    from agent_hub.daemon.core.work_queue import WorkQueue
    from agent_hub.daemon.presence.intake import EvidenceIntake
    from agent_hub.daemon.presence.ports import ContextWindows
    from agent_hub.daemon.presence.projects import Projects
    from agent_hub.watchers.system.processes import ProcessTable
    from agent_hub.watchers.system.watcher import FileWatcher

_BUILT_IN = (Path(__file__).with_name("agents"), Path(__file__).with_name("formats"))
_MAX_BYTES = 64 * 1024


class ModelChoice(Model):
    id: str
    label: str


class Manifest(Model):
    """An `adapter.yaml`. A part is named `module:Class`, relative to the adapter's folder."""

    model_config = ConfigDict(extra="ignore")

    id: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    label: str
    # False for a source of evidence that is no agent itself.
    agent: bool = True
    # The agent's own folder, and the variable that moves it.
    home: str | None = None
    home_variable: str | None = None
    # The command that resumes a session, as words; `{id}` is the agent's own id for it.
    resume: list[str] = Field(default_factory=list)
    # The command that opens a session which runs in the background; `{id}` is the job's id.
    attach: list[str] = Field(default_factory=list)
    # A glob below the agent's folder that matches the transcript of the session `{id}`.
    transcript: str | None = None
    models: list[ModelChoice] = Field(default_factory=list)

    presence: str | None = None
    context_windows: str | None = None
    chat_provider: str | None = None
    runtime: str | None = None
    integration: str | None = None


@dataclass(frozen=True, slots=True)
class Adapter:
    manifest: Manifest
    folder: Path
    # The agent's own folders: the usual one first, then those of the setting `agent_dirs`.
    homes: tuple[Path, ...]

    def environment_of(self, sdk_uuid: str, files: Collection[str]) -> dict[str, str]:
        """Name the agent's folder that holds a session, unless the agent looks there by itself."""
        manifest = self.manifest
        if not manifest.home_variable or not self.homes:
            return {}
        home = self._home_of(sdk_uuid, files) if len(self.homes) > 1 else self.homes[0]
        # Claude Code looks for its login elsewhere once the variable is set, even to the default.
        is_default = manifest.home and home == Path(os.path.expanduser(manifest.home))
        return {} if is_default else {manifest.home_variable: str(home)}

    def _home_of(self, sdk_uuid: str, files: Collection[str]) -> Path:
        for home in self.homes:
            if any(file.startswith(f"{home}/") for file in files):
                return home
        pattern = (self.manifest.transcript or "").replace("{id}", glob.escape(sdk_uuid))
        holding = (home for home in self.homes if any(glob.iglob(pattern, root_dir=home)))
        return next(holding, self.homes[0])

    def load(self, part: str) -> Any:
        """Import the class that the manifest names for a part; None if it names none."""
        reference: str | None = getattr(self.manifest, part)
        if reference is None:
            return None
        module, _, name = reference.partition(":")
        package = f"{__package__}.{self.folder.parent.name}.{self.folder.name}"
        if self.folder.parent not in _BUILT_IN:
            package = f"agent_hub_adapter_{self.manifest.id}"
            spec = ModuleSpec(package, None, is_package=True)
            spec.submodule_search_locations = [str(self.folder)]
            sys.modules[package] = importlib.util.module_from_spec(spec)
        return getattr(importlib.import_module(f"{package}.{module}"), name)


def find_adapters(home: Home, settings: Settings) -> tuple[dict[str, Adapter], dict[str, str]]:
    """Read the built-in manifests and the user's. Return them by id, and the faults by path."""
    adapters, faults = {}, {}
    for root in (*_BUILT_IN, home.adapters):
        for path in sorted(root.glob("*/adapter.yaml")):
            try:
                manifest = Manifest.model_validate(yaml_text.load(read_text(path, _MAX_BYTES)))
                if manifest.id in adapters:
                    raise Invalid(f"there is already an adapter with the id {manifest.id}")
            except ValidationError as error:
                faults[str(path)] = explain(error)
            except (OSError, HubError) as error:
                faults[str(path)] = str(error)
            else:
                adapters[manifest.id] = Adapter(manifest, path.parent, _homes(manifest, settings))
    return adapters, faults


def _homes(manifest: Manifest, settings: Settings) -> tuple[Path, ...]:
    usual = os.environ.get(manifest.home_variable or "") or manifest.home
    given = filter(None, (usual, *settings.agent_dirs.get(manifest.id, ())))
    return tuple(dict.fromkeys(Path(os.path.abspath(os.path.expanduser(p))) for p in given))


@dataclass(frozen=True, slots=True)
class AdapterContext:
    """What every part of an adapter is built with."""

    adapter: Adapter
    home: Home
    settings: Settings
    sessions: "EvidenceIntake"
    projects: "Projects"
    processes: "ProcessTable"
    watcher: "FileWatcher"
    health: "Health"
    supervisor: "Supervisor"
    # For blocking reads of the agent's files.
    work: "WorkQueue"

    @property
    def agent(self) -> str:
        return self.adapter.manifest.id

    @property
    def homes(self) -> tuple[Path, ...]:
        return self.adapter.homes


class Adapters:
    """Builds each part once, at its first use. A broken one is reported, and harms no other."""

    def __init__(
        self,
        home: Home,
        settings: Settings,
        health: "Health",
        context_of: Callable[[Adapter], AdapterContext],
    ) -> None:
        self._health, self._context_of = health, context_of
        self.by_id, faults = find_adapters(home, settings)
        for path, fault in faults.items():
            health.problem(path, fault)
        self._parts: dict[tuple[str, str], Any] = {}
        self._faults: dict[tuple[str, str], str] = {}

    def manifests(self) -> list[Manifest]:
        return [adapter.manifest for adapter in self.by_id.values() if adapter.manifest.agent]

    def part(self, agent: str, part: str) -> Any:
        """Return an adapter's part. Raises NotFound if it has none, Unavailable if it is broken."""
        key, adapter = (agent, part), self.by_id.get(agent)
        if adapter is None or getattr(adapter.manifest, part) is None:
            raise NotFound(f"The agent {agent} has no adapter with a {part.replace('_', ' ')}.")
        if key not in self._parts and key not in self._faults:
            try:
                self._parts[key] = adapter.load(part)(self._context_of(adapter))
            except Exception as error:
                self._faults[key] = f"The {part} of {agent} can't be loaded: {error!r}"
                self._health.problem(f"{agent} {part}", self._faults[key])
        if key in self._faults:
            raise Unavailable(self._faults[key])
        return self._parts[key]

    def parts(self, part: str) -> dict[str, Any]:
        """Return that part of every adapter that has a working one, by agent."""
        found = {agent: self._optional(agent, part) for agent in self.by_id}
        return {agent: instance for agent, instance in found.items() if instance is not None}

    def faults(self, agent: str) -> list[str]:
        return [fault for (owner, _), fault in self._faults.items() if owner == agent]

    def windows(self, agent: str) -> "ContextWindows | None":
        windows: ContextWindows | None = self._optional(agent, "context_windows")
        return windows

    def resume(
        self,
        agent: str,
        sdk_uuid: str,
        folders: Sequence[str | None],
        *,
        job: str | None = None,
        files: Collection[str] = (),
    ) -> Resume | None:
        """Build the command for the first of `folders` that exists. `files` are the session's."""
        adapter = self.by_id.get(agent)
        if adapter is None or not adapter.manifest.resume:
            return None
        words, name = adapter.manifest.resume, sdk_uuid
        if job and adapter.manifest.attach:
            words, name = adapter.manifest.attach, job
        return Resume(
            tuple(word.replace("{id}", name) for word in words),
            next((folder for folder in folders if folder and os.path.isdir(folder)), None),
            adapter.environment_of(sdk_uuid, files),
        )

    def resume_command(self, agent: str, sdk_uuid: str, cwd: str | None) -> str | None:
        resume = self.resume(agent, sdk_uuid, [cwd])
        return resume.shell_line() if resume else None

    def _optional(self, agent: str, part: str) -> Any:
        try:
            return self.part(agent, part)
        except HubError:
            return None
