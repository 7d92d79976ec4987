import threading

import pytest

from agent_hub.daemon.core.errors import Conflict, Invalid
from agent_hub.watchers.git.committing import CommitFailed, GitAttempt, commit, path_in


def commit_in(repo, *paths, wait=60):
    return commit(str(repo.path), "--A message", paths, wait=wait)


def test_others_staged_and_unstaged_work_stays_as_it_was(repo):
    repo.commit(dict.fromkeys(("mine", "gone", "staged", "both", "unstaged"), "1\n"))
    for name in ("mine", "new/*", "new/theirs", "staged", "both", "unstaged"):
        repo.write(name, "2\n")
    repo.git("add", "staged", "both")
    repo.write("both", "3\n")
    (repo.path / "gone").unlink()
    assert commit_in(repo, "mine", "gone", "new/*").sha == repo.head()
    assert repo.changed_by() == ["gone", "mine", "new/*"]
    assert repo.status() == [" M unstaged", "?? new/theirs", "M  staged", "MM both"]
    assert repo.git("show", ":both") == "2"
    assert repo.git("log", "-1", "--format=%s") == "--A message"


def test_a_folder_as_the_root_commit_and_a_staged_rename_on_a_detached_head(repo):
    repo.write("src/a", "1")
    repo.write("other", "1")
    assert commit_in(repo, "src").sha == repo.head()
    repo.git("checkout", "--detach")
    repo.git("mv", "src/a", "src/b")
    assert commit_in(repo, "src/a", "src/b").sha == repo.head()
    assert (repo.changed_by(), repo.status()) == (["src/a", "src/b"], ["?? other"])


def test_the_sha_is_ours_though_head_has_moved_on(repo):
    repo.write("a", "1")
    repo.script(".git/hooks/post-commit", 'rm "$0"; git commit -q --allow-empty -m Next')
    assert commit_in(repo, "a").sha == repo.git("rev-parse", "HEAD~")


@pytest.mark.parametrize("born", [False, True])
def test_a_refusing_hook_runs_once_whatever_it_prints_and_leaves_no_trace(repo, born):
    if born:
        repo.commit({"old": "1"})
    repo.write("new", "1")
    lookalike = "fatal: Unable to create 'index.lock': File exists."
    repo.script(".git/hooks/pre-commit", f'echo >> ../runs; echo "{lookalike}" >&2; exit 128')
    with pytest.raises(CommitFailed) as failure:
        commit_in(repo, "new")
    assert lookalike in failure.value.attempt.errors
    assert (repo.path.parent / "runs").read_text() == "\n"
    assert repo.status() == ["?? new"]


def test_a_hooks_own_globs_still_work(repo):
    repo.write("a.py", "1")
    repo.script(".git/hooks/pre-commit", "git ls-files '*.py' > ../seen")
    commit_in(repo, "a.py")
    assert (repo.path.parent / "seen").read_text() == "a.py\n"


@pytest.mark.parametrize("name", ["index.lock", "HEAD.lock", "refs/heads/main.lock"])
def test_a_lock_is_waited_for_and_never_deleted(repo, name):
    repo.commit({"a": "1"})
    repo.write("a", "2")
    repo.write("new", "1")
    lock = repo.write(f".git/{name}", "")
    with pytest.raises(Conflict, match=f"{name} was still there after 0.2 s"):
        commit_in(repo, "a", "new", wait=0.2)
    assert (repo.locks(), repo.status()) == ([lock], [" M a", "?? new"])
    threading.Timer(0.3, lock.unlink).start()
    commit_in(repo, "a", "new")
    assert (repo.locks(), repo.changed_by()) == ([], ["a", "new"])


def test_a_reftable_lock_counts_as_contention():
    """This is what git 2.56 says while `reftable/tables.list.lock` exists."""
    assert GitAttempt(128, "", "fatal: cannot lock references\n").contention()


def test_a_commit_that_slips_in_ahead_is_kept(repo):
    repo.commit({"a": "1"})
    repo.write("a", "2")
    ahead = "git update-ref HEAD $(git commit-tree -m Ahead -p HEAD HEAD^{tree})"
    repo.script(".git/hooks/pre-commit", f'rm "$0"; {ahead}')
    commit_in(repo, "a")
    assert repo.git("log", "--format=%s").split("\n") == ["--A message", "Ahead", "Change"]


def test_a_new_file_that_a_rival_drops_from_the_index_is_still_committed(repo):
    repo.commit({"src/old": "1"})
    for name in ("src/old", "src/new"):
        repo.write(name, "2")
    repo.script(".git/hooks/post-index-change", 'rm "$0"; git update-index --force-remove src/new')
    commit_in(repo, "src")
    assert not (repo.path / ".git/hooks/post-index-change").exists()
    assert repo.changed_by() == ["src/new", "src/old"]


def test_no_paths_never_means_all_that_is_staged(repo):
    with pytest.raises(Invalid, match="at least one path"):
        commit_in(repo)


def test_paths_as_typed(repo):
    root, folder = str(repo.path), str(repo.path / "src")
    repo.write("src/a", "1")
    (repo.path / "src/link").symlink_to("/elsewhere")
    (alias := repo.path.with_name("alias")).symlink_to(repo.path)
    typed = ["a", "link", "../b", ".", "..", f"{alias}/src/a"]
    expected = ["src/a", "src/link", "b", "src", ".", "src/a"]
    assert [path_in(root, folder, name) for name in typed] == expected
    for wrong in ("../../x", "/tmp", ""):
        with pytest.raises(Invalid):
            path_in(root, folder, wrong)


def test_a_missing_or_ignored_path_is_named(repo):
    head = repo.commit({".gitignore": "secret\n"})
    repo.write("secret", "1")
    repo.write("new", "1")
    with pytest.raises(Invalid, match=r"git has no secret, typo\. .* not be ignored"):
        commit_in(repo, "new", "secret", "typo")
    assert (repo.head(), repo.status()) == (head, ["?? new"])
