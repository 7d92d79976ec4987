"""The commands with a second machine, which a real sshd leads to."""

import json
import subprocess

import pytest

from tests.rig.hub import COMMAND, eventually
from tests.rig.launching import Project, install_parrot, started_with
from tests.rig.linked import add_machine, far_hub, wait_machine
from tests.rig.stand_ins import StandIn
from tests.rig.terminal import Tmux


@pytest.fixture
def far(hub):
    with far_hub(hub) as far:
        yield far


def failure(hub, *words):
    done = hub.cli(*words, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stderr


def test_a_machine_is_added_only_if_it_answers_or_is_to_be_kept(hub, far):
    add = ("machine", "add", "DevBox", *far.sshd.options)
    assert "service install" in failure(hub, *add)
    assert "not an ssh destination" in failure(hub, "machine", "add", "box", "--ssh=-oPort=1")
    assert "no other machine" in hub.cli("machine", "list").stdout

    assert "devbox is unreachable. No hub runs" in hub.cli(*add, "--keep").stdout
    assert "WRONG  machine    devbox is unreachable" in hub.cli("doctor", check=False).stdout
    far.start()
    wait_machine(hub, True)
    _, row = hub.cli("machine", "list").stdout.splitlines()
    assert row.split()[:2] + row.split()[3:] == ["devbox", "ssh", "control", "reachable"]
    assert "ok     machine    devbox is reachable" in hub.cli("doctor", check=False).stdout

    hub.cli("machine", "remove", "devbox")
    assert json.loads(hub.cli("machine", "list", "--json").stdout)["machines"] == []
    assert "devbox" in failure(hub, "machine", "remove", "devbox")


def test_what_a_silent_machine_last_said_is_marked_and_ends_no_wait(hub, far, stand_in):
    add_machine(hub, far.start())
    stand_in().status("busy", name="Near work")
    agent = StandIn(far).status("idle", name="Far work")
    with subprocess.Popen([COMMAND, "watch"], env=hub.env, stdout=subprocess.PIPE) as watch:

        def watched(words):
            return next(line for line in watch.stdout if words.encode() in line)

        try:
            id = hub.wait_agent(title="Far work")["session_id"]
            assert id.encode() in watched("Far work")
            header, *rows = map(str.split, hub.cli("status").stdout.splitlines())
            own = hub.get("/api/machines")["machine"]
            assert header[3] == "MACHINE"
            assert {row[4] for row in rows} == {own, "devbox"}
            assert "no pane to jump to" in failure(hub, "jump", "Far work")

            far.sshd.kill()
            watched("devbox is unreachable")
            status = hub.cli("status")
            assert "idle?" in status.stdout
            assert "(unreachable for " in status.stdout
            assert "devbox is unreachable for" in status.stderr
            assert hub.cli("status", "--line").stdout.endswith("devbox unreachable\n")
            assert "Not searched: devbox" in hub.cli("search", "work").stderr
            assert "devbox is unreachable" in failure(hub, "jump", id)
            waited = hub.cli("wait", id, "--timeout", 0.1, check=False)
            assert (waited.returncode, "was last idle" in waited.stderr) == (4, True)

            far.sshd.start()
            hub.cli("wait", id, "--timeout", 60)
            watched("devbox is reachable")
        finally:
            watch.kill()
            agent.kill()


def test_a_wait_outlasts_a_new_link_to_its_machine(hub, far):
    add_machine(hub, far.start())
    agent = StandIn(far).status("busy", name="Far work")
    id = hub.wait_agent(title="Far work")["session_id"]
    clients = hub.get("/api/health")["clients"]
    with subprocess.Popen([COMMAND, "wait", id], env=hub.env) as waiting:
        try:
            eventually(lambda: hub.get("/api/health")["clients"] > clients)
            far.sshd.kill()
            hub.cli("machine", "add", "devbox", *far.sshd.options, "--keep")
            far.sshd.start()
            agent.status("idle")
            assert waiting.wait(60) == 0
        finally:
            waiting.kill()
            agent.kill()


def test_tasks_starts_and_diffs_work_in_a_project_of_the_other_machine(hub, far):
    install_parrot(far)
    Project(far.start())
    add_machine(hub, far)
    there = ("--machine", "devbox")
    assert "No machine is named" in failure(hub, "task", "list", "--machine", "other")
    assert f"devbox:{far.project}" in failure(hub, "task", "list", *there, "--project", "app")

    hub.cli("task", "create", "Show tides", *there)  # both folders are named `project`
    assert "Show tides" in hub.cli("task", "list", "--project", f"devbox:{far.project}").stdout
    assert "Show tides" not in hub.cli("task", "list").stdout

    run = ("run", "--task", "1", "--worktree", "--agent", "parrot", "--json")
    started = json.loads(hub.cli(*run, *there, "--project", far.project).stdout)
    [agent] = far.sessions()
    assert started["session_id"] == f"{agent['session_id']}@devbox"
    worktree = started_with(far, agent)["cwd"]
    with open(f"{worktree}/tides.py", "w") as file:
        file.write("high = 1\n")
    assert "+high = 1" in hub.cli("diff", "TASK-001").stdout
    assert f"Run: ssh -F {far.sshd.config} -t " in hub.cli("jump", "TASK-001").stdout

    desk, clients = Tmux(hub.root), ["tmux", "-S", agent["terminal"]["socket"], "list-clients"]
    try:
        as_key_binding = ["sh", "-c", "agent-hub jump TASK-001 </dev/null; cat"]
        desk.open(as_key_binding, hub.env, hub.project)
        eventually(lambda: subprocess.check_output(clients))
    finally:
        desk.close()
