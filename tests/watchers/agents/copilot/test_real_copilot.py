"""The real Copilot CLI, started and worked through the hub. `make agents` covers its states."""

import json

import pytest

from tests.rig.controlled import Controlled
from tests.rig.controlled_codex import request_of
from tests.rig.launching import Project, terminal_of
from tests.rig.real_agents import AgentRig


def touch(name):
    return f"tool bash {json.dumps({'command': f'touch {name}', 'description': 'Make it'})}"


@pytest.mark.timeout(480)
def test_run_answer_claim_send_interrupt_stop_and_resume(unstarted_hub, own_tmux):
    hub, folder = unstarted_hub, unstarted_hub.user_home / ".copilot"
    with AgentRig("copilot", hub):
        theirs = '{"mcpServers": {}, "note": "mine"}'
        (folder / "mcp-config.json").write_text(theirs)
        hub.cli("setup", "--agent", "copilot", "--answer")
        hub.configure(reclaim_ended_seconds=0)
        project = Project(hub.start())
        project.board.create(ready=True)
        started = project.start(agent="copilot", prompt=f"SCRIPT: {touch('yes')} ;; {touch('no')}")
        session = Controlled(hub, terminal_of(started), started["session_id"])
        for name, allow in (("yes", True), ("no", False)):
            request = request_of(hub, session.id, summary=f"bash: touch {name}")
            hub.post(f"/api/questions/{request['id']}", {"allow": allow})
        session.becomes("idle", last_reply="done")
        assert [(hub.project / name).exists() for name in ("yes", "no")] == [True, False]
        (hub.project / "yes").unlink()  # an uncommitted edit would keep its task from release

        session.send("SCRIPT: tool agent-hub-cos_task_claim_next {} ;; say claimed for @README.m")
        request = request_of(hub, session.id)
        hub.post(f"/api/questions/{request['id']}", {"allow": True})
        session.becomes("idle", task="TASK-001", last_reply="claimed for @README.m")

        session.send(f"SCRIPT: until {hub.root}/never say no")
        session.becomes("working")
        assert session.act("interrupt").status == 200
        assert "interrupted" in session.becomes("idle")["reason"]
        assert session.act("stop").status == 200
        session.becomes("ended")
        project.board.wait("TASK-001", status="icebox")
        hub.post(f"/api/sessions/{session.id}/resume")
        assert session.becomes("idle")["pid"] != started["pid"]
        session.send("SCRIPT: say back")
        session.becomes("idle", last_reply="back")

        hub.cli("setup", "--agent", "copilot", "--undo")
        assert (folder / "mcp-config.json").read_text() == theirs
        assert list(folder.glob("hooks/*")) == []
