"""The real agents' replies: priced by model and cached tokens, and counted once when copied."""

import json

import pytest

from tests.rig.board import Board
from tests.rig.hub import eventually
from tests.rig.real_agents import AgentRig
from tests.rig.real_codex import CodexRig
from tests.rig.spending import costs, usage

# How each goes on from its last session: in a fork, where its command line can make one.
GOING_ON = {
    "copilot": ["--continue"],
    "opencode": ["--continue", "--fork"],
    "gemini": ["--resume", "latest"],
    "qwen": ["--continue", "--fork-session"],
    "pi": ["--continue"],
}


def test_claude_resumed_and_forked_costs_what_it_says_itself(unstarted_hub, rig):
    def run(*options):
        process = rig.headless("SCRIPT: say one", "--output-format", "json", *options)
        return json.loads(process.communicate(timeout=120)[0])

    first = run()["session_id"]
    resumed, fork = run("--resume", first), run("--resume", first, "--fork-session")
    hub = unstarted_hub.start()
    assert usage(hub)["replies"] == 3
    # Claude Code's own figure for a fork includes what it took over.
    assert usage(hub)["cost_usd"] == pytest.approx(fork["total_cost_usd"])
    original = hub.get(f"/api/cognition/chat/{first}")["session"]
    assert original["cost_usd"] == pytest.approx(resumed["total_cost_usd"])


def test_codex_resumed_and_forked_counts_each_request_once(unstarted_hub):
    hub = unstarted_hub
    hub.configure(prices={"mock-model": {"input": 1000, "output": 0}})
    with CodexRig(hub.user_home, hub.project) as codex:
        first = codex.run("one")
        codex.run("two", "resume", first)
        fork = codex.run("three", "fork", first)
    assert costs(hub.start(), "agent") == {"codex": 3.6}
    listed = hub.get("/api/cognition/chats")["sessions"]
    assert {each["sdk_uuid"]: each["cost_usd"] for each in listed} == {first: 2.4, fork: 1.2}


def test_an_agent_started_on_a_task_spends_all_on_it(hub, rig):
    board = Board(hub)
    task = board.create("Mend the table")
    started = hub.cli("run", "--task", task, "--headless", "--json", cwd=hub.project)
    name = json.loads(started.stdout)["session_id"]
    spent = eventually(lambda: hub.wait_agent(session_id=name)["cost_usd"])
    board.wait(task, cost_usd=spent)
    assert costs(hub, "task") == {task: spent}


@pytest.mark.parametrize("name", GOING_ON)
def test_another_agents_two_cached_replies(unstarted_hub, name):
    hub = unstarted_hub
    hub.configure(prices={"*": {"input": 1000, "cache_read": 100, "output": 10_000}})
    with AgentRig(name, hub) as rig:
        for options in ([], GOING_ON[name]):
            command = ["run", *options] if name == "opencode" else [*options, "-p"]
            rig.run(*command, "SCRIPT: say cached")
    hub.start()
    [row] = eventually(lambda: usage(hub, by="model", since="2d")["rows"])
    assert row["key"] == ("gemini-2.5-pro" if name == "gemini" else "mock-model")
    assert (row["input_tokens"], row["cache_read_tokens"]) == (2400, 2000)
    assert row["cost_usd"] == pytest.approx(2 * (0.2 + 0.1 + 0.2))
