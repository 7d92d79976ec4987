"""What the hub reads of a process that is still the shell which will exec the agent."""

import subprocess
import time

import pytest

from agent_hub.daemon.presence.agent import Terminal
from agent_hub.daemon.presence.evidence import Liveness, Process
from agent_hub.watchers.system.processes import ProcessTable

PANE = Terminal(pane="%7", socket="/run/tmux")
# Each step prints a line, and waits for one.
SHELL = """
echo; read go
export TMUX=/run/tmux,1,0 TMUX_PANE=%7
exec /bin/sh -c 'echo; read go' agent --model=haiku
"""


@pytest.fixture
def shell():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["/bin/sh", "-c", SHELL], env={"A": "b"}, bufsize=0, **pipes) as process:
        process.stdout.readline()
        yield process
        process.kill()


@pytest.fixture
async def table():
    table = ProcessTable()
    yield table
    table.close()


async def test_what_was_read_before_an_exec_is_read_again(shell, table):
    assert table.probe(Process(shell.pid, ran_at=time.time())) is Liveness.ALIVE
    assert (table.terminal(shell.pid), table.option(shell.pid, "--model")) == (None, None)
    shell.stdin.write(b"\n")
    shell.stdout.readline()
    assert (table.terminal(shell.pid), table.option(shell.pid, "--model")) == (PANE, "haiku")


async def test_a_window_that_the_hub_opened_is_known_at_once(shell, table):
    table.note_window(shell.pid, PANE)
    assert table.terminal(shell.pid) == PANE
