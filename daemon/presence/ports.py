"""What presence asks of the outside world. Other areas declare their ports beside their models."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from agent_hub.daemon.presence.agent import Action, Agent, Terminal
from agent_hub.daemon.presence.context import ContextWindow
from agent_hub.daemon.presence.evidence import Liveness, Process
from agent_hub.daemon.presence.resume import Resume


@dataclass(frozen=True, slots=True)
class Place:
    """Where a folder belongs."""

    # The main checkout of its repository, else the folder itself.
    project: str
    # The checkout that holds it. None outside a repository.
    worktree: str | None = None
    branch: str | None = None


@dataclass(frozen=True, slots=True)
class AvailableActions:
    """The Agent's fields that say what the user can do to it."""

    can: list[Action]
    cannot: dict[Action, str]
    takes_peer_messages: bool


class Actions(Protocol):
    def offer(self, agent: Agent, *, shared: bool) -> AvailableActions: ...


class Processes(Protocol):
    def probe(self, process: Process) -> Liveness:
        """Ask the OS. A process found alive is watched from then on, for `on_exit`."""

    def on_exit(self, callback: Callable[[int], None]) -> None: ...

    def is_suspended(self, pid: int) -> bool: ...

    def was_terminated(self, process: Process) -> bool:
        """Tell whether the hub has sent it SIGTERM, as `stop` may."""

    def cwd(self, pid: int) -> str | None: ...

    def terminal(self, pid: int) -> Terminal | None: ...


class PresenceSource(Protocol):
    """An adapter's `presence`: it watches the agent's files and reports to `EvidenceIntake`."""

    async def run(self, ready: Callable[[], None]) -> None:
        """Report what is there now, call `ready`, and go on until cancelled.

        If it raises it is run again after a pause, so it closes its watches in a `finally`.
        """


@runtime_checkable
class ResumeListener(Protocol):
    """A `PresenceSource` whose agent may give no sign of having resumed a session."""

    def resumed(self, sdk_uuid: str, cwd: str, process: Process) -> None:
        """Take note that the hub has started this process on the session."""


class ContextWindows(Protocol):
    """An adapter's `context_windows`. Without one, its sessions show no percentage."""

    def candidates(
        self, model: str | None, cwd: str | None, pid: int | None
    ) -> Sequence[ContextWindow]:
        """List the windows that the session may have, most likely first."""


class Agents(Protocol):
    """What the adapters' manifests tell the core."""

    def windows(self, agent: str) -> ContextWindows | None: ...

    def resume(
        self,
        agent: str,
        sdk_uuid: str,
        folders: Sequence[str | None],
        *,
        job: str | None = None,
        files: Collection[str] = (),
    ) -> Resume | None: ...
