"""`agent-hub diff` and its route."""

import json
import os
import time

from tests.rig.hub import eventually
from tests.rig.repository import Repository
from tests.rig.stand_ins import tool_call, tool_result, user

ODD_NAMES = ['say "hi"\there\n.txt', "-rf *", "café b/x y.md", "back\\slash"]


def changes(hub, session, **query):
    return hub.get(f"/api/sessions/{session.id}/changes", **query)


def listed(found, *fields):
    return {file["path"]: tuple(file[field] for field in fields) for file in found["files"]}


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def test_all_that_a_session_changed_in_its_worktree(repo, hub, editor):
    tides = "".join(f"tide {number}\n" for number in range(20))
    start = repo.commit({"old.py": tides, "gone": "x\n", "link": "y\n", "same.png": b"\0same"})
    side = repo.worktree("side")
    session = editor(side.path)
    head = side.commit({"shared.py": "one\n2\n", ".gitignore": "*.log\n"}, "Count")
    repo.commit({"later.py": "not the session's\n"})
    (side.path / "old.py").rename(side.path / "new.py")
    for name in ("gone", "link"):
        (side.path / name).unlink()
    (side.path / "link").symlink_to("shared.py")
    os.utime(side.path / "same.png", (1, 1))
    files = {"a.png": b"\0\1", "huge": "x\n" * 3_000_000, "long": "line\n" * 100_000, "empty": ""}
    files |= dict.fromkeys([*ODD_NAMES, os.fsdecode(b"\xff.txt"), "run.log"], "\x1b[2Jodd\n")
    for name, content in files.items():
        side.write(name, content)
    Repository.create(side.path / "nested", repo.env).write("inner", "x")
    trap = repo.script("../trap", f"touch {hub.root}/ran")
    repo.git("config", "diff.external", str(trap))
    repo.git("config", "diff.trap.textconv", str(trap))
    repo.write(".git/info/attributes", "*.py diff=trap\n")
    repo.script(".git/hooks/post-index-change", str(trap))
    repo.write(".git/worktrees/side/index.lock", "")
    before = stamps(repo.path / ".git")

    found = changes(hub, session, diffs=True)
    assert (found["base"], found["head"], found["base_branch"]) == (start, head, "main")
    assert [commit["subject"] for commit in found["commits"]] == ["Count"]
    assert listed(found, "status", "added", "removed", "uncommitted") == {
        ".gitignore": ("added", 1, 0, False),
        "shared.py": ("modified", 1, 1, False),
        "new.py": ("renamed", 0, 0, True),
        "gone": ("deleted", 0, 1, True),
        "link": ("modified", 1, 1, True),
        "long": ("added", 100_000, 0, True),
        **dict.fromkeys(["a.png", "huge", "empty"], ("added", 0, 0, True)),
        **dict.fromkeys([*ODD_NAMES, "\ufffd.txt"], ("added", 1, 0, True)),
    }
    by_path = {file["path"]: file for file in found["files"]}
    assert [path for path, file in by_path.items() if file["binary"]] == ["a.png", "huge"]
    assert [path for path, file in by_path.items() if file["truncated"]] == ["long"]
    assert not found["shared"] and "-y\n" in by_path["link"]["diff"]
    for path, file in by_path.items():
        assert file["diff"] and changes(hub, session, file=path)["diff"] == file["diff"], path
    assert "rename to new.py" in changes(hub, session, file="old.py")["diff"]
    for name in ("README.md", "../project/shared.py", "", "\0"):
        assert hub.request("GET", f"/api/sessions/{session.id}/changes", file=name).status == 404

    printed = hub.cli("diff", session.id).stdout
    assert "old.py -> new.py (uncommitted)" in printed and "-two\n+2\n" in printed
    assert "\x1b" not in printed and "Only the start of the diff of long" in printed
    assert "@@" not in hub.cli("diff", session.id, "--stat").stdout
    assert json.loads(hub.cli("diff", session.id, "gone", "--json").stdout)["removed"] == 1
    assert stamps(repo.path / ".git") == before and not (hub.root / "ran").exists()


def test_what_the_base_branch_brought_is_not_the_sessions(repo, hub, editor):
    side = repo.worktree("side")
    session = editor(side.path)
    changes(hub, session)
    repo.commit({"theirs.py": "x\n"})
    side.git("rebase", "main")
    assert changes(hub, session)["files"] == []
    side.commit({"own.py": "x\n"})
    repo.commit({"theirs.py": "y\n"})
    side.git("merge", "--no-edit", "main")
    assert list(listed(changes(hub, session))) == ["own.py"]


def test_a_shared_checkout_says_whose_each_change_is(repo, hub, editor):
    repo.write("README.md", "From before\n")
    start = repo.head()
    a, b = editor(), editor()
    for session in (a, b):
        changes(hub, session)
        session.edit("shared.py")
    a.edit("a.py")
    repo.git("add", "a.py")
    repo.git("commit", "--message", "A's")
    b.edit("b.py")
    a.process.append(tool_call("Bash", {"command": "echo x > made.txt"}, "shell"))
    repo.write("made.txt", "x\n")
    a.process.append(tool_result(id="shell"))
    repo.write("by-hand.txt", "x\n")

    expected = {"README.md": "earlier", "shared.py": "several", "b.py": "others"}
    expected |= {"a.py": "session", "made.txt": "session", "by-hand.txt": "unknown"}
    found = changes(hub, a)
    assert {file["path"]: file["by"] for file in found["files"]} == expected
    assert found["shared"] and found["base"] == start
    assert "can't be told apart" in hub.cli("diff", a.id, "--stat").stdout
    hub.wait_agent(session_id=a.id, lines={"added": 4, "removed": 0, "files": 3})
    assert "works on main itself" in hub.cli("merge", a.id, check=False).stderr
    hub.restart()
    assert changes(hub, a)["base"] == start


def test_a_session_that_began_while_the_hub_was_away(repo, hub, stand_in):
    hub.stop()
    start, began = repo.head(), time.time()
    process = stand_in().status("idle").append(user("Go", at=began))
    repo.env = repo.env | {"GIT_COMMITTER_DATE": f"{int(began) + 5} +0000"}
    repo.git("switch", "--create", "feature")
    repo.commit({"new.py": "x\n"})
    hub.start()
    session_id = hub.wait_agent(sdk_uuid=process.uuid)["session_id"]
    found = hub.get(f"/api/sessions/{session_id}/changes")
    assert (found["base"], list(listed(found))) == (start, ["new.py"])
    assert (found["branch"], found["base_branch"]) == ("feature", "main")

    process.append(user("More", gitBranch="feature")).exit()
    hub.wait_agent(session_id=session_id, group="finished")
    repo.git("switch", "--create", "other", "main")
    repo.commit({"other.py": "x\n"})
    assert list(listed(hub.get(f"/api/sessions/{session_id}/changes"))) == ["new.py"]


def test_a_session_that_ended_before_the_hub_first_ran(repo, hub, stand_in):
    side = repo.worktree("side")
    side.commit({"new.py": "x\n"})
    process = stand_in(cwd=side.path).append(user("Go", at=time.time() - 86_400))
    eventually(lambda: "new.py" in hub.cli("diff", process.uuid).stdout)


def test_lines_follow_the_work_from_before_the_first_commit(repo, hub, editor):
    fresh = Repository.create(hub.root / "fresh", hub.env)
    session = editor(fresh.path)
    assert (changes(hub, session)["head"], changes(hub, session)["files"]) == (None, [])
    session.edit("a.py")
    hub.wait_agent(session_id=session.id, lines={"added": 1, "removed": 0, "files": 1})
    session.process.status("busy")
    hub.wait_agent(session_id=session.id, lifecycle="working")
    fresh.commit({"b.py": "1\n2\n"}, "First")
    session.process.status("idle")
    hub.wait_agent(session_id=session.id, lines={"added": 3, "removed": 0, "files": 2})
    found = changes(hub, session)
    assert (found["base"], len(found["commits"])) == (None, 1)

    outside = editor(hub.user_home)
    eventually(lambda: "no git repository" in hub.cli("diff", outside.id, check=False).stderr)
