"""Starting the real Claude Code and the real Codex."""

import json

from tests.rig import chats
from tests.rig.launching import Project, install_claude, terminal_of
from tests.rig.real_codex import CodexRig
from tests.rig.repository import Repository


def test_claude_in_a_terminal_and_as_a_chat(unstarted_hub, own_tmux, rig, monkeypatch):
    install_claude(hub := unstarted_hub)
    project, requests = Project(hub.start()), chats.record_requests(monkeypatch)

    prompt = "/clear 'a' \"b\" $HOME\n" + "word " * 20_000 + "SCRIPT: say read"
    agent = project.start(prompt=prompt, role="reviewer", model="haiku", worktree=True)
    assert agent["terminal"] and agent["has_transcript"] and agent["role"] == "reviewer"
    hub.wait_agent(session_id=agent["session_id"], lifecycle="idle", last_reply="read")
    assert json.dumps(prompt)[1:-1] in json.dumps(requests[0]["messages"])
    role = hub.get("/api/cognition/roles")["details"][-1]["text"]
    assert json.dumps(role)[1:-1] in json.dumps(requests[0]["system"])
    assert "haiku" in requests[0]["model"]

    task = project.board.create(outcome="SCRIPT: say taken\n")
    chat = project.start(task=task, headless=True, worktree=True)
    assert (chat["task"], chat["terminal"], chat["branch"]) == (task, None, "task-001-a-task")
    assert chats.outcome(hub, chat["session_id"])["cwd"] == chat["worktree"]
    plain = project.start(prompt="/cost SCRIPT: say plain", headless=True)
    hub.wait_agent(60, session_id=plain["session_id"], last_reply="plain")
    run = hub.post("/api/cognition/chat", {"prompt": "Hi"}, project=chat["worktree"])
    assert chats.outcome(hub, run["session_id"])["state"] == "finished"
    assert hub.wait_agent(session_id=run["session_id"])["cwd"] == chat["worktree"]

    stranger = Repository.create(hub.root / "stranger").path
    hub.post("/api/projects", {"path": str(stranger)})
    asking = project.start(prompt="SCRIPT: say trusted", project=stranger)
    assert "asks whether you trust the folder" in asking["notices"][0]
    assert str(stranger) not in (hub.user_home / ".claude.json").read_text()
    terminal = terminal_of(asking)
    terminal.move_to("❯ Yes")
    terminal.choose("Trust this folder?")
    hub.wait_agent(60, session_id=asking["session_id"], lifecycle="idle", last_reply="trusted")


def test_codex_in_a_terminal_and_as_a_chat(unstarted_hub, own_tmux):
    hub = unstarted_hub
    with CodexRig(hub.user_home, hub.project) as codex:
        project = Project(hub.start())
        agent = project.start(agent="codex", prompt="!touch ran", role="reviewer", worktree=True)
        found = hub.wait_agent(60, session_id=agent["session_id"], lifecycle="idle")
        assert found["last_reply"].endswith("!touch ran") and found["terminal"]
        assert not (hub.project / found["cwd"] / "ran").exists()
        [rollout] = codex.folder.glob("sessions/*/*/*/*")
        role = hub.get("/api/cognition/roles")["details"][-1]["text"]
        assert json.dumps(role, ensure_ascii=False)[1:-1] in rollout.read_text()
        # The thread has the rights that one started by hand in this project would have.
        lines = map(json.loads, rollout.read_text().splitlines())
        turn = [line["payload"] for line in lines if line["type"] == "turn_context"][-1]
        assert (turn["approval_policy"], turn["sandbox_policy"]["type"]) == (
            "on-request",
            "workspace-write",
        )

        words = ("run", "Hello", "--headless", "--agent", "codex", "--worktree", "--json")
        chat = json.loads(hub.cli(*words).stdout)["session_id"]
        ended = hub.wait_agent(60, session_id=chat, lifecycle="ended", last_reply="echo: Hello")
        assert ended["terminal"] is None and ended["cwd"] not in (str(hub.project), found["cwd"])

        stranger = Repository.create(hub.root / "stranger").path
        hub.post("/api/projects", {"path": str(stranger)})
        asking = project.start(agent="codex", prompt="Hello", project=stranger)
        assert "asks whether you trust" in asking["notices"][0], terminal_of(asking).screen()
        assert str(stranger) not in (codex.folder / "config.toml").read_text()
