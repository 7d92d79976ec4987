"""An action between two real hubs happens once, whichever part fails while it is under way."""

import contextlib
import sqlite3
import subprocess

import pytest

from tests.rig.hub import COMMAND, eventually
from tests.rig.launching import Project, install_parrot
from tests.rig.linked import add_machine, far_hub, wait_machine


class HeldStart:
    """`run --machine`, which stays in the worktree's set-up command until `go` is called."""

    def __init__(self, near, far):
        self.near, self.far, self.setups, self.gate = near, far, far.root / "log", far.root / "go"
        self.setups.touch()
        wait = f"until [ -e {self.gate} ]; do sleep 0.05; done"
        Project(far).set_up_with(f"echo begun >> {self.setups}; {wait}")
        self.arguments = ["run", "Go", "--agent", "parrot", "--worktree", "--machine", "devbox"]
        self.arguments += ["--project", str(far.project)]

    def begin(self):
        command = subprocess.Popen(
            [COMMAND, *self.arguments],
            env=self.near.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        eventually(lambda: self.count() or command.poll() is not None)
        assert self.count() == 1, command.communicate()
        return command

    def go(self):
        self.gate.touch()

    def repeat(self):
        wait_machine(self.near, True)
        return self.near.cli(*self.arguments, check=False)

    def count(self):
        return len(self.setups.read_text().split())


@pytest.fixture
def start(hub):
    with far_hub(hub) as far:
        install_parrot(far)
        add_machine(hub, far.start())
        start = HeldStart(hub, far)
        yield start
        start.go()


def test_a_start_whose_link_is_cut_reports_its_one_agent(start):
    with start.begin() as command:
        start.far.sshd.cut()
        start.go()
        said = command.communicate(timeout=90)[0]
    [agent] = start.far.sessions()
    assert f"Started {agent['session_id']}@devbox" in said and start.count() == 1


def test_a_start_that_is_repeated_after_both_hubs_restarted_reports_its_one_agent(start):
    with start.begin() as command:
        start.near.kill()
        assert "went away" in command.communicate(timeout=60)[0]
    start.go()
    agent = start.far.wait_agent(agent="parrot")
    with contextlib.closing(sqlite3.connect(start.far.home / "hub.db")) as db:
        eventually(lambda: db.execute("SELECT 1 FROM done_actions WHERE status").fetchall())
    start.far.restart()
    start.near.start()
    assert f"Started {agent['session_id']}@devbox" in start.repeat().stdout
    assert start.count() == 1

    assert agent["session_id"] not in start.repeat().stdout  # its outcome was known, so this is new
    assert (start.count(), len(start.far.sessions())) == (2, 2)


def test_a_hub_that_was_killed_in_mid_start_does_not_begin_again(start):
    with start.begin() as command:
        start.far.kill()
        start.far.start()
        said = command.communicate(timeout=90)[0]
    if "not known whether" in said:  # the hub took longer to come back than the command waits
        said = start.repeat().stderr
    assert "It was not done again" in said and start.count() == 1
