from types import SimpleNamespace

import pytest

from agent_hub.daemon.history.digest import Transcript
from agent_hub.watchers.agents.claude.chats import ClaudeChats
from agent_hub.watchers.agents.claude.digest import digest
from tests.rig.transcripts import MODEL, Script


@pytest.fixture
def script(tmp_path):
    return Script.under(tmp_path)


def whole(script, subagent=""):
    return digest(Transcript(str(script.path), script.sdk_uuid, subagent), None, 1 << 30)


def test_only_prompts_replies_and_tool_inputs_and_output_are_passages(script):
    script.prompt("ask")
    script.prompt("caveat", isMeta=True)
    script.reply({"type": "thinking", "thinking": "private"})
    script.call("Bash", {"command": "ls", "more": [{"deep": "down"}], "timeout": 5})
    script.result("output", toolUseResult={"stdout": "output"})
    script.answer("Which?", "SQLite")
    script.prompt("<command-name>/goal</command-name><command-args>win</command-args>")
    script.reply("said")
    found = whole(script)
    assert [(passage.kind, passage.text) for passage in found.passages] == [
        ("prompt", "ask"),
        ("tool", "ls\ndown"),
        ("output", "output"),
        ("tool", "Which?\nChoice"),
        ("prompt", "SQLite"),
        ("prompt", "/goal win"),
        ("reply", "said"),
    ]
    assert (found.facts.prompts, found.facts.tool_calls) == (1, 2)
    assert [(one.call_id, one.answers[0].answer) for one in found.rounds] == [("toolu_q", "SQLite")]


def test_steps_of_any_size_find_the_same(script):
    first = script.turn("one")
    script.turn("two")
    script.turn("three", parentUuid=first)
    transcript, passages = Transcript(str(script.path), script.sdk_uuid), []
    step = digest(transcript, None, 1)
    while step.more:
        passages += step.passages
        step = digest(transcript, step.state, 1)
    assert (passages, step.state) == (whole(script).passages, whole(script).state)


def test_context_follows_the_main_chain_and_real_replies(script):
    script.reply("real", used=5000)
    script.reply("side", used=9000, model="other", isSidechain=True)
    script.reply("No response requested.", used=0, model="<synthetic>")
    facts = whole(script).facts
    assert (facts.used_tokens, facts.model, facts.cost_usd) == (5000, MODEL, None)
    script.compact(preTokens=6000, postTokens=851)
    assert (whole(script).facts.used_tokens, whole(script).facts.peak_tokens) == (851, 6000)
    script.compact(preTokens=900)
    assert whole(script).facts.used_tokens is None


def test_an_advisor_counts_in_totals_and_not_in_the_context(script):
    steps = [
        {"type": "message", "input_tokens": 100, "output_tokens": 1},
        {"type": "advisor_message", "input_tokens": 50, "output_tokens": 7, "model": "wise"},
        {"type": "message", "input_tokens": 120, "output_tokens": 2},
    ]
    usage = {"input_tokens": 220, "output_tokens": 3, "iterations": steps}
    script.record("assistant", message={"id": "m", "content": [], "usage": usage})
    found = whole(script)
    assert found.facts.used_tokens == 120
    assert [(each.input_tokens, each.output_tokens) for each in found.usage] == [(220, 3), (50, 7)]
    assert found.usage[1].model == "wise"


def test_cost_is_only_what_the_agent_reported(script):
    script.reply("a", reply_id="m", costUSD=0.25, output=1)
    script.reply("b", reply_id="m", costUSD=0.25, output=2)
    script.reply("c", costUSD=0.5)
    assert whole(script).facts.cost_usd == 0.75
    script.raw({"type": "cost-state", "totalCostUSD": 2})
    assert whole(script).facts.cost_usd == 2


def test_the_branch_is_the_last_one_named_and_head_is_none(script):
    script.turn("one", gitBranch="main")
    assert whole(script).facts.branch == "main"
    script.turn("two", gitBranch="HEAD")
    assert whole(script).facts.branch is None


def test_the_best_title_wins(script):
    script.prompt("<command-name>/clear</command-name>")
    script.turn("first\nprompt")
    script.turn("second")
    assert whole(script).facts.title == "first prompt"
    script.raw({"type": "custom-title", "customTitle": "mine"})
    script.raw({"type": "ai-title", "aiTitle": "generated"})
    assert whole(script).facts.title == "mine"


def test_each_layout_of_subagents_names_its_parent(tmp_path, script):
    chats, folder = ClaudeChats(SimpleNamespace(homes=[tmp_path])), script.path.parent
    modern = script.subagent("a1", toolUseId="toolu_9", description="Dig")
    beside = Script(folder / "agent-b2.jsonl", sessionId=script.sdk_uuid, isSidechain=True)
    for subagent in (modern, beside):
        subagent.turn("dig")
    in_workflow = modern.path.parent / "workflows" / "run" / "agent-c3.jsonl"
    found = map(chats.identify, (script.path, modern.path, beside.path, in_workflow))
    assert [(one.sdk_uuid, one.subagent) for one in found] == [
        (script.sdk_uuid, name) for name in ("", "a1", "b2", "c3")
    ]
    assert chats.identify(in_workflow.with_name("journal.jsonl")) is None
    assert not chats.enters(script.path.with_suffix("") / "tool-results")
    facts = whole(modern, "a1").facts
    assert (facts.title, facts.call_id, facts.used_tokens) == ("Dig", "toolu_9", 1000)
