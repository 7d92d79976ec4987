import json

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
