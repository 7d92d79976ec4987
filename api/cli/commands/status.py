import click

from agent_hub.api.cli.agents import print_agents
from agent_hub.api.cli.output import json_option, print_json, say
from agent_hub.api.client import Client


@click.command("status")
@click.option("--line", is_flag=True, help="Print one short line, for tmux or a shell prompt.")
@click.option("--all", "finished", is_flag=True, help="Add those that ended or died lately.")
@json_option
def command(line: bool, finished: bool, as_json: bool) -> None:
    """Show the live agents, those who need you first."""
    client = Client(timeout=2 if line else 30)
    if line:
        counts = client.get("/api/sessions/active")["counts"]
        if as_json:
            print_json({"counts": counts})
            return
        counts["waiting"] -= counts["dialog"]  # the user's own, such as /model
        counts["idle"] += counts["dialog"] - counts["unseen"]
        shown = ("waiting", "failed", "unseen", "working", "idle", "unknown")
        say(", ".join(f"{counts[name]} {name}" for name in shown if counts[name]) or "no agents")
        return
    answer = client.get("/api/sessions/active" if finished else "/api/presence/agents")
    agents = answer["sessions" if finished else "agents"]
    if as_json:
        print_json(answer)
        return
    if agents:
        print_agents(agents)
    else:
        say("No agent is live. Start Claude Code or Codex in any terminal, and it shows here.")
    indexing = client.get("/api/health")["indexing"]
    if indexing["done"] < indexing["total"]:
        say(f"Indexing the history: {indexing['done']} of {indexing['total']}.", err=True)
