"""The real Gemini CLI, started and worked through the hub. `make agents` covers its states."""

import pytest

from tests.rig.controlled_parts import ControlledParts, tool
from tests.rig.launching import Project
from tests.rig.real_agents import AgentRig


@pytest.mark.timeout(600)
def test_run_approve_claim_send_interrupt_stop_and_resume(unstarted_hub, own_tmux):
    hub = unstarted_hub
    with AgentRig("gemini", hub):
        hub.cli("setup", "--agent", "gemini", "--allow-tools")
        slow = tool("run_shell_command", command="until test -e go; do sleep 0.1; done; touch ran")
        session = ControlledParts(Project(hub.start()), "gemini", f"SCRIPT: {slow}")
        session.becomes("waiting", waiting_for="permission")
        assert session.send("SCRIPT: say queued")["delivery"] == "queued"
        session.terminal.choose("Allow execution of")
        session.becomes("working")  # no hook tells that: the title does
        (hub.project / "go").touch()
        session.becomes("idle", last_reply="queued")

        session.claim_and_write("mcp_agent-hub_cos_task_claim_next")
        session.terminal.choose("Apply this change")
        session.check_changes()
        assert session.outcomes() == ["ok", "ok", "ok"]
        session.interrupt_and_go_on()
        hub.cli("setup", "--agent", "gemini", "--undo")  # so the resumed process has no hooks
        session.stop_and_resume()
        assert session.outcomes() == ["ok", "ok", "ok"]
        assert hub.get(f"/api/cognition/chat/{session.id}")["session"]["prompts"] == 7
