"""The status files that a plugin keeps, one for each session of each process."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from agent_hub.daemon.core.errors import HubError, Invalid
from agent_hub.daemon.presence.agent import WaitingFor
from agent_hub.daemon.presence.evidence import Doing, Process, Status, Subject
from agent_hub.watchers.adapters import AdapterContext
from agent_hub.watchers.formats.report_file import ReportFile
from agent_hub.watchers.hooks.linked_plugin import status_folder
from agent_hub.watchers.system.watch import Watch

_DOING = {"working": Doing.WORKING, "waiting": Doing.WAITING, "idle": Doing.IDLE}


class PluginStatuses:
    def __init__(
        self, context: AdapterContext, on_session: Callable[[str, str | None], object]
    ) -> None:
        """`on_session` gets the id of each session that is reported, and its transcript's path."""
        self._context, self._on_session = context, on_session
        self._folder = status_folder(context.home.root, context.agent)
        context.sessions.on_reaped(lambda _, sources: self._remove(sources))

    def watch(self) -> Watch:
        return self._context.watcher.watch(self._folder, self._read)

    def reports(self, pid: int, sdk_uuid: str) -> bool:
        """Tell whether the plugin in a process says that it holds a session."""
        said = self._context.sessions.said(str(self._folder / f"{pid}-{sdk_uuid}.json"))
        return isinstance(said, Status) and not (said.withdrawn or said.released)

    def _read(self, path: Path) -> None:
        if path.suffix != ".json":
            return
        sessions, fault = self._context.sessions, None
        try:
            file = ReportFile(path)
            name, status = _parse(file)
        except FileNotFoundError:
            sessions.withdraw(str(path))
        except (OSError, HubError) as error:
            fault = str(error)
        else:
            sessions.report(str(path), Subject(self._context.agent, name), status)
            self._on_session(name, file.hint("transcript") or None)
        self._context.health.skip(path, fault)

    def _remove(self, sources: list[str]) -> None:
        """Delete the files of a session that finished long ago, as its process could not."""
        for path in map(Path, sources):
            if path.parent == self._folder:
                with contextlib.suppress(OSError):
                    path.unlink()


def _parse(file: ReportFile) -> tuple[str, Status]:
    name, pid, at = file.name("session"), file.pid("pid"), file.stamp("at", unit=0.001)
    if not (name and pid and at):
        raise Invalid("it lacks `session`, `pid` or `at`")
    shared, waits_for = file.flag("shared"), file.hint("waiting_for")
    return name, Status(
        Process(pid, file.text("start"), at, file.text("host"), file.text("pid_ns")),
        at,
        _DOING.get(file.hint("state")),
        next((kind for kind in WaitingFor if kind == waits_for), None),
        released=file.text("released"),
        shared=shared,
        cwd=file.folder("cwd"),
        started_at=file.stamp("started_at", unit=0.001),
        terminal_pid=pid if shared else None,
    )
