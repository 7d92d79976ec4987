"""What `agent-hub status` prints. It runs in shell prompts, so it imports as little as it can."""

import contextlib

from agent_hub.api.cli.machines.wording import is_lost, other_machines, warn_of_lost
from agent_hub.api.cli.output import print_json, say
from agent_hub.api.cli.presence.wording import collisions, is_current, just_died, print_agents
from agent_hub.api.cli.usage.wording import current_limits, limit_line
from agent_hub.api.client import Client
from agent_hub.daemon.core.errors import HubError

# The flags and their help. Both the entry point and the click command read this table.
FLAGS = {
    "--line": "Print one short line, for tmux or a shell prompt.",
    "--all": "Add all that ended or died in the last hour.",
    "--json": "Print JSON.",
}


def print_status(flags: set[str]) -> None:
    line, finished, as_json = "--line" in flags, "--all" in flags, "--json" in flags
    client = Client(timeout=2 if line else 30)
    if line:
        counts = client.get("/api/sessions/active")["counts"]
        if as_json:
            print_json({"counts": counts})
            return
        counts["waiting"] -= counts["dialog"]  # a dialog that the user opened, such as /model
        counts["idle"] += counts["dialog"] - counts["unseen"]
        shown = ("waiting", "failed", "unseen", "working", "idle", "unknown")
        parts = [f"{counts[name]} {name}" for name in shown if counts[name]]
        if died := counts.get("just_died"):
            parts.append(f"{died} dead")
        if files := counts.get("collisions"):
            parts.append(f"{files} collision{'s' if files > 1 else ''}")
        if lost := [machine["name"] for machine in other_machines(client) if is_lost(machine)]:
            parts.append(f"{lost[0] if len(lost) == 1 else f'{len(lost)} machines'} unreachable")
        near = [
            f"{it['label']} {it['used_pct']:.0f}%" for it in current_limits(client) if it["near"]
        ]
        say(", ".join([*(parts or ["no agents"]), *near]))
        return
    if as_json:
        listed = client.get("/api/sessions/active" if finished else "/api/presence/agents")
        limits = current_limits(client)
        print_json(listed | {"limits": limits} if limits else listed)
        return
    active = client.get("/api/sessions/active")
    agents, machines = active["sessions"], other_machines(client)
    if not finished:
        agents = [agent for agent in agents if agent["group"] != "finished"] + just_died(active)
    if agents:
        print_agents(agents, machines=bool(machines))
        if any(agent["unseen"] and is_current(agent) for agent in agents):
            say("* It finished a turn that you have not seen.", err=True)
        for warning in dict.fromkeys(line for agent in agents for line in collisions(agent)):
            say(warning)
    else:
        say("No agent is live. Start one in any terminal, and it shows here.")
    for limit in current_limits(client):
        say(limit_line(limit))
    warn_of_lost(machines)
    health = client.get("/api/health")
    if notice := health.get("archive", {}).get("notice"):
        say(notice, err=True)
        with contextlib.suppress(HubError):  # an agent that reads it has not told the user
            client.delete("/api/archive/notice")
    indexing = health["indexing"]
    if indexing["done"] < indexing["total"]:
        say(f"Indexing the history: {indexing['done']} of {indexing['total']}.", err=True)
