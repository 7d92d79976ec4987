import time

import pytest

from tests.rig.hub import eventually


def pending(hub, folder=None):
    return hub.get("/api/git/edits", project=str(folder or hub.project))["files"]


def collide(a, b, name="shared.py"):
    a.edit(name)
    b.edit(name)
    a.wait_collisions({name: [b.id]})
    b.wait_collisions({name: [a.id]})


def test_a_collision_lasts_until_the_file_is_committed_or_put_back(hub, repo, editor):
    a, b = editor(), editor()
    a.edit("own.py")
    collide(a, b)
    repo.git("add", "shared.py")
    assert pending(hub) == {"own.py": [a.id], "shared.py": sorted([a.id, b.id])}
    repo.git("commit", "-m", "Both")
    a.wait_collisions({})
    b.wait_collisions({})

    repo.git("reset", "--soft", "HEAD~")
    a.wait_collisions({"shared.py": [b.id]})
    repo.git("checkout", "HEAD", "shared.py")
    a.wait_collisions({})

    collide(a, b, "new/file.py")
    (repo.path / "new/file.py").unlink()
    b.wait_collisions({})


def test_editing_in_turns_with_a_commit_between_is_no_collision(hub, repo, editor):
    a, b = editor(), editor()
    a.edit("shared.py")
    time.sleep(0.02)  # file times move in ticks
    repo.commit()
    b.edit("shared.py")
    collide(a, b, "later.py")
    assert pending(hub)["shared.py"] == [b.id]


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_it_survives_a_restart_and_ends_with_a_session(hub, editor, ending):
    a, b = editor(), editor()
    collide(a, b)
    hub.restart()
    a.wait_collisions({"shared.py": [b.id]})
    getattr(b.process, ending)()
    a.wait_collisions({})
    b.wait_collisions({})


def test_it_belongs_to_the_worktree_that_holds_the_file(hub, repo, editor):
    side = repo.worktree("side")
    a, b = editor(), editor(side.path)
    a.edit("shared.py")
    b.edit("shared.py")
    eventually(lambda: pending(hub, side.path) == {"shared.py": [b.id]})
    eventually(lambda: pending(hub) == {"shared.py": [a.id]})
    assert a.collisions() == b.collisions() == {}

    a.edit(side.path / "shared.py")
    b.wait_collisions({"shared.py": [a.id]})
    side.commit()
    b.wait_collisions({})

    collide(editor(side.path), b, "other.py")
    repo.git("worktree", "remove", "--force", str(side.path))
    b.wait_collisions({})


def test_git_is_not_polled_and_its_index_is_left_alone(unstarted_hub, repo, request):
    trace = unstarted_hub.root / "git.trace"
    unstarted_hub.env = unstarted_hub.env | {"GIT_TRACE": str(trace)}
    editor = request.getfixturevalue("editor")
    repo.write("README.md", "# Harbour\n")  # a stamp that `git status` would like to refresh
    before = (repo.path / ".git").stat().st_mtime_ns
    collide(editor(), editor())
    assert "git status" in trace.read_text()

    def quiet():
        size = trace.stat().st_size
        time.sleep(6)  # longer than the watcher's sweep
        return trace.stat().st_size == size

    eventually(quiet)
    assert (repo.path / ".git").stat().st_mtime_ns == before
