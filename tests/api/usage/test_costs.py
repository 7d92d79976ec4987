"""Costs, through a real daemon."""

import json
import shutil
import subprocess
import sys
import time
from datetime import datetime

import pytest

from tests.rig import rollouts
from tests.rig.board import Board
from tests.rig.hub import eventually
from tests.rig.spending import PRICES, costs, spend, usage
from tests.rig.stand_ins import assistant, user
from tests.rig.transcripts import Script


def epoch(text):
    return datetime.fromisoformat(text).timestamp()


def chat(hub, *replies, cwd="/code/app", **fields):
    script = Script.under(hub.claude_dir, cwd)
    for record in (user("go", at=1_700_000_000), *replies):
        script.record(record["type"], **record, **fields)
    return script


def chats(hub):
    hub.wait_indexed()
    return {each["sdk_uuid"]: each for each in hub.get("/api/cognition/chats")["sessions"]}


def test_each_request_has_the_list_price_of_its_cache_size_date_and_speed(unstarted_hub):
    hub, june, february = unstarted_hub, epoch("2026-06-01T12:00Z"), epoch("2026-02-20T12:00Z")

    def reply(model, at, **used):
        return assistant("ok", at=at, model=model, usage={"output_tokens": 1000} | used)

    cached = {"cache_read_input_tokens": 100_000, "cache_creation_input_tokens": 30_000}
    cached["cache_creation"] = {"ephemeral_1h_input_tokens": 20_000}
    sonnet = "claude-sonnet-4-5-20250929"
    expected = {
        chat(hub, reply(sonnet, june, input_tokens=10_000, **cached)): 0.2325,
        # The two lie in one quarter of an hour, and only the second has a long context.
        chat(hub, *(reply(sonnet, june, input_tokens=n) for n in (200_000, 300_000))): 2.4375,
        chat(hub, reply("claude-opus-4-6", february, input_tokens=300_000)): 3.0375,
        chat(hub, reply("claude-opus-4-6", june, input_tokens=300_000)): 1.525,
        chat(hub, reply("claude-opus-5-6", june, input_tokens=1000, speed="fast")): 0.048,
    }
    found = chats(hub.start())
    assert [found[script.sdk_uuid]["cost_usd"] for script in expected] == list(expected.values())
    assert usage(hub)["cost_usd"] == pytest.approx(sum(expected.values()))


def test_an_unknown_model_is_null_and_named_until_the_user_gives_it_a_price(unstarted_hub):
    hub = unstarted_hub
    unknown = chat(hub, spend(2))
    mixed = chat(hub, spend(3), spend(1000, "claude-opus-4-7"))
    found = chats(hub.start())
    assert [found[unknown.sdk_uuid][key] for key in ("cost_usd", "unpriced")] == [
        None,
        ["house-model"],
    ]
    assert found[mixed.sdk_uuid]["unpriced"] == usage(hub)["unpriced"] == ["house-model"]
    assert costs(hub, "model") == {"claude-opus-4-7": 5.000025, "house-model": None}
    said = hub.cli("usage", "--by", "model").stdout
    assert "$5.00+" in said and "N/A" in said and "No price is known for house-model" in said
    assert "estimate at list prices" in said
    assert "cost: no price for house-model" in hub.cli("show", unknown.sdk_uuid).stdout
    assert "$5.00+" in hub.cli("usage", "--agent", "Claude").stdout
    assert hub.cli("usage", "--agent", "codex").stdout == "Nothing was used yet.\n"
    assert "no agent 'cluade'" in hub.cli("usage", "--agent", "cluade", check=False).stderr

    hub.stop()
    index = (hub.home / "index.db").stat().st_ino
    (hub.home / "config.yaml").write_text(
        "prices:\n  House-*: {Input: $1000, output: 0}\n  claude-opus-4-7: {input: 0, output: 0}\n"
    )
    assert costs(hub.start(), "model") == {"house-model": 5, "claude-opus-4-7": 0}
    assert usage(hub)["unpriced"] == [] and (hub.home / "index.db").stat().st_ino == index


@pytest.mark.parametrize(
    ("config", "fault"),
    [
        ("prices:\n  m: {input: 1}", "line 2: prices.m.output: it is required"),
        ("prices:\n  m:\n    input: -1\n    output: 1", "line 3: prices.m.input: it must be at"),
        ("prices:\n  m: {input: 1, output: 1, cache_reed: 1}", "did you mean cache_read?"),
        ("limit_warning_pct: 0.9", "limit_warning_pct: it must be at least 1"),
    ],
)
def test_a_wrong_setting_is_named(unstarted_hub, config, fault):
    (unstarted_hub.home / "config.yaml").write_text(config)
    assert fault in unstarted_hub.cli("serve", check=False).stderr


def test_copied_history_counts_once_and_for_the_original(unstarted_hub):
    hub, shared = unstarted_hub, spend(1, at=1_790_000_000)
    hub.configure(prices=PRICES)
    original = chat(hub, shared, spend(2))
    original.subagent("helper").record("assistant", **spend(4))
    parent = {"sessionId": original.sdk_uuid}
    fork = chat(hub, shared, spend(8, at=1_790_000_100), cwd="/code/other", forkedFrom=parent)
    found = chats(hub.start())
    assert [found[each.sdk_uuid]["cost_usd"] for each in (original, fork)] == [7, 8]
    assert costs(hub, "project") == {"/code/other": 8, "/code/app": 7}
    assert (usage(hub)["cost_usd"], usage(hub)["replies"]) == (15, 4)
    listed = hub.get("/api/projects", cost="true")["projects"]
    assert {each["root"]: each["cost_usd"] for each in listed} == costs(hub, "project")
    assert hub.get(f"/api/sessions/{original.sdk_uuid}")["cost_usd"] == 7

    hub.post("/api/history/forget", {"session": original.sdk_uuid})
    assert chats(hub)[fork.sdk_uuid]["cost_usd"] == usage(hub)["cost_usd"] == 9


def test_a_chat_costs_the_same_from_the_archive_and_when_its_file_is_back(unstarted_hub):
    hub = unstarted_hub
    hub.configure(prices=PRICES)
    script = chat(hub, spend(1), spend(2))
    script.subagent("helper").record("assistant", **spend(4))
    saved = script.path.read_bytes()

    def check(archived):
        eventually(lambda: chats(hub).get(script.sdk_uuid, {}).get("archived") is archived)
        eventually(lambda: chats(hub)[script.sdk_uuid]["cost_usd"] == usage(hub)["cost_usd"] == 7)

    hub.start().wait_archived()
    check(archived=False)
    shutil.rmtree(script.path.with_suffix(""))
    script.path.unlink()
    check(archived=True)
    hub.stop()
    for path in hub.home.glob("index.db*"):
        path.unlink()
    hub.start()
    check(archived=True)
    script.path.write_bytes(saved)
    check(archived=False)


def test_codex_totals_that_come_again_count_once_under_each_requests_model(unstarted_hub):
    hub = unstarted_hub
    hub.configure(prices={name: {"input": 1000, "output": 0, "cache_read": 0} for name in "ab"})

    def model(name):
        return {"type": "turn_context", "payload": {"model": name}}

    first, second = rollouts.tokens((2000, 2), (2000, 2)), rollouts.tokens((6000, 2), (8000, 4))
    rollout = rollouts.Rollout(hub.user_home / ".codex").append(rollouts.prompt("go"))
    rollout.append(model("a"), first, first, model("b"), second, second, first, second)
    assert costs(hub.start(), "model") == {"b": 3, "a": 1}
    rollout.append(first, second, rollouts.tokens((10_000, 2), (18_000, 6)))
    eventually(lambda: costs(hub, "model") == {"b": 8, "a": 1})


def test_days_are_local_days(unstarted_hub):
    hub = unstarted_hub
    hub.env["TZ"] = "NPT-5:45"
    hub.configure(prices=PRICES)
    midnight = epoch("2026-03-02T00:00+05:45")
    chat(hub, spend(1, at=midnight - 1), spend(2, at=midnight), spend(4))
    days = costs(hub.start(), "day")
    assert days == {"2026-03-01": 1, "2026-03-02": 2, usage(hub)["today"]: 4}
    assert usage(hub, since="2026-03-02")["cost_usd"] == 6
    assert json.loads(hub.cli("usage", "--since", "7D", "--json").stdout)["cost_usd"] == 4
    assert "'soon' is no day" in hub.cli("usage", "--since", "soon", check=False).stderr


def test_a_session_that_works_on_two_tasks_is_split_between_them(unstarted_hub, stand_in):
    hub = unstarted_hub
    hub.configure(prices=PRICES)
    board, stream = Board(hub.start()), hub.stream()
    first, second = board.create("First"), board.create("Second")
    agent, other = stand_in().status("busy"), stand_in().status("busy")
    name, other_name = (hub.wait_agent(pid=each.pid)["session_id"] for each in (agent, other))

    def work(who, dollars):
        # A reply's time has whole milliseconds, and must not seem to precede the move.
        who.append(user("go"), spend(dollars, at=(at := time.time() + 0.002)))
        eventually(lambda: time.time() > at)

    work(agent, 1)
    board.move(first, "in_progress", by=name)
    work(agent, 2)
    helper = Script(agent.transcript, str(hub.project)).subagent("helper")
    helper.record("assistant", **spend(4))
    board.move(second, "in_progress", by=name, bypass_wip=True)
    work(agent, 8)
    board.move(second, "complete", by=name, force=True)
    work(agent, 16)
    board.move(first, "in_progress", by=other_name, force=True)
    work(agent, 32)
    work(other, 64)

    stream.wait("agent", lambda it: (it["session_id"], it["cost_usd"]) == (name, 63))
    stream.wait("task", lambda it: (it["id"], it["cost_usd"]) == (first, 86))
    assert costs(hub, "task") == {first: 86, second: 8, None: 33}
    assert usage(hub)["cost_usd"] == 127
    assert f"{first} (project) First" in hub.cli("usage", "--by", "task").stdout

    hub.restart()
    board.wait(first, cost_usd=86)
    assert board.task(second)["cost_usd"] == 8 and "cost" not in board.file(second).read_text()
    hub.wait_agent(session_id=name, cost_usd=63)
    assert "$86.00 (an estimate" in hub.cli("task", "show", first, cwd=hub.project).stdout

    other.exit()
    hub.wait_agent(session_id=other_name, lifecycle="ended")
    hub.post("/api/history/forget", {"session": other_name})
    board.wait(first, cost_usd=22)


def test_the_daemon_does_not_load_the_price_list():
    code = "import sys, agent_hub.api.serve, agent_hub.api.wiring; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "agent_hub.daemon.usage.prices" in loaded and "genai_prices" not in loaded
