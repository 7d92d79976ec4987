"""The real Codex collides with another agent, and commits its own file."""

from tests.rig.hub import COMMAND, eventually
from tests.rig.real_codex import CodexRig


def test_its_patches_are_edits_and_its_commit_is_its_own(hub, repo, editor, task):
    other = editor()
    with CodexRig(hub.user_home, hub.project, env={"AGENT_HUB_HOME": str(hub.home)}) as codex:
        terminal = codex.interactive()
        terminal.prompt("add: tide.py high")
        eventually((repo.path / "tide.py").exists, 90)
        eventually(lambda: any(agent["last_reply"] for agent in hub.sessions()), 90)
        session = hub.wait_agent(agent="codex", lifecycle="idle")["session_id"]
        other.edit("other.py")
        other.edit("tide.py")
        other.wait_collisions({"tide.py": [session]})

        where = {"project": str(hub.project), "agent_session": session}
        task_id = hub.post("/api/board/create", {"title": "Tides"}, **where)["id"]
        hub.post("/api/board/move", {"task_id": task_id, "to": "in_progress"}, **where)
        # Codex's sandbox keeps `.git` read-only, so a commit needs the user's approval.
        terminal.prompt(f"ask: {COMMAND} commit -m Tides --mine")
        terminal.wait_for("Would you like to run", 90)
        terminal.choose("Would you like to run", "y")
        # The other's line is in the new file too, so the file has to be named.
        terminal.wait_for("Nothing was committed", 90)
        hub.wait_agent(agent="codex", lifecycle="idle")
        assert task(task_id)["commits"] == []
        terminal.prompt(f"ask: {COMMAND} commit -m Tides tide.py")
        terminal.wait_for("Would you like to run", 90)
        terminal.choose("Would you like to run", "y")
        [commit] = eventually(lambda: task(task_id)["commits"], 90, terminal.screen)
    assert (commit["agent_session"], commit["files"]) == (session, ["tide.py"])
    other.wait_collisions({})
