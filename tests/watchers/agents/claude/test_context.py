import json
import subprocess
from importlib.resources import files

from tests.rig.real_claude import claude_binary
from tests.rig.stand_ins import assistant


def test_the_window_comes_from_the_most_trusted_source(unstarted_hub, stand_in):
    hub, expected = unstarted_hub, {}
    hub.configure(context_windows={"claude-opus-5": 400_000})
    extended = hub.root / "extended"
    (extended / ".claude").mkdir(parents=True)
    (extended / ".claude" / "settings.json").write_text(json.dumps({"model": "sonnet[1m]"}))

    def session(model, used, gauge, cwd=None, reported=None, **variables):
        agent = stand_in(cwd=cwd, env=hub.env | variables)
        agent.append(assistant("Hi", model=model, usage={"input_tokens": used})).status("idle")
        if reported:
            agent.record(agent.uuid, agent="claude", sdk_uuid=agent.uuid, context_window=reported)
        expected[agent.pid] = gauge

    session("claude-haiku-4-5-20251001", 50_000, (200_000, "table", 25))
    session("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 50_000, (200_000, "table", 25))
    session("claude-sonnet-4-6", 50_000, (1_000_000, "[1m] setting", 5), cwd=extended)
    session("claude-haiku-4-5", 50_000, (200_000, "table", 25), cwd=extended)
    session("claude-sonnet-4-6", 300_000, (1_000_000, "observed", 30))
    session("claude-sonnet-5", 50_000, (200_000, "reported", 25), reported=200_000)
    session("claude-opus-5", 50_000, (400_000, "config", 12.5), reported=200_000)
    session("claude-opus-4-8", 50_000, (200_000, "table", 25), CLAUDE_CODE_USE_BEDROCK="1")
    session("claude-fable-5", 2000, (200_000, "environment", 1), CLAUDE_CODE_DISABLE_1M_CONTEXT="1")
    session("own-model", 500, (1000, "environment", 50), CLAUDE_CODE_MAX_CONTEXT_TOKENS="1000")
    session("claude-opus-9", 50_000, (None, None, None))
    gauges = {
        agent["pid"]: (agent["context_window"], agent["context_source"], agent["context_pct"])
        for agent in hub.start().sessions()
    }
    assert gauges == expected


def test_the_table_has_the_window_of_each_model_that_claude_code_offers(rig):
    request = {"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}}
    formats = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    answer = subprocess.check_output(
        [claude_binary(), "-p", *formats],
        input=json.dumps(request) + "\n",
        env=rig.env,
        cwd=rig.project,
        text=True,
    )
    offered = json.loads(answer.splitlines()[0])["response"]["response"]["models"]
    reported = {}
    for model in {each["resolvedModel"] for each in offered}:
        claude = rig.headless("SCRIPT: say hi", "--model", model, "--output-format", "json")
        usage = json.loads(claude.communicate()[0])["modelUsage"]
        reported[model] = usage[model]["contextWindow"]
    table = json.loads(
        files("agent_hub.watchers.agents.claude").joinpath("windows.json").read_text()
    )
    known = {model: entry["window"] for model, entry in table["models"].items()}
    assert reported and reported == {model: known.get(model) for model in reported}
