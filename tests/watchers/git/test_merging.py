import pytest

from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.git.bases import SessionBase
from agent_hub.watchers.git import merging, programs
from agent_hub.watchers.git.span import span_of
from tests.rig.repository import Repository


def test_a_hook_that_hangs_is_ended(tmp_path, monkeypatch):
    repo = Repository.create(tmp_path.resolve() / "project")
    base = repo.commit({"a.py": "a\n"})
    side = repo.worktree("side")
    side.commit({"b.py": "b\n"})
    tip = repo.commit({"c.py": "c\n"})
    span = span_of(str(repo.path), SessionBase("s", str(side.path), base, "main", 0), None, True)
    monkeypatch.setattr(programs, "TIMEOUT_SECONDS", 3)

    hook = repo.script(".git/hooks/pre-merge-commit", "sleep 600")
    with pytest.raises(Conflict, match=r"Nothing was changed\.\s+It did not finish"):
        merging.merge(span, None, "docs/tasks", repo.env)
    assert (repo.head(), repo.status(), repo.locks()) == (tip, [], [])

    hook.rename(hook.with_name("post-merge"))
    assert merging.merge(span, None, "docs/tasks", repo.env) == repo.head() != tip
    assert not (repo.path / ".git/MERGE_HEAD").exists()
