import json
import os
import pty

from tests.rig.board import Board


def test_a_task_from_the_shell(hub):
    def task(*arguments, **options):
        return hub.cli("task", *arguments, **options)

    assert "No tasks" in task("list").stdout  # in a project that the hub did not know
    _, terminal = descriptors = pty.openpty()
    made = task("create", "Evil \x1b[2J title", "-p", "p1", "--ready", stdin=terminal)
    for descriptor in descriptors:
        os.close(descriptor)
    assert made.stdout == "TASK-001  icebox  Evil \ufffd[2J title\n"
    task("edit", "1", "--title", "Good", "--label", "ui", "--ready", "--body-file", "-", input="Hi")
    for data, why in ((b"x" * 5_000_000, "200,000 characters"), (b"\n\xe9", "line 2")):
        (hub.root / "body.md").write_bytes(data)
        refused = task("edit", "1", "--body-file", hub.root / "body.md", check=False)
        assert (refused.returncode, why in refused.stderr) == (1, True)
    assert "has changed" in task("move", "1", "archive", "--if-version", "0", check=False).stderr
    assert "what to change" in task("edit", "1", check=False).stderr
    assert "Hi" in task("claim", "--session", "ses-a").stdout
    assert task("log", "1", "Did it").stdout.endswith("[unknown]: Did it\n")
    for spelling in ("in-progress", "In Progress"):
        assert "ses-a (unknown)" in task("list", "--status", spelling).stdout

    refused = task("release", "1", check=False)
    assert (refused.returncode, "can't be released" in refused.stderr) == (1, True)
    assert task("claim", check=False).returncode == 1
    moved = task("move", "1", "complete", "--json", "--project", hub.project, cwd=hub.root)
    assert json.loads(moved.stdout) == Board(hub).task("1")
    assert "ui, ready" in task("show", "1").stdout
    lines = task("history", "1").stdout.splitlines()
    assert lines[1].split()[2:] == ["user", "cli", "created"]
    assert lines[-1].endswith("in_progress → complete")
