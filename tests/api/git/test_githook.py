import pty
import signal
import subprocess

import psutil
import pytest

from tests.rig.hub import COMMAND, eventually


@pytest.fixture
def hooked(unstarted_hub, repo):
    unstarted_hub.cli("hooks", "install", "--git")
    return repo


def commit_lines(task):
    return [entry["text"] for entry in task["work_log"] if entry["text"].startswith("committed")]


def test_the_line_is_uncut_written_once_and_leads_to_the_diff(hub, hooked, editor, task):
    a = editor()
    task_id = a.claim("Tides")
    names = [f"src/a folder/with-a-long-name-{number}.py" for number in range(9)]
    for name in names:
        hooked.write(name, "new\n")
    hub.cli("commit", "-m", "Nine", "--session", a.id, "src")
    sha, where = hooked.head(), {"project": str(hub.project)}
    again = hub.post("/api/git/commit", {"sha": sha[:8], "agent_session": a.id}, **where)
    assert again == {"sha": sha, "session_id": a.id, "task_id": task_id, "logged": False}
    [line] = commit_lines(task(task_id))
    assert all(part in line for part in (sha[:7], *names))

    route = f"/api/board/task/{task_id}/diff"
    diff = hub.get(route, sha=sha, file=names[0], **where)
    assert (diff["added"], diff["removed"], diff["diff"][-5:]) == (1, 0, "+new\n")
    for wrong, status in [
        ({"sha": "--output=x"}, 400),
        ({"sha": "HEAD"}, 400),
        ({"sha": "deadbeef"}, 404),
        ({"file": "../hub/token"}, 400),
        ({"file": "--output=x"}, 404),
    ]:
        query = {"sha": sha, "file": names[0]} | where | wrong
        assert hub.request("GET", route, **query).status == status
    unknown = hub.request("GET", "/api/board/task/TASK-404/diff", sha=sha, file=names[0], **where)
    assert unknown.status == 404


def test_an_unknown_committer_is_not_the_last_writer(hooked, editor, task):
    task_id = editor().claim("Tides")
    hooked.commit({"a": "1"})
    assert commit_lines(task(task_id)) == []


def test_a_persons_commit_goes_to_their_only_task_and_a_rebase_adds_none(hub, hooked, task):
    def at_terminal(*arguments):
        terminal, line = pty.openpty()
        with open(terminal, "rb"), open(line, "wb") as screen:
            subprocess.run(arguments, cwd=hooked.path, env=hooked.env, stderr=screen, check=True)

    def start(title):
        where = {"project": str(hub.project), "agent_session": "human"}
        task_id = hub.post("/api/board/create", {"title": title}, **where)["id"]
        hub.post("/api/board/move", {"task_id": task_id, "to": "in_progress"}, **where)
        return task_id

    hub.post("/api/projects", {"path": str(hub.project)})
    first = start("First")
    at_terminal("git", "commit", "--allow-empty", "-m", "One")
    before = hooked.head()
    at_terminal("git", "rebase", "--force-rebase", "--signoff", "HEAD~")
    assert hooked.head() != before
    second = start("Second")
    at_terminal("git", "commit", "--allow-empty", "-m", "Two")
    assert [commit["sha"] for commit in task(first)["commits"]] == [before]
    assert task(second)["commits"] == []


def test_no_state_of_the_daemon_fails_a_commit(hub, hooked):
    def commit():
        done = hooked.run("git", "commit", "--allow-empty", "-m", "x")
        assert done.returncode == 0
        return done.stderr

    assert commit() == ""  # the project is not known
    hub.process.send_signal(signal.SIGSTOP)
    try:
        assert "made, but not logged" in commit()
    finally:
        hub.process.send_signal(signal.SIGCONT)
    hub.kill()
    assert commit() == ""


@pytest.mark.parametrize("command", [["git", "commit", "-a"], [COMMAND, "commit", "shared.py"]])
def test_a_hook_that_hangs_is_stopped_and_the_next_commit_succeeds(unstarted_hub, repo, command):
    unstarted_hub.configure(precommit_timeout_seconds=1)
    repo.script(".git/hooks/pre-commit", "[ -e ../pid ] || { sleep 500 & echo $! > ../pid; wait; }")
    unstarted_hub.cli("hooks", "install", "--git")
    repo.write("shared.py", "changed")
    aborted = repo.run(*command, "-m", "x")
    assert aborted.returncode == 1
    assert "timed out after 1 s" in aborted.stderr
    assert "precommit_timeout_seconds" in aborted.stderr
    eventually(lambda: not psutil.pid_exists(int((repo.path.parent / "pid").read_text())))
    assert repo.locks() == []
    unstarted_hub.configure(precommit_timeout_seconds="a mistake")
    assert repo.run(*command, "-m", "x").returncode == 0
    assert repo.status() == []


def test_doctor_finds_a_stale_path(unstarted_hub, hooked):
    hook = hooked.path / ".git/hooks/post-commit"
    assert "Installed in" in unstarted_hub.cli("doctor", check=False).stdout
    hook.write_text(hook.read_text().replace(COMMAND, "/moved/agent-hub"))
    assert "'/moved/agent-hub', which is gone" in unstarted_hub.cli("doctor", check=False).stdout
