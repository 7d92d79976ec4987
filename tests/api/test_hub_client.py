"""The client for scripts, and the manual's example, with the real Claude Code."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from agent_hub.api.hub_client import HubClient
from agent_hub.daemon.core.errors import Conflict, Invalid
from agent_hub.watchers.system.home import Home
from tests.rig.chats import script, tool
from tests.rig.controlled import ControlledClaude
from tests.rig.hub import eventually
from tests.rig.launching import Project, install_claude, terminal_of

MANUAL = Path(__file__).parents[2] / "docs" / "guide" / "scripts.md"


def test_the_manuals_example_runs_and_its_agents_are_led_to_a_merge(own_tmux, hub, rig):
    install_claude(hub, "--permission-mode", "manual")
    hub.cli("hooks", "install", "--answer")
    project = Project(hub)
    work = script("slow 2 say Done")
    tasks = [project.board.create(name, ready=True, body=work) for name in ("One", "Two", "Three")]
    project.board.create("Not ready")
    [example] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S)
    command = [sys.executable, "-c", example]
    done = subprocess.run(
        command, env=hub.env, cwd=hub.project, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    expected = [f"{task} is idle: +0 -0" for task in tasks]
    assert done.stdout.splitlines() == expected, terminal_of(hub.sessions()[0]).screen()

    client, (first, second, third) = HubClient(hub.project, home=Home(hub.home)), tasks
    assert all(agent.last_reply.startswith("Done") for agent in client.sessions())
    commit = tool("Bash", command="echo a > a && git add a && git commit -qm Add")
    assert client.send(first, script(commit)).delivery == "delivered"
    hub.cli("send", second, ControlledClaude.streams(60))
    [asking] = client.wait(first, second, any_one=True, timeout=60)
    assert (asking.task, asking.lifecycle) == (first, "waiting")
    [request] = eventually(client.questions)
    assert client.answer(request, allow=False, message="Not yet").state == "denied"
    with pytest.raises(Conflict, match="too late"):
        client.answer(request.id, allow=True)
    with pytest.raises(TimeoutError, match="is working"):
        client.wait(second, timeout=0.1)
    with pytest.raises(Invalid, match="one or more of"):
        client.wait(second, until="done")
    assert client.interrupt(second).lifecycle == "idle"

    stopped = client.stop(third)
    assert len(client.sessions()) == 2 and stopped.lifecycle == "ended"
    project.git.git("-C", stopped.cwd, "commit", "--allow-empty", "-qm", "Finish")
    changes = client.changes(third)
    assert client.merge(third, head=changes.head).head == changes.head
    assert stopped.session_id in hub.cli("resume", stopped.branch).stdout
