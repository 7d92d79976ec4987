import os
import time

from agent_hub.watchers.git.status import uncommitted


def test_changed_staged_new_and_deleted_files_are_uncommitted(repo):
    repo.commit(dict.fromkeys(("clean", "changed", "staged", "deleted"), "1"))
    repo.write(".git/info/exclude", "ignored\n")
    for name in ("changed", "staged", "new/[a].py", "ignored", "not asked", "came and went"):
        repo.write(name, "2")
    repo.git("add", "staged", "came and went")
    (repo.path / "deleted").unlink()
    (repo.path / "came and went").unlink()
    asked = ["clean", "changed", "staged", "deleted", "new/[a].py", "ignored", "came and went", "x"]
    assert set(uncommitted(str(repo.path), asked, 0)) == {"changed", "staged", "deleted", asked[4]}


def test_before_the_first_commit(repo):
    repo.write("a", "1")
    assert uncommitted(str(repo.path), ["a"], time.time()) == {"a": 0}


def test_an_edit_between_staging_and_the_commit_counts_as_later(repo):
    repo.write("a", "1")
    before = time.time()
    time.sleep(0.02)  # file times move in ticks
    repo.git("add", "a")
    repo.write("a", "2")
    between = time.time()
    repo.git("commit", "-m", "One")
    assert before < uncommitted(str(repo.path), ["a"], before)["a"] < between
    repo.git("gc", "--quiet")
    assert before < uncommitted(str(repo.path), ["a"], before)["a"] <= time.time() + 1


def test_the_index_is_never_written(repo):
    repo.commit({"a": "1", "b": "1"})
    repo.write("a", "1")  # its stamp is now outdated, which `git status` would mend
    repo.write("b", "2")
    index = repo.path / ".git/index"
    os.utime(index.parent, (1, 1))  # or a write within the commit's tick would not show
    before = index.stat().st_ino, (repo.path / ".git").stat().st_mtime_ns
    assert set(uncommitted(str(repo.path), ["a", "b"], 0)) == {"b"}
    assert (index.stat().st_ino, (repo.path / ".git").stat().st_mtime_ns) == before
    repo.status()
    assert (repo.path / ".git").stat().st_mtime_ns != before[1]
