import os

import pytest

from agent_hub.daemon.core.errors import Invalid, NotFound
from agent_hub.watchers.git.commits import MAX_DIFF_BYTES, file_diff, read_commit, recent_commits

LINES = "".join(f"line {number}\n" for number in range(20))


def diff_of(repo, sha, file):
    return file_diff(str(repo.path), sha, file)


def test_a_root_commit_and_a_later_one(repo):
    root = repo.commit({"a.txt": "one\ntwo\n", "b.txt": "other\n"})
    later = repo.commit({"a.txt": "one\n++2\n--3\n"})
    first, second = diff_of(repo, root[:7], "a.txt"), diff_of(repo, later, "./a.txt")
    assert (first.sha, first.added, first.removed) == (root, 2, 0)
    assert "other" not in first.diff
    assert (second.file, second.added, second.removed) == ("a.txt", 2, 1)
    assert second.diff.endswith(" one\n-two\n+++2\n+--3\n")


@pytest.mark.parametrize("name", ["old.txt", "sub/new.txt"])
def test_a_rename_goes_by_either_name(repo, name):
    repo.commit({"old.txt": LINES})
    (repo.path / "old.txt").unlink()
    found = diff_of(repo, repo.commit({"sub/new.txt": LINES + "more\n"}), name)
    assert (found.file, found.old_file) == ("sub/new.txt", "old.txt")
    assert (found.added, found.removed) == (1, 0)
    assert "rename from old.txt" in found.diff


def test_a_merge_is_compared_with_its_first_parent(repo):
    repo.commit({"a": "1\n"})
    side = repo.worktree("side")
    side.commit({"b": "2\n"})
    repo.commit({"c": "3\n"})
    repo.git("merge", "--no-edit", "side")
    assert read_commit(str(repo.path), repo.head()).files == ("b",)
    assert diff_of(repo, repo.head(), "b").added == 1


def test_binary_large_and_latin1_files(repo):
    sha = repo.commit({"x.png": b"\0\1\2", "big": "é line\n" * 100_000, "old": b"caf\xe9\n"})
    binary, big = diff_of(repo, sha, "x.png"), diff_of(repo, sha, "big")
    assert (binary.binary, binary.added, binary.truncated) == (True, 0, False)
    assert (big.added, big.truncated) == (100_000, True)
    assert big.diff.endswith("+é line\n")
    assert len(big.diff.encode()) <= MAX_DIFF_BYTES
    assert diff_of(repo, sha, "old").diff.endswith("+caf\ufffd\n")


@pytest.mark.parametrize("name", ["--output=x", "*", ":(top)b", "a\tb\nc", 'é "q" 🙂'])
def test_an_odd_name_is_only_a_name(repo, name):
    sha = repo.commit({name: "mine\n", "b": "not mine\n"})
    found = diff_of(repo, sha, name)
    assert (found.file, found.added) == (name, 1)
    assert "not mine" not in found.diff
    assert repo.status() == []
    assert set(recent_commits(str(repo.path), 5)[0].files) == {name, "b"}


def test_a_name_that_is_not_utf8_goes_by_the_name_that_is_shown(repo):
    sha = repo.commit({os.fsdecode(b"caf\xe9"): "x\n"})
    [shown] = read_commit(str(repo.path), sha).files
    assert diff_of(repo, sha, shown).diff.endswith("+x\n")


@pytest.mark.parametrize("path", ["../x", "a/../../x", "/etc/hostname", ".", "", "a\0"])
def test_the_path_stays_inside(repo, path):
    with pytest.raises(Invalid, match="inside the repository"):
        diff_of(repo, repo.commit({"a": "1\n"}), path)


def test_what_is_not_there_is_named(repo):
    sha = repo.commit({"a": "1\n"})
    with pytest.raises(NotFound, match="did not change 'b'"):
        diff_of(repo, sha, "b")
    for wrong in ("deadbeef", "--output=x", repo.git("rev-parse", "HEAD:a")):
        with pytest.raises(NotFound, match="no commit"):
            diff_of(repo, wrong, "a")


def test_no_configured_program_runs(repo, monkeypatch):
    spy = repo.script("../spy", 'touch "$0.ran"').resolve()
    sha = repo.commit({".gitattributes": "* diff=spy\n", "a": "1\n"})
    for key in ("diff.external", "diff.spy.command", "diff.spy.textconv", "core.fsmonitor"):
        repo.git("config", key, str(spy))
    repo.git("config", "color.ui", "always")
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(spy))
    assert diff_of(repo, sha, "a").diff.endswith("\n+1\n")
    assert not spy.with_suffix(".ran").exists()
    repo.run("git", "show")
    assert spy.with_suffix(".ran").exists()


def test_the_log_covers_every_branch_and_empty_commits(repo, tmp_path):
    assert recent_commits(str(repo.path), 9) == recent_commits(str(tmp_path), 9) == []
    first, empty = repo.commit({"a": "1", "b": "1"}, "First"), repo.commit(message="Empty")
    side = repo.worktree("side").commit({"c": "1"}, "Side")
    found = {commit.sha: (commit.subject, commit.files) for commit in recent_commits(repo.path, 9)}
    assert found == {first: ("First", ("a", "b")), empty: ("Empty", ()), side: ("Side", ("c",))}
    assert [commit.sha for commit in recent_commits(repo.path, 9, "b")] == [first]
