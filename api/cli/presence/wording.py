"""Formats an Agent for the terminal. It shows what the daemon says, and derives nothing."""

import os
import time

from agent_hub.api.cli.machines.wording import unreachable
from agent_hub.api.cli.output import print_table
from agent_hub.daemon.core.text import duration, one_line
from agent_hub.watchers.formats.fields import Json

Agent = Json

# The commands import no model, to start fast; a test compares this with `Lifecycle`.
LIFECYCLES = ("waiting", "failed", "working", "idle", "unknown", "ended", "dead")
_COLOURS = {"waiting": "yellow", "failed": "red", "working": "green", "dead": "red"}
NAME_HEADERS = ("TASK", "BRANCH", "TITLE")
_NAME_WIDTH = 40


def is_remote(agent: Agent) -> bool:
    return "@" in agent["session_id"]


def is_current(agent: Agent) -> bool:
    """Tell whether its machine answers. If not, its state is the last that was heard."""
    return bool(agent.get("reachable", True))


def state(agent: Agent) -> str:
    return f"{agent['lifecycle']}{'?' if not is_current(agent) else '*' if agent['unseen'] else ''}"


def name_cells(agent: Agent) -> list[str | None]:
    given = (agent.get(field) for field in ("task", "branch", "title"))
    return [one_line(name, _NAME_WIDTH) if name else None for name in given]


def names(agent: Agent) -> str:
    """Give a session's id, then its task, branch and title as far as it has them."""
    title = agent["title"] and f'"{one_line(agent["title"], 80)}"'
    known = ", ".join(one_line(name) for name in (agent["task"], agent["branch"], title) if name)
    return f"{agent['session_id']} ({known})" if known else str(agent["session_id"])


def sentence(agent: Agent) -> str:
    """Give a waiting agent's question, a working agent's action, or else the last reply."""
    reply = agent["last_reply"] if agent["lifecycle"] == "idle" else None
    return str(agent["activity"] or reply or agent["reason"])


def _row_sentence(agent: Agent) -> str:
    return sentence(agent) if is_current(agent) else f"({unreachable(agent)}) {sentence(agent)}"


def just_died(active: Json) -> list[Agent]:
    """Pick those that just died from the answer of `/api/sessions/active`."""
    ids = set(active.get("just_died", ()))
    return [agent for agent in active["sessions"] if agent["session_id"] in ids]


def collisions(agent: Agent) -> list[str]:
    """Word each of an agent's collisions, in the same way for every agent that is part of it."""
    return [
        f"Collision: {collision['path']} has uncommitted edits by "
        f"{' and '.join(sorted([agent['session_id'], *collision['session_ids']]))}."
        for collision in agent["collisions"]
    ]


def print_agents(agents: list[Agent], *, machines: bool = False) -> None:
    """`machines` adds a column that names each agent's machine."""
    now = time.time()
    rows = [
        (
            state(agent),
            duration(now - agent["since"]),
            agent["session_id"],
            *([agent["machine"]] if machines else []),
            os.path.basename(agent["project"] or "") or None,
            "N/A" if agent["context_pct"] is None else f"{agent['context_pct']:.0f}%",
            *name_cells(agent),
            _row_sentence(agent),
        )
        for agent in agents
    ]
    place = ("MACHINE", "PROJECT") if machines else ("PROJECT",)
    headers = ("STATE", "FOR", "SESSION", *place, "CONTEXT", *NAME_HEADERS, "WHAT")
    greyed = {number for number, agent in enumerate(agents) if not is_current(agent)}
    print_table(headers, rows, _COLOURS | {"idle*": "cyan"}, greyed)
