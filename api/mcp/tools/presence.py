"""Who else is at work. The rows are the daemon's own Agents, so no verdict is made here."""

from collections import Counter

from pydantic import Field

from agent_hub.api.mcp.toolset import Call, Toolset
from agent_hub.daemon.core.model import Input
from agent_hub.watchers.formats.fields import Json

tools = Toolset()


class PresenceFilter(Input):
    agent: str | None = Field(default=None, description="Only this kind, as a row's `agent`.")
    all_projects: bool = False


@tools.add("cos_presence_query", read_only=True)
def presence(call: Call, args: PresenceFilter) -> Json:
    """List the project's agent sessions, live or lately finished: the state of each, what it is
    doing and the task that it holds."""
    rows = [
        agent
        for agent in call.get("/api/sessions/active", project=None)["sessions"]
        if args.all_projects or agent["project"] == call.project
        if not args.agent or args.agent.lower() == agent["agent"]
    ]
    return {
        "you": call.session_id,
        # The rows come with those who need the user first, so each kind shows its most pressing.
        "agent_states": {agent["agent"]: agent["lifecycle"] for agent in reversed(rows)},
        "session_states": rows,
        "session_counts": Counter(agent["lifecycle"] for agent in rows),
        "scope": "all_projects" if args.all_projects else "per_project",
        "root": call.project,
    }
