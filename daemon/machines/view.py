"""The sessions and requests of all machines as one list. It is for showing, never for acting."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from agent_hub.daemon.inbox.questions import Question
from agent_hub.daemon.machines.names import split_id
from agent_hub.daemon.machines.service import Machines
from agent_hub.daemon.presence.agent import Agent, Lifecycle
from agent_hub.daemon.presence.session import list_order
from agent_hub.daemon.presence.sessions import Sessions

if TYPE_CHECKING:
    from agent_hub.daemon.machines.mirror import Mirror


class AllMachinesView:
    """Where a method takes `machine`, None means all of them."""

    def __init__(
        self, sessions: Sessions, questions: Callable[[], list[Question]], machines: Machines
    ) -> None:
        self._sessions, self._questions, self._machines = sessions, questions, machines

    def recent(self, machine: str | None = None) -> list[Agent]:
        """List the live sessions and those that finished lately, in the order of need."""
        is_here, mirrors = self._parts(machine)
        local = self._sessions.recent() if is_here else []
        remote = [agent for mirror in mirrors for agent in mirror.agents()]
        return sorted(local + remote, key=list_order) if remote else local

    def live(self, machine: str | None = None) -> list[Agent]:
        return [agent for agent in self.recent(machine) if agent.lifecycle.live]

    def questions(self, machine: str | None = None) -> list[Question]:
        """List the open requests, oldest first."""
        is_here, mirrors = self._parts(machine)
        local = self._questions() if is_here else []
        remote = [question for mirror in mirrors for question in mirror.questions()]
        return sorted(local + remote, key=lambda question: question.asked_at)

    def peek(self, id: str) -> Agent | None:
        """Give a live or lately finished session by a whole id."""
        mirror = self._mirror_of(id)
        return mirror.agent(id) if mirror else self._sessions.peek(id)

    def marks(self, id: str) -> list[tuple[float, Lifecycle]]:
        """List when each of a session's lifecycles began. If it is remote, only since the link."""
        mirror = self._mirror_of(id)
        return mirror.marks(id) if mirror else list(self._sessions.marks(id))

    def edits(self, id: str) -> dict[str, float]:
        """Say when a session last edited each file. A remote one tells only of its collisions."""
        if (mirror := self._mirror_of(id)) and (agent := mirror.agent(id)):
            return {collision.path: agent.since for collision in agent.collisions}
        return self._sessions.edits(id)

    def _mirror_of(self, id: str) -> "Mirror | None":
        remote = self._machines.remotes.get(split_id(id)[1] or "")
        return remote.mirror if remote and remote.mirror.visible else None

    def _parts(self, machine: str | None) -> tuple[bool, list["Mirror"]]:
        if machine is None:
            return True, [remote.mirror for remote in self._machines.shown()]
        remote = self._machines.find(machine)
        return remote is None, [remote.mirror] if remote else []
