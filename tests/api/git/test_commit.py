import json
import subprocess
import threading

import pytest

from tests.rig.hub import COMMAND
from tests.rig.stand_ins import tool_call

RIVAL = """
for round in $(seq 30); do
    git update-index --force-write-index
    old=$(git rev-parse HEAD)
    git update-ref HEAD $(git commit-tree -m rival -p $old $old^{tree}) $old
    sleep 0.1
done
"""


@pytest.mark.parametrize("rivals", [0, 3])
def test_twenty_at_once_all_land(unstarted_hub, repo, rivals):
    """The rivals run plain git, so they take its locks and move HEAD out of turn."""
    repo.write("staged", "1")
    repo.git("add", "staged")
    names = [f"file-{number}" for number in range(20)]
    commands = [[COMMAND, "commit", "--wait", "120", "-m", name, name] for name in names]
    commands += [["sh", "-c", RIVAL]] * rivals
    for name in names:
        repo.write(name, name)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    running = [subprocess.Popen(each, cwd=repo.path, env=repo.env, **quiet) for each in commands]
    for process in running:
        _, errors = process.communicate()
        assert process.returncode == 0, errors
    for name in names:
        assert repo.changed_by(repo.git("log", "--format=%H", f"--grep=^{name}$")) == [name]
    assert (repo.status(), repo.locks()) == (["A  staged"], [])


def test_mine_stops_at_a_file_it_can_not_split_until_that_is_named(hub, repo, editor, task):
    a, b = editor(), editor()
    mine, theirs = a.claim("Mine"), b.claim("Theirs")
    for name in ("src/a.py", "shared.py", "../outside"):
        a.edit(name)
    for name in ("src/b.py", "shared.py"):
        b.edit(name)
    a.wait_collisions({"shared.py": [b.id]})
    arguments = ("commit", "-m", "Subject", "-m", "Body", "--mine", "--session", a.id)
    stopped = hub.cli(*arguments, check=False)
    assert stopped.returncode and "also edited shared.py" in stopped.stderr
    assert (repo.git("log", "--format=%s"), repo.locks()) == ("Begin", [])
    done = hub.cli(*arguments, "--json", "../shared.py", cwd=repo.path / "src")
    sha, shared = repo.head(), {"shared.py": [b.id]}
    assert json.loads(done.stdout) == {
        "sha": sha,
        "task_id": mine,
        "collisions": shared,
        "left_out": [f"docs/tasks/{mine}-mine.md", f"docs/tasks/{theirs}-theirs.md", "src/b.py"],
    }
    assert f"Warning: shared.py has uncommitted edits by {b.id}" in done.stderr
    assert repo.changed_by() == ["shared.py", "src/a.py"]
    assert repo.git("log", "-1", "--format=%B") == "Subject\n\nBody"
    assert [commit["sha"] for commit in task(mine)["commits"]] == [sha]
    assert task(theirs)["commits"] == []
    assert "has no uncommitted edits" in hub.cli(*arguments, check=False).stderr
    assert f"src/b.py has uncommitted edits by {b.id}" in hub.cli("commit", "-m", "x", ".").stderr


def test_mine_takes_only_its_own_lines_of_a_shared_file(hub, repo, editor):
    a, b = editor(), editor()

    def commit(session):
        return hub.cli("commit", "-m", "x", "--mine", "--session", session.id, check=False)

    b.replace("shared.py", "two", "two\nthree")
    a.replace("shared.py", "one", "one\nand a half")
    a.edit("new.py")
    repo.write("by-shell", "1")
    repo.write("staged", "1")
    repo.git("add", "staged")
    a.wait_collisions({"shared.py": [b.id]})
    refusing = repo.script(".git/hooks/pre-commit", "exit 1")
    before = repo.status()
    assert commit(a).returncode and (repo.status(), repo.locks()) == (before, [])
    refusing.unlink()
    assert "left out: staged, by-shell." in commit(a).stderr
    assert repo.changed_by() == ["new.py", "shared.py"]
    assert repo.git("show", "HEAD:shared.py") == "one\nand a half\ntwo"
    assert (repo.status(), repo.locks()) == ([" M shared.py", "?? by-shell", "A  staged"], [])

    # The other's lines are still its own after that commit.
    a.replace("shared.py", "one", "1")
    a.wait_collisions({"shared.py": [b.id]})
    commit(a)
    assert repo.git("show", "HEAD:shared.py") == "1\nand a half\ntwo"
    commit(b)
    assert repo.git("show", "HEAD:shared.py") == "1\nand a half\ntwo\nthree"


def test_an_amended_commit_is_listed_once(hub, repo, editor, task):
    a = editor()
    mine = a.claim("Mine")
    for arguments in (["-mFirst"], ["-mTypo"], ["--amend", "-mTpyo"], ["--amend", "-mSecond"]):
        repo.git("commit", "--allow-empty", *arguments)
        report = {"sha": repo.head(), "agent_session": a.id}
        hub.post("/api/git/commit", report, project=str(hub.project))
    assert [commit["subject"] for commit in task(mine)["commits"]] == ["First", "Second"]


def test_mine_waits_for_a_transcript_that_lags(hub, repo, editor):
    a = editor()
    a.process.status("busy")
    hub.wait_agent(session_id=a.id, lifecycle="working")

    def write_late():
        a.edit("late.py")
        a.process.append(tool_call("Bash", {"command": "agent-hub commit -m x --mine"}))

    late = threading.Timer(1, write_late)
    late.start()
    hub.cli("commit", "-m", "x", "--mine", "--session", a.id)
    late.join()
    assert repo.changed_by() == ["late.py"]


def test_mine_never_guesses(hub, repo, editor):
    editor().edit("shared.py")
    unknown = hub.cli("commit", "-m", "x", "--mine", check=False)
    assert (unknown.returncode, "needs a session" in unknown.stderr) == (1, True)
    hub.stop()
    assert "No daemon" in hub.cli("commit", "-m", "x", "--mine", check=False).stderr
    assert repo.status() == [" M shared.py"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["-m", "x"], "Name the paths"),
        (["-m", "x", "missing"], "missing"),
        (["-m", "x", "../outside"], "outside the checkout"),
        (["-m", "x", "shared.py"], "nothing"),
        (["-m", "", "new"], "empty commit message"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(unstarted_hub, repo, arguments, said):
    repo.write("new", "1")
    before = repo.head()
    done = unstarted_hub.cli("commit", *arguments, check=False)
    assert done.returncode != 0
    assert said in done.stderr
    assert (repo.head(), repo.status()) == (before, ["?? new"])
