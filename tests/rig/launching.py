"""Agents on a hub's PATH, and a project with a board, for tests in which the hub starts them."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.rig.board import Board
from tests.rig.real_claude import claude_binary
from tests.rig.repository import Repository
from tests.rig.terminal import Terminal


def install(hub, name, command):
    """Put a program on the hub's PATH."""
    folder = hub.user_home / "bin"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    (folder / name).chmod(0o755)


def install_claude(hub, *options):
    install(hub, "claude", [claude_binary(), *options])


def install_parrot(hub):
    """Install a small program that the hub knows only from a manifest. Do it before the start."""
    sample = Path(__file__).parents[1] / "samples/adapters/parrot"
    shutil.copytree(sample, hub.home / "adapters/parrot")
    install(hub, "parrot", [sys.executable, sample / "program.py"])


def started_with(hub, parrot):
    return json.loads((hub.user_home / f"{parrot['sdk_uuid']}.json").read_text())


def terminal_of(agent):
    return Terminal(["tmux", "-S", agent["terminal"]["socket"]], agent["terminal"]["pane"])


class Project:
    """The hub's project as a git repository with a first commit."""

    def __init__(self, hub):
        self.hub, self.git = hub, Repository.create(hub.project)
        self.git.commit({"README.md": "A project.\n"})
        self.board = Board(hub)

    def ask(self, project=None, **body):
        return self.hub.request("POST", "/api/sessions", body, project=project or self.hub.project)

    def start(self, **body):
        answer = self.ask(**body)
        assert answer.status == 200, answer.body
        return answer.json

    def refused(self, status=409, **body):
        answer = self.ask(**body)
        assert answer.status == status, answer.body
        return answer.error["message"]

    def set_up_with(self, command, trusted=True):
        self.git.write(".agent-hub/project.yaml", f"worktree_setup: |\n  {command}\n")
        self.hub.post("/api/cognition/trust", {"trusted": trusted}, project=self.hub.project)

    def leftovers(self):
        """List every branch, worktree, claim and window that a start has left."""
        branches = self.git.git("branch", "--format=%(refname:short)").split()
        worktrees = self.git.git("worktree", "list").splitlines()[1:]
        claims = [t["id"] for t in self.board.tasks().values() if t["status"] != "icebox"]
        windows = subprocess.run(
            ["tmux", "list-panes", "-a"], env=self.hub.env, capture_output=True, text=True
        )
        return [
            *(branch for branch in branches if branch != "main"),
            *worktrees,
            *self.hub.project.glob(".worktrees"),
            *claims,
            *windows.stdout.splitlines(),
        ]
