"""What becomes of a task whose owner is gone. `releaser.py` acts on these rules."""

from enum import StrEnum

from agent_hub.daemon.board.model import Owner, Task, TaskStatus
from agent_hub.daemon.core.model import Model
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.presence.agent import Agent, Lifecycle


class Ownership(StrEnum):
    HELD = "held"
    # The hub took the task away. If the session is resumed, it gets the task back.
    RELEASED = "released"
    # The file names the session only as its last mover. Should someone start the task by editing
    # `status`, that session must not pass for its owner.
    LEFT = "left"


class Claim(Model):
    """The hub's note on the session that it last wrote into a task."""

    # None for an agent that the hub could not name.
    session_id: str | None
    tenure: Ownership = Ownership.HELD
    # The sessions that held it before in the same process. Their edits count as the owner's.
    forebears: tuple[str, ...] = ()
    # For how many seconds a running daemon has seen the owner gone.
    absent: float = 0.0
    # How many files the owner left uncommitted. None until the hub has looked.
    uncommitted: int | None = None

    def covers(self, task: Task) -> bool:
        """Tell whether the file still says what the hub wrote; the file is the truth."""
        named = task.agent_session == self.session_id
        return self.tenure is Ownership.HELD and task.status.held and named


def holder(task: Task, claim: Claim | None) -> str | None:
    """Return the session that holds a task, as its file names it."""
    name = task.agent_session
    if not task.status.held or not name or name == "human" or name.startswith("ses-system-"):
        return None
    left = claim is not None and claim.tenure is Ownership.LEFT and claim.session_id == name
    return None if left else name


def grace(lifecycle: Lifecycle, settings: Settings) -> float:
    dead = lifecycle is Lifecycle.DEAD
    return settings.reclaim_grace_seconds if dead else settings.reclaim_ended_seconds


def departure(lifecycle: Lifecycle) -> str:
    return "died" if lifecycle is Lifecycle.DEAD else "exited"


def owner(
    name: str, task: Task, agent: Agent | None, claim: Claim | None, release_at: float | None
) -> Owner:
    """Describe a task's owner. A session that the hub has never seen is `unknown`, not gone."""
    if agent is None:
        return Owner(session_id=name, lifecycle=Lifecycle.UNKNOWN)
    result = Owner(session_id=agent.session_id, agent=agent.agent, lifecycle=agent.lifecycle)
    if agent.lifecycle.live:
        return result
    gone = f"Its owner {departure(agent.lifecycle)}"
    if claim is None or not claim.covers(task):
        result.note = f"{gone}. It was not claimed through the hub, so it stays until it is moved."
        return result
    result.releasable = True
    if task.status is TaskStatus.TESTING:
        result.orphaned, result.note = True, f"{gone} while it was in testing."
    elif claim.uncommitted:
        files = "1 file" if claim.uncommitted == 1 else f"{claim.uncommitted} files"
        result.orphaned, result.note = True, f"{gone} and left {files} uncommitted."
    else:
        result.note = f"{gone}. It returns to the icebox unless the session is resumed."
        result.release_at = release_at
    return result
