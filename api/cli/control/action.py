"""What `interrupt`, `stop` and `resume` share."""

from agent_hub.api.cli.output import print_json, say
from agent_hub.api.client import Client, segment

# The daemon answers once the agent has obeyed, and an agent can take most of a minute to start.
ACTION_SECONDS = 120


def act(action: str, session: str, as_json: bool) -> None:
    agent = Client(timeout=ACTION_SECONDS).post(f"/api/sessions/{segment(session)}/{action}")
    if as_json:
        print_json(agent)
    elif action == "resume":
        name = agent["session_id"]
        say(f"{name} is live in a new tmux window. To go there: agent-hub jump {name}")
    else:
        say(f"{agent['session_id']} is {agent['lifecycle']}: {agent['reason']}.")
