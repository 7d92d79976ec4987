"""`agent-hub merge`, the pull request and the worktree's removal."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig.hub import eventually
from tests.rig.repository import Repository


@pytest.fixture
def worker(repo, editor):
    """Start a session in a worktree of its own, with one commit."""

    def start(name, files):
        side = repo.worktree(name)
        session = editor(side.path)
        side.commit(files, f"Work on {name}")
        return session, side

    return start


def merge(hub, session, **body):
    return hub.request("POST", f"/api/sessions/{session.id}/merge", body)


def state(repo):
    refs = repo.git("for-each-ref")
    return refs, repo.status(), repo.git("diff", "HEAD"), sorted(repo.path.glob(".git/MERGE_*"))


def refusal(hub, repo, session, **body):
    before = state(repo)
    answer = merge(hub, session, **body)
    assert answer.status == 409, answer.body
    assert state(repo) == before
    return answer.error


def test_from_a_task_to_a_removed_worktree(repo, hub, worker, task):
    session, side = worker("side", {"a.py": "a\n", ".gitignore": ".env\n"})
    task_id = session.claim("Add a")
    repo.commit({"b.py": "b\n"})
    hub.post("/api/board/log", {"task_id": task_id, "summary": "x"}, project=str(hub.project))
    assert repo.status()  # the hub's own edit of the task does not stand in the way

    def kept(reason, *flags):
        assert reason in hub.cli("remove-worktree", session.id, *flags, check=False).stderr
        assert side.path.exists()

    kept("commits that are not in main")
    hub.cli("diff", session.id)
    printed = hub.cli("merge", session.id, "--complete").stdout
    assert repo.git("rev-parse", "HEAD^2") == side.head() and (repo.path / "a.py").exists()
    done = task(task_id)
    assert (done["status"], done["commits"][-1]["sha"]) == ("complete", repo.head())
    assert f"merged side into main as {repo.head()[:12]}" in done["body"]
    assert "An agent still runs" in printed
    assert "no commit that main lacks" in refusal(hub, repo, session)["message"]

    kept("An agent still runs")
    session.process.exit()
    hub.wait_agent(session_id=session.id, group="finished")
    side.write("notes", "x")
    kept("uncommitted work: notes", "--ignored")
    (side.path / "notes").rename(side.path / ".env")
    kept("files that git ignores")
    hub.cli("remove-worktree", session.id, "--ignored")
    assert not side.path.exists()
    assert "+a\n" in hub.cli("diff", session.id).stdout


def test_a_refusal_changes_nothing(repo, hub, worker):
    session, side = worker("side", {"shared.py": "1\ntwo\n", "new.py": "new\n"})
    shown = hub.get(f"/api/sessions/{session.id}/changes")["head"]
    side.commit({"late.py": "x\n"})
    hub.get(f"/api/sessions/{session.id}/changes", agent_session=session.id)
    for body in ({}, {"head": shown[:8]}):
        assert "has moved" in refusal(hub, repo, session, **body)["message"]
    hub.cli("diff", session.id)

    unsaved = side.write("unsaved.py", "x")
    assert refusal(hub, repo, session)["files"] == ["unsaved.py"]
    unsaved.unlink()

    repo.write("README.md", "Edited\n")
    assert refusal(hub, repo, session)["files"] == ["README.md"]
    repo.commit({"shared.py": "uno\ntwo\n"})
    assert refusal(hub, repo, session)["files"] == ["shared.py"]
    assert hub.get(f"/api/sessions/{session.id}/merge")["conflicts"] == ["shared.py"]
    repo.commit({"shared.py": "one\ntwo\n"})

    in_the_way = repo.write("new.py", "mine\n")
    assert "new.py" in refusal(hub, repo, session)["message"]
    assert in_the_way.read_text() == "mine\n"
    in_the_way.unlink()

    for name in ("pre-merge-commit", "commit-msg"):
        hook = repo.script(f".git/hooks/{name}", "echo The tests fail >&2; exit 1")
        assert "The tests fail" in refusal(hub, repo, session)["message"]
        hook.unlink()

    repo.git("-c", "sequence.editor=echo break >", "rebase", "--interactive", "HEAD~")
    assert "A rebase is under way" in refusal(hub, repo, session)["message"]
    repo.git("rebase", "--abort")
    assert merge(hub, session).json["sha"] == repo.head()


def test_merges_at_once_take_turns(repo, hub, worker):
    sessions = [worker(name, {name: "x\n"})[0] for name in "ab"]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda session: merge(hub, session), sessions * 2))
    assert sorted(answer.status for answer in answers) == [200, 200, 409, 409]
    assert repo.git("ls-files", "a", "b") == "a\nb" and repo.status() == []


def test_a_base_branch_that_is_not_checked_out(repo, hub, worker, editor):
    other, _ = worker("side", {"b.py": "b\n"})
    session = editor()
    for each in (session, other):
        hub.get(f"/api/sessions/{each.id}/changes", agent_session=each.id)
    repo.git("switch", "--create", "feature")
    head = repo.commit({"a.py": "a\n"})
    assert merge(hub, session).json["sha"] == head == repo.git("rev-parse", "main")
    assert merge(hub, other).json["sha"] == repo.git("rev-parse", "main")
    assert repo.git("ls-tree", "--name-only", "main", "a.py", "b.py") == "a.py\nb.py"
    assert (repo.head(), repo.status()) == (head, [])


def test_a_pull_request(repo, hub, worker, task):
    remote = hub.root / "remote.git"
    repo.git("init", "--bare", str(remote))
    repo.git("remote", "add", "origin", str(remote))
    url = "https://example.invalid/pull/1"
    repo.script(
        "../bin/gh",
        f"""echo "$@" >> {hub.root}/asked
        if [ "$2" = create ]; then echo {url} > {hub.root}/open; fi
        if [ -e {hub.root}/open ]; then cat {hub.root}/open; fi""",
    )
    hub.env |= {"PATH": f"{hub.root}/bin:{hub.env['PATH']}", "TERM": "dumb"}
    hub.restart()
    session, side = worker("side", {"a.py": "a\n"})
    task_id, start = session.claim("Add a"), repo.head()
    assert hub.get(f"/api/sessions/{session.id}/merge")["pull_request"]

    assert f"Opened {url}" in hub.cli("merge", session.id, "--pull-request").stdout
    assert "pr create --head=side --base=main" in (hub.root / "asked").read_text()
    assert url in task(task_id)["body"] and repo.head() == start
    hub.cli("diff", session.id)
    head = side.commit({"a.py": "b\n"})
    assert "has moved" in hub.cli("merge", session.id, "--pull-request", check=False).stderr
    again = hub.cli("merge", session.id, "--pull-request", "--head", head, "--json").stdout
    assert not json.loads(again)["created"]
    assert Repository(remote, repo.env).git("rev-parse", "side") == head

    side.git("commit", "--amend", "--message", "Rewritten")
    hub.cli("diff", session.id)
    assert "could not push" in hub.cli("merge", session.id, "--pull-request", check=False).stderr
    assert Repository(remote, repo.env).git("rev-parse", "side") == head


def test_a_task_that_was_released_before_the_review(repo, hub, worker, task):
    session, side = worker("side", {"a.py": "a\n"})
    task_id = session.claim("Add a")
    session.process.exit()
    eventually(lambda: task(task_id)["owner"]["releasable"])
    hub.post("/api/board/release", {"task_id": task_id}, project=str(hub.project))
    hub.cli("merge", session.id, "--complete", "--remove-worktree")
    assert task(task_id)["status"] == "complete" and not side.path.exists()


def test_a_failing_hook_loses_nobodys_work(repo, hub, worker):
    session, _ = worker("side", {"a.py": "a\n"})
    start = repo.commit({"b.py": "b\n"})
    repo.script(".git/hooks/pre-merge-commit", "echo meanwhile > b.py; git add b.py; exit 1")
    assert "Nothing was changed" in merge(hub, session).error["message"]
    assert (repo.head(), repo.status()) == (start, ["M  b.py"])

    repo.git("reset", "--hard")
    repo.script(".git/hooks/pre-merge-commit", "echo formatted > a.py; exit 1")
    assert "the unfinished merge is still there" in merge(hub, session).error["message"]
    assert (repo.path / "a.py").read_text() == "formatted\n"
    assert "A merge is under way" in merge(hub, session).error["message"]


def test_a_terminal_is_asked_about_each_next_step(repo, hub, worker, task):
    session, side = worker("side", {"a.py": "a\n", ".gitignore": ".env\n"})
    task_id = session.claim("Add a")
    side.write(".env", "x")
    session.process.exit()
    hub.wait_agent(session_id=session.id, group="finished")
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", buffering=0) as typed, open(terminal) as stdin:
        typed.write(b"n\ny\n")
        asked = hub.cli("merge", session.id, stdin=stdin).stderr
    assert f"Complete {task_id}?" in asked and "with the ignored .env?" in asked
    assert task(task_id)["status"] != "complete" and not side.path.exists()
