import subprocess

from agent_hub.daemon.presence.ports import Place
from agent_hub.watchers.git.place import locate
from tests.rig.hub import eventually


def repository_with_worktree(root):
    main, tree = root / "main", root / "tree"
    (main / "src").mkdir(parents=True)
    git = ["git", "-C", main, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (
        ["init", "-b", "trunk"],
        ["commit", "--allow-empty", "-m", "Start"],
        ["worktree", "add", "-b", "fix/tides", tree],
    ):
        subprocess.run([*git, *command], check=True, capture_output=True)
    return main, tree, git


def test_a_checkout_a_worktree_and_a_plain_folder(root):
    main, tree, git = repository_with_worktree(root)
    assert locate(str(main / "src")) == Place(str(main), str(main), "trunk")
    assert locate(str(tree)) == Place(str(main), str(tree), "fix/tides")
    assert locate(str(root)) == Place(str(root))
    assert locate(str(root / "absent")) is None
    subprocess.run([*git, "checkout", "--detach"], check=True, capture_output=True)
    assert locate(str(main)).branch is None


def test_a_session_keeps_its_project_when_its_worktree_is_removed(hub, stand_in):
    main, tree, git = repository_with_worktree(hub.root)
    agent = stand_in(cwd=tree).status("idle")
    hub.wait_agent(project=str(main), worktree=str(tree), branch="fix/tides")
    agent.kill()
    subprocess.run([*git, "worktree", "remove", tree], check=True)
    hub.restart().wait_agent(lifecycle="dead", project=str(main), worktree=str(tree))
    eventually(lambda: hub.cli("project", "list").stdout == f"{main}\n")
