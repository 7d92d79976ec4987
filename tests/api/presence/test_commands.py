import json
import signal
import subprocess

import pytest

from tests.rig.hub import COMMAND, eventually
from tests.rig.stand_ins import tool_call


@pytest.mark.parametrize(
    "command", ["status", "status --line", "watch", "wait x", "jump", "open", "project list"]
)
def test_without_a_daemon_each_says_how_to_start_one(unstarted_hub, command):
    done = unstarted_hub.cli(*command.split(), check=False)
    assert (done.returncode, done.stdout) == (3, "")
    assert "agent-hub serve" in done.stderr


def test_doctor_says_what_is_watched_and_what_is_wrong(hub):
    assert f"Claude Code has no folder yet: {hub.claude_dir}" in hub.cli("doctor").stdout
    hub.claude_dir.mkdir()
    hub.sessions()
    assert f"{hub.claude_dir}/sessions (not there)" in hub.cli("doctor").stdout
    hub.stop()
    (hub.home / "config.yaml").write_text("prot: 1")
    report = json.loads(hub.cli("doctor", "--json", check=False).stdout)
    wrong = {f["subject"]: f["message"] for f in report["findings"] if not f["ok"]}
    assert "line 1: prot" in wrong["config"]
    assert "agent-hub serve" in wrong["daemon"]


def test_wait_has_an_exit_code_for_each_outcome(hub, stand_in):
    agent = stand_in().status("busy")
    hub.wait_agent(lifecycle="working")

    def outcome(*arguments, meanwhile=None):
        command = [COMMAND, "wait", agent.uuid[:8], *arguments]
        eventually(lambda: hub.get("/api/health")["clients"] == 0)
        with subprocess.Popen(command, env=hub.env, stdout=subprocess.DEVNULL) as waiting:
            if meanwhile:
                eventually(lambda: hub.get("/api/health")["clients"] == 1)
                meanwhile()
            return waiting.wait(30)

    assert outcome("--until", "Working", "--timeout", "0") == 0
    assert outcome("--until", "idle", "--timeout", "0.2") == 4
    assert outcome("--until", "asleep") == 2
    assert hub.cli("wait", "nobody", check=False).returncode == 1
    assert outcome(meanwhile=lambda: agent.status("waiting")) == 0
    assert outcome("--until", "idle,failed", meanwhile=agent.kill) == 5
    assert outcome("--until", "dead") == 0


def test_wait_gives_up_on_a_daemon_that_hangs(hub):
    hub.process.send_signal(signal.SIGSTOP)
    try:
        assert "in time" in hub.cli("wait", "x", "--timeout", "0.1", check=False).stderr
    finally:
        hub.process.send_signal(signal.SIGCONT)


def test_the_line_raises_no_alarm_for_the_users_own_dialog(hub, stand_in):
    hub.wait_agent(pid=stand_in().status("waiting", "dialog open").pid)
    assert hub.cli("status", "--line").stdout == "1 idle\n"


def test_an_agents_text_cannot_steer_the_terminal(hub, stand_in):
    command = "echo \x1b]0;title\x07 \x9b2J\nnext"
    stand_in().append(tool_call("Bash", {"command": command})).status("waiting")
    hub.wait_agent(has_transcript=True)
    _, row = hub.cli("status").stdout.splitlines()
    assert row.isprintable()
    assert row.endswith("next")


def test_jump_goes_to_the_pane_that_has_waited_longest(hub, stand_in):
    tmux = ["tmux", "-S", str(hub.root / "tmux"), "-f", "/dev/null"]
    subprocess.run(
        [*tmux, "new-session", "-d", "sleep 600", ";", "new-window", "sleep 600"], check=True
    )
    try:
        assert "No agent needs you" in hub.cli("jump", check=False).stderr
        paneless = hub.wait_agent(pid=stand_in().status("waiting").pid)["session_id"]
        for pane in ("%0", "%1"):
            env = hub.env | {"TMUX": f"{hub.root}/tmux,1,0", "TMUX_PANE": pane}
            hub.wait_agent(pid=stand_in(env=env).status("waiting").pid)
        jumped = hub.cli("jump")
        assert "attach-session -t %0" in jumped.stdout
        assert f"Skipped {paneless}" in jumped.stderr
        assert subprocess.check_output([*tmux, "display", "-p", "#{pane_id}"], text=True) == "%0\n"
    finally:
        subprocess.run([*tmux, "kill-server"], check=False)
    plain = hub.wait_agent(pid=stand_in().status("idle").pid)
    assert "does not run in tmux" in hub.cli("jump", plain["session_id"], check=False).stderr


def test_a_project_is_added_listed_and_removed(hub):
    assert "not a known project" in hub.cli("project", "remove", check=False).stderr
    assert "absent is not" in hub.cli("project", "add", "absent", check=False).stderr
    hub.cli("project", "add")
    assert hub.restart().cli("project", "list").stdout == f"{hub.project}\n"
    hub.cli("project", "remove", hub.project)
    assert json.loads(hub.restart().cli("project", "list", "--json").stdout) == {"projects": []}


def test_an_agents_very_first_session_is_in_the_next_answer(hub, stand_in):
    assert not hub.claude_dir.exists()
    agent = stand_in().status("busy")
    assert hub.get(f"/api/sessions/{agent.uuid}")["lifecycle"] == "working"


def test_answer_names_an_agent_that_shows_a_dialog_which_is_no_request(hub, stand_in):
    process = stand_in().status("idle")
    session = hub.wait_agent(pid=process.pid)["session_id"]
    assert hub.cli("answer").stdout == "Nothing waits for you.\n"
    process.status("waiting", "dialog open")
    hub.wait_agent(pid=process.pid, lifecycle="waiting")
    [line] = hub.cli("answer").stdout.splitlines()
    assert line.startswith(session) and "only in its terminal" in line
