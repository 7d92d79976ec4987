"""The real Qwen Code, started and worked through the hub. `make agents` covers its states."""

import pytest

from tests.rig.controlled_codex import request_of
from tests.rig.controlled_parts import ControlledParts, tool
from tests.rig.launching import Project
from tests.rig.real_agents import AgentRig


@pytest.mark.timeout(600)
def test_run_answer_claim_send_interrupt_stop_and_resume(unstarted_hub, own_tmux):
    hub = unstarted_hub

    def answer(summary, allow):
        request = request_of(hub, session.id, summary=summary)
        hub.post(f"/api/questions/{request['id']}", {"allow": allow})

    with AgentRig("qwen", hub):
        hub.cli("setup", "--agent", "qwen", "--answer", "--allow-tools")
        steps = (tool("run_shell_command", command=f"touch {name}") for name in ("yes", "no"))
        session = ControlledParts(Project(hub.start()), "qwen", f"SCRIPT: {' ;; '.join(steps)}")
        answer("run_shell_command: touch yes", True)
        answer("run_shell_command: touch no", False)
        session.becomes("idle")
        assert [(hub.project / name).exists() for name in ("yes", "no")] == [True, False]

        session.claim_and_write("mcp__agent-hub__cos_task_claim_next")
        answer(f"write_file: {hub.project}/tides.md", True)
        session.check_changes()
        assert session.outcomes() == ["ok", "refused", "ok", "ok"]
        session.interrupt_and_go_on()
        session.stop_and_resume()
