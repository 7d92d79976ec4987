from agent_hub.daemon.control.runtime import Confinement, Launch
from agent_hub.watchers.agents.claude.sdk_options import options_for


async def test_the_guard_refuses_a_tool_that_a_later_claude_code_might_offer_unasked():
    confinement = Confinement(["cos_graph_*"], max_turns=1)
    options = options_for(Launch("id", "/", {}, ["hub"], confinement=confinement), None)
    [guard] = options.hooks["PreToolUse"][0].hooks

    for name in ("Read", "mcp__agent-hub__cos_graph_query"):
        assert await guard({"tool_name": name}, None, {}) == {}
    for name in ("Bash", "ReadAndRun", "mcp__agent-hub__cos_task_move", "mcp__x__cos_graph_query"):
        refusal = await guard({"tool_name": name}, None, {})
        assert refusal["hookSpecificOutput"]["permissionDecision"] == "deny"
