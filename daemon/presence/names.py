"""Which session a user means by a loose name: the end of an id, a title, a branch or a task."""

from collections.abc import Awaitable, Callable, Sequence
from enum import Enum, auto

from agent_hub.daemon.core.errors import Conflict, NotFound
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.identity import Identity

# A shorter end of an id could fit by chance.
MIN_END = 4
_MAX_LISTED = 10


class NameUse(Enum):
    """What is to be done to the named session. The more harmful, the stricter the match."""

    LOOK = auto()
    ACT = auto()
    MERGE = auto()
    RESUME = auto()
    FORGET = auto()


def fits(name: str, agent: Agent) -> bool:
    """A title or a task may be in any letter case. No part of one fits."""
    if not (folded := _folded(name)):
        return False
    # The id of another machine's session ends in `@` and the machine's name.
    ids = (id.partition("@")[0] for id in Identity.of(agent).names)
    return (
        name == agent.branch
        or folded in (_folded(agent.title), _folded(agent.task))
        or (len(name) >= MIN_END and any(id.endswith(name) for id in ids))
    )


def candidates(name: str, recent: Sequence[Agent], purpose: NameUse) -> list[Agent]:
    """List the sessions that a loose name may mean, among the live and the just finished."""
    fitting = [agent for agent in recent if fits(name, agent)]
    live = [agent for agent in fitting if agent.lifecycle.live]
    finished = [agent for agent in fitting if not agent.lifecycle.live]
    if purpose is NameUse.RESUME:
        return finished or live
    if purpose is NameUse.LOOK or not live:
        return live or finished
    if purpose is NameUse.FORGET:
        return fitting
    # Projects share names such as `main` and TASK-001. If the session that the user has in mind
    # has just ended, its name must not pass to one that does other work.
    places = {_place(agent, purpose) for agent in live}
    return live + [agent for agent in finished if _place(agent, purpose) not in places]


async def find_session(
    name: str,
    purpose: NameUse,
    recent: Sequence[Agent],
    by_id: Callable[[str], Awaitable[Identity]],
) -> str:
    """Give the hub id of the one session that a name means. Raises NotFound or Conflict.

    `by_id` finds a session of any age by a whole id or the start of one.
    """
    found = candidates(name, recent, purpose)
    try:
        identity = await by_id(name)
    except NotFound:
        return _only(name, found, purpose).session_id
    except Conflict as several:
        if not found:
            raise
        raise Conflict(f"{several} It also fits:{_listed(found)}") from None
    others = [agent for agent in found if agent.session_id != identity.session_id]
    if others and name not in identity.names and purpose is not NameUse.LOOK:
        raise Conflict(
            f"{name} is the start of an id of {identity.session_id}, and it also fits another "
            f"session. Name the one that you mean by its whole id:{_listed(others)}"
        )
    return identity.session_id


def _only(name: str, found: list[Agent], purpose: NameUse) -> Agent:
    shown = one_line(name, 80)
    if not found:
        raise NotFound(
            f"No session has the id {shown}, and no live one has that title, branch or task. "
            "`agent-hub status --all` lists them."
        )
    if len(found) > 1:
        raise Conflict(f"Several sessions fit {shown}. Name one by its id:{_listed(found)}")
    if purpose in (NameUse.ACT, NameUse.FORGET) and not found[0].lifecycle.live:
        raise NotFound(
            f"No live session fits {shown}. If you mean this one, name it by its id:"
            f"{_listed(found)}"
        )
    return found[0]


def _listed(agents: list[Agent]) -> str:
    lines = [
        (agent.session_id, agent.lifecycle, agent.project, agent.branch, agent.task, agent.title)
        for agent in agents[:_MAX_LISTED]
    ]
    text = "".join(
        "\n  " + "  ".join(one_line(fact, 80) for fact in line if fact) for line in lines
    )
    return text + (f"\n  and {len(agents) - len(lines)} more" if len(agents) > len(lines) else "")


def _place(agent: Agent, purpose: NameUse) -> str | None:
    return (agent.worktree if purpose is NameUse.MERGE else None) or agent.project or agent.cwd


def _folded(text: str | None) -> str:
    return " ".join((text or "").split()).casefold()
