"""The agents that the hub knows, each from the `adapter.yaml` in its own folder."""

import glob
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from pydantic import ValidationError

from agent_hub.daemon.core.errors import HubError, Invalid, NotFound, Unavailable
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.model import explain
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.history.provider import ConversationSource
from agent_hub.daemon.presence.resume import Resume
from agent_hub.watchers.formats import yaml_text
from agent_hub.watchers.manifest import ACP_PACKAGE, Manifest
from agent_hub.watchers.system.files import read_text
from agent_hub.watchers.system.home import Home

if TYPE_CHECKING:
    from agent_hub.daemon.control.runtime import Runtime
    from agent_hub.daemon.control.screen import Screen
    from agent_hub.daemon.control.terminal import PeerInbox, TerminalControl
    from agent_hub.daemon.core.clock import Clock
    from agent_hub.daemon.core.health import Health
    from agent_hub.daemon.core.supervisor import Supervisor
    from agent_hub.daemon.core.work_queue import WorkQueue
    from agent_hub.daemon.inbox.ports import DialogSource
    from agent_hub.daemon.launch.ports import SessionMaker
    from agent_hub.daemon.presence.intake import EvidenceIntake
    from agent_hub.daemon.presence.ports import ContextWindows, PresenceSource
    from agent_hub.daemon.presence.projects import Projects
    from agent_hub.watchers.hooks.agent_setup import AgentSetup
    from agent_hub.watchers.system.processes import ProcessTable
    from agent_hub.watchers.system.watcher import FileWatcher, Watch

_BUILT_IN = (Path(__file__).with_name("agents"), Path(__file__).with_name("formats"))
_MAX_BYTES = 64 * 1024

T = TypeVar("T")


class Part(str, Generic[T]):
    """The manifest's key for a part of an adapter, with the port that the part implements."""

    __slots__ = ()


PRESENCE: "Part[PresenceSource]" = Part("presence")
CONTEXT_WINDOWS: "Part[ContextWindows]" = Part("context_windows")
CHAT_PROVIDER: "Part[ConversationSource]" = Part("chat_provider")
RUNTIME: "Part[Runtime]" = Part("runtime")
TERMINAL_CONTROL: "Part[TerminalControl]" = Part("terminal_control")
SCREEN: "Part[Screen]" = Part("screen")
PEER_INBOX: "Part[PeerInbox]" = Part("peer_inbox")
SESSION_MAKER: "Part[SessionMaker]" = Part("session_maker")
DIALOGS: "Part[DialogSource]" = Part("dialogs")


@dataclass(frozen=True, slots=True)
class Adapter:
    manifest: Manifest
    folder: Path
    # The agent's own folders: the usual one first, then those of the setting `agent_dirs`.
    homes: tuple[Path, ...]

    def environment_of(self, sdk_uuid: str | None, files: Collection[str]) -> dict[str, str]:
        """Name the agent's folder that holds a session, unless the agent looks there by itself.

        A new session, which has no id, goes into the usual folder.
        """
        manifest = self.manifest
        if not manifest.home_variable or not self.homes:
            return {}
        home = self._home_of(sdk_uuid, files) if sdk_uuid and self.homes[1:] else self.homes[0]
        # An agent may look for its login elsewhere once the variable is set, even to the default.
        is_default = manifest.home and home == Path(os.path.expanduser(manifest.home))
        named = home.parent if manifest.home_below_variable else home
        return {} if is_default else {manifest.home_variable: str(named)}

    def without_session(self, env: Mapping[str, str]) -> dict[str, str]:
        """Drop the variables that are set because the hub was started from inside this agent."""
        globs = (*self.manifest.child_variables, *self.manifest.session_variables)
        return {k: v for k, v in env.items() if not any(fnmatchcase(k, glob) for glob in globs)}

    def _home_of(self, sdk_uuid: str, files: Collection[str]) -> Path:
        for home in self.homes:
            if any(file.startswith(f"{home}/") for file in files):
                return home
        pattern = (self.manifest.transcript or "").replace("{id}", glob.escape(sdk_uuid))
        holding = (home for home in self.homes if any(glob.iglob(pattern, root_dir=home)))
        return next(holding, self.homes[0])

    def is_present(self) -> bool:
        return not self.manifest.only_with_home or any(map(os.path.isdir, self.homes))

    def has(self, part: Part[T]) -> bool:
        return getattr(self.manifest, part) is not None

    def load(self, part: Part[T]) -> "Callable[[AdapterContext], T] | None":
        """Import the class that the manifest names for a part; None if it names none."""
        found = self._import(getattr(self.manifest, part))
        return cast("Callable[[AdapterContext], T] | None", found)

    def setup_class(self) -> "type[AgentSetup]":
        """Import the `integration`, of an adapter that has one."""
        return cast("type[AgentSetup]", self._import(self.manifest.integration))

    def transcript_tokens(self, path: str) -> int | None:
        function = self._import(self.manifest.transcript_tokens)
        return cast(Callable[[str], int | None], function)(path) if function else None

    def _import(self, reference: str | None) -> object:
        if reference is None:
            return None
        module, _, name = reference.partition(":")
        if module.startswith(ACP_PACKAGE):
            return getattr(importlib.import_module(module), name)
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
                manifest = _built_in_manifest(path) if root in _BUILT_IN else _users_manifest(path)
                if manifest.id in adapters:
                    raise Invalid(f"there is already an adapter with the id {manifest.id}")
            except ValidationError as error:
                faults[str(path)] = explain(error)
            except (OSError, HubError) as error:
                faults[str(path)] = str(error)
            else:
                adapters[manifest.id] = Adapter(manifest, path.parent, _homes(manifest, settings))
    return adapters, faults


@cache
def _built_in_manifest(path: Path) -> Manifest:
    return Manifest.model_validate(yaml_text.load_shipped(read_text(path, _MAX_BYTES)))


def _users_manifest(path: Path) -> Manifest:
    return Manifest.model_validate(yaml_text.load(read_text(path, _MAX_BYTES)))


def read_manifests(home: Home) -> list[Manifest]:
    """Give the valid manifests, for a program that needs no part and no folder of an agent."""
    return [adapter.manifest for adapter in find_adapters(home, Settings())[0].values()]


def _homes(manifest: Manifest, settings: Settings) -> tuple[Path, ...]:
    moved = os.environ.get(manifest.home_variable or "")
    usual = os.path.join(moved, manifest.home_below_variable) if moved else manifest.home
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
    clock: "Clock"
    _adapters: "Adapters"

    def part(self, part: Part[T]) -> T:
        """Give another part of the same adapter, such as one that holds a connection for both."""
        return self._adapters.part(self.agent, part)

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
        context_of: Callable[..., AdapterContext],
    ) -> None:
        self._health, self._context_of = health, context_of
        self.by_id, faults = find_adapters(home, settings)
        for path, fault in faults.items():
            health.problem(path, fault)
        self._parts: dict[tuple[str, str], object] = {}
        self._faults: dict[tuple[str, str], str] = {}
        # The agents that are on this machine, and the news that one more is.
        self.present = [agent for agent, adapter in self.by_id.items() if adapter.is_present()]
        self.on_present: Listeners[[str]] = Listeners()
        self._awaited: dict[str, list[Watch]] = {}

    def watch_for_absent(self, watcher: "FileWatcher") -> None:
        """Notice when the folder of an agent that was not on this machine appears."""
        for agent in self.by_id.keys() - self.present:
            check = partial(self._check_present, agent)
            self._awaited[agent] = [watcher.watch_file(h, check) for h in self.by_id[agent].homes]
            check(None)

    def _check_present(self, agent: str, _: Path | None) -> None:
        if agent in self._awaited and self.by_id[agent].is_present():
            for watch in self._awaited.pop(agent):
                watch.close()
            self.present.append(agent)
            self.on_present.notify(agent)

    def manifests(self) -> list[Manifest]:
        return [adapter.manifest for adapter in self.by_id.values() if adapter.manifest.agent]

    def part(self, agent: str, part: Part[T]) -> T:
        """Return an adapter's part. Raises NotFound if it has none, Unavailable if it is broken."""
        key, adapter = (agent, str(part)), self.by_id.get(agent)
        if adapter is None or not adapter.has(part):
            raise NotFound(f"The agent {agent} has no adapter with a {part.replace('_', ' ')}.")
        if key not in self._parts and key not in self._faults:
            try:
                build = adapter.load(part)
                assert build is not None
                self._parts[key] = build(self._context_of(adapter, _adapters=self))
            except Exception as error:
                self._faults[key] = f"The {part} of {agent} can't be loaded: {error!r}"
                self._health.problem(f"{agent} {part}", self._faults[key])
        if key in self._faults:
            raise Unavailable(self._faults[key])
        return cast(T, self._parts[key])

    def working_part(self, agent: str, part: Part[T]) -> T | None:
        try:
            return self.part(agent, part)
        except HubError:
            return None

    def parts(self, part: Part[T]) -> dict[str, T]:
        """Return that part of every agent on this machine that has a working one."""
        found = {agent: self.working_part(agent, part) for agent in self.present}
        return {agent: instance for agent, instance in found.items() if instance is not None}

    def can(self, agent: str, part: Part[T]) -> bool:
        """Tell whether an agent has a working part. That of an absent agent is not tried."""
        if agent in self.present:
            return self.working_part(agent, part) is not None
        return self.by_id[agent].has(part)

    def faults(self, agent: str) -> list[str]:
        return [fault for (owner, _), fault in self._faults.items() if owner == agent]

    def windows(self, agent: str) -> "ContextWindows | None":
        return self.working_part(agent, CONTEXT_WINDOWS)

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
