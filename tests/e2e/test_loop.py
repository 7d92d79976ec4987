"""The real Claude Code and Codex take two tasks to merged commits, through the hub alone."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.rig import chats
from tests.rig.launching import Project, install_claude, terminal_of
from tests.rig.real_codex import CodexRig


def commit(file, line):
    return f"echo {line} >> {file} && git add {file} && git commit -qm {line}"


SCRIPTS = {
    "claude": lambda command: chats.script(chats.tool("Bash", command=command), "say done"),
    "codex": lambda command: f"SCRIPT: ask: {command}",
}


def test_two_agents_take_two_tasks_from_the_board_to_merged_commits(unstarted_hub, own_tmux, rig):
    install_claude(hub := unstarted_hub, "--permission-mode", "manual")

    def cli(*arguments):
        return json.loads(hub.cli(*arguments, "--json").stdout)

    def allow_and_finish(session_id):
        hub.cli("answer", chats.question(hub, session_id=session_id)["id"], "--allow")
        waited = hub.cli("wait", session_id, "--until", "idle", "--timeout", 90, check=False)
        agent = hub.get(f"/api/sessions/{session_id}")
        assert waited.returncode == 0, (waited.stderr, terminal_of(agent).screen())
        assert agent["last_reply"].startswith("done") and agent["title"].startswith("TASK-00")

    def work(agent):
        """Hand out a task, read the result, and ask for one change."""
        script, file = SCRIPTS[agent], f"{agent}.txt"
        task = project.board.create(f"Write {file}")
        project.board.edit(task, description=script(commit(file, f"first-by-{agent}")))
        session_id = cli("run", "--task", task, "--worktree", "--agent", agent)["session_id"]
        assert project.board.task(task)["owner"]["session_id"] == session_id
        allow_and_finish(session_id)
        assert f"+first-by-{agent}" in hub.cli("diff", task).stdout

        sent = cli("send", task, script(commit(file, f"second-by-{agent}")))
        assert sent["delivery"] == "delivered"
        allow_and_finish(session_id)
        return task, session_id

    with CodexRig(hub.user_home, hub.project, shared=True):
        hub.cli("hooks", "install", "--answer", "--agent", "claude")
        project = Project(hub.start())
        with ThreadPoolExecutor(2) as pool:
            done = list(pool.map(work, SCRIPTS))
        assert not list(hub.project.glob("*.txt"))

        for task, session_id in done:
            assert "moved" in hub.cli("merge", task, check=False).stderr
            [changed] = (changes := cli("diff", task))["files"]
            assert (changed["added"], changed["removed"]) == (2, 0)
            merged = cli("merge", task, "--complete")
            assert merged["head"] == changes["head"] and merged["sha"] == project.git.head()
            detail = project.board.task(task)
            assert detail["status"] == "complete" and merged["sha"][:7] in detail["body"]
            hub.cli("stop", branch := hub.get(f"/api/sessions/{session_id}")["branch"])
            hub.cli("remove-worktree", branch)

    for agent in SCRIPTS:
        assert project.git.git("show", f"main:{agent}.txt").split() == [
            f"first-by-{agent}",
            f"second-by-{agent}",
        ]
    assert len(project.git.git("worktree", "list").splitlines()) == 1
