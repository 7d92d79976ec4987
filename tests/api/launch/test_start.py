"""Starting an agent that the hub knows only from a manifest: claims, worktrees and failures."""

import json
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.rig.chats import running
from tests.rig.hub import eventually
from tests.rig.launching import Project, started_with, terminal_of


def test_agents_started_at_once_each_get_their_own_session_and_prompt(project):
    hub = project.hub
    prompts = {
        "-x 'a' \"b\" $(c) {id}\n; #{d}": None,
        "é" * 50_000: None,
        "/clear": "\\/clear",
        "!rm x": "\\!rm x",
        "update": "update ",
    }
    with ThreadPoolExecutor(5) as pool:
        agents = list(pool.map(lambda text: project.start(agent="parrot", prompt=text), prompts))
    for (prompt, changed), agent in zip(prompts.items(), agents, strict=True):
        assert started_with(hub, agent)["arguments"] == ["--", changed or prompt]
        assert agent["pid"] == terminal_of(agent).pid
    assert sorted(a["session_id"] for a in hub.sessions()) == sorted(
        a["session_id"] for a in agents
    )

    with_role = project.start(agent="parrot", prompt="Look", role="reviewer")
    text = hub.get("/api/cognition/roles")["details"][-1]["text"]
    assert started_with(hub, with_role)["arguments"] == ["--", f"{text}\n\nLook"]
    assert "128,000" in project.refused(413, agent="parrot", prompt="é" * 70_000)
    assert "There are: " in project.refused(400, agent="nobody")
    assert "prompt or a task" in project.refused(400, headless=True)


def test_a_task_gets_one_owner_its_text_and_a_worktree_that_is_set_up(project):
    hub, board = project.hub, project.board
    project.set_up_with('echo "$AGENT_HUB_PROJECT" > made-by-setup')
    task = board.create("Fix the tide table: “now”", outcome="Times are in harbour time.")
    seen = board.task(task)["version"]
    assert "has changed since" in project.refused(agent="parrot", task=task, version="older")
    wish = {"agent": "parrot", "task": "1", "version": seen, "worktree": True, "prompt": "Be brief"}
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: project.ask(**wish), range(3)))
    assert sorted(answer.status for answer in answers) == [200, 409, 409]
    [agent] = [answer.json for answer in answers if answer.status == 200]

    branch = "task-001-fix-the-tide-table-now"
    worktree = hub.project / ".worktrees" / branch
    assert (agent["task"], agent["branch"], agent["cwd"]) == (task, branch, str(worktree))
    assert board.task(task)["owner"]["session_id"] == agent["session_id"]
    prompt = started_with(hub, agent)["arguments"][1]
    assert prompt.startswith("Work on TASK-001: Fix the tide table") and prompt.endswith("Be brief")
    assert "Times are in harbour time." in prompt
    assert (worktree / "made-by-setup").read_text() == f"{hub.project}\n"
    assert list(worktree.parent.iterdir()) == [worktree]
    assert not [line for line in project.git.status() if ".worktrees" in line]
    assert hub.get(f"/api/sessions/{agent['session_id']}/changes")["base"] == project.git.head()
    assert "is held by" in project.refused(agent="parrot", task=task)

    # From inside a worktree, the command starts its agent there.
    said = hub.cli("run", "--agent", "parrot", "--json", "-", input="a\r\nb\n", cwd=worktree)
    assert started_with(hub, json.loads(said.stdout)) == {
        "arguments": ["--", "a\nb"],
        "cwd": str(worktree),
    }


def test_a_set_up_command_runs_only_in_a_trusted_project(project):
    hub, ran = project.hub, project.hub.root / "ran"
    project.git.write(".agent-hub/project.yaml", f"\ufeffWorktree-Setup: touch {ran}\r\n")
    wish = {"agent": "parrot", "worktree": True}
    assert f"`touch {ran}`" in project.refused(**wish)
    assert project.leftovers() == []
    assert project.start(**wish, setup=False)["branch"] == "agent"
    hub.post("/api/cognition/trust", {"trusted": False}, project=hub.project)
    assert "did not run" in project.start(**wish)["notices"][0]
    assert not ran.exists()
    assert (
        "on the branch agent-3" in hub.cli("run", "--agent=parrot", "--worktree", "--trust").stdout
    )
    assert ran.exists()


def test_a_failed_start_leaves_nothing_but_work(parrot_hub):
    parrot_hub.configure(worktree_setup_seconds=3)
    project = Project(hub := parrot_hub.start())
    task = project.board.create()
    text, wish = project.board.file(task).read_text(), {"agent": "parrot", "worktree": True}
    for command, cause in [
        ("touch new; echo more >> README.md; echo No network; exit 3", "status 3. It printed:\nNo"),
        ("sleep 600", "did not finish within 3 s"),
    ]:
        project.set_up_with(command)
        assert cause in project.refused(**wish, task=task)
        assert project.leftovers() == []

    project.set_up_with("touch new")
    (hub.user_home / "crash").touch()
    assert "exited before it began. Its terminal showed: No seeds" in project.refused(
        **wish, task=task
    )
    assert project.leftovers() == []
    assert project.board.file(task).read_text() == text
    assert not [agent for agent in hub.sessions() if agent["lifecycle"] != "ended"]

    project.set_up_with("git commit --allow-empty -m Work; false")
    assert "were kept, as they have new commits" in project.refused(**wish, prompt="Keep it")
    assert project.git.git("log", "-1", "--format=%s", "keep-it") == "Work"


def test_a_question_before_the_session_is_left_to_the_user_also_over_a_restart(project):
    hub, board = project.hub, project.board
    (hub.user_home / "ask").touch()
    yes, no, edited = agents = [
        project.start(agent="parrot", task=board.create(), worktree=True) for _ in range(3)
    ]
    for agent in agents:
        assert (agent["lifecycle"], agent["group"]) == ("waiting", "needs_you")
        assert "whether you trust the folder. Only you can answer" in agent["notices"][0]
    (notes := hub.project / edited["cwd"] / "notes.txt").write_text("Mine")
    hub.kill()
    hub.start()
    for agent, answer in ((yes, "yes"), (no, "no"), (edited, "no")):
        terminal_of(agent).keys(answer, "Enter")

    began = hub.wait_agent(session_id=yes["session_id"], lifecycle="working", activity=None)
    assert started_with(hub, began)["cwd"] == yes["cwd"] and began["task"] == "TASK-001"
    board.wait("TASK-002", status="icebox", owner=None)
    eventually(lambda: "notes.txt" in str(hub.get("/api/health")["problems"]))
    eventually(lambda: no["branch"] not in str(project.leftovers()), what=project.leftovers)
    assert notes.read_text() == "Mine"


def test_a_hub_that_is_killed_during_the_set_up_cleans_up_at_its_next_start(project):
    hub, pid_file = project.hub, project.hub.root / "pid"
    project.set_up_with(f"echo $$ > {pid_file}; sleep 600")
    task = project.board.create()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(project.ask, agent="parrot", task=task, worktree=True)
        command = psutil.Process(
            int(eventually(lambda: pid_file.exists() and pid_file.read_text()))
        )
        assert project.leftovers()
        hub.kill()
    eventually(lambda: not running([command]))
    hub.start()
    eventually(lambda: not project.leftovers(), what=project.leftovers)


def test_no_agent_starts_in_a_tmux_that_only_the_login_shell_finds(parrot_hub):
    hub = parrot_hub
    (hub.user_home / "bin/git").symlink_to(shutil.which("git"))
    (hub.user_home / ".profile").write_text(f"PATH={shlex.quote(hub.env['PATH'])}\n")
    usual = hub.env["PATH"]
    hub.env |= {"PATH": str(hub.user_home / "bin"), "SHELL": "/bin/sh"}
    hub.start().env["PATH"] = usual
    assert "service install" in Project(hub).refused(agent="parrot", prompt="Hello")
    assert hub.sessions() == []
