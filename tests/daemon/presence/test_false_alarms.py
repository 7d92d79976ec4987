"""Sessions that need nobody: suspended ones, empty ones and those that can't be checked."""

import signal
import time

import psutil

from agent_hub.watchers.system import processes
from tests.rig.stand_ins import user


def test_a_suspended_agent_is_idle_until_it_goes_on(hub, stand_in):
    agent = stand_in().status("busy")
    hub.wait_agent(lifecycle="working")
    agent.process.send_signal(signal.SIGSTOP)
    suspended = hub.wait_agent(lifecycle="idle", group="idle")
    assert "`fg`" in suspended["reason"]
    assert suspended["activity"] == suspended["reason"]
    agent.process.send_signal(signal.SIGCONT)
    hub.wait_agent(lifecycle="working")


def test_a_command_in_a_session_without_a_prompt_leaves_nothing_to_see(hub, stand_in):
    agent = stand_in().append(user("<command-name>/clear</command-name>")).status("busy")
    hub.wait_agent(lifecycle="working", has_transcript=True)
    agent.status("idle")
    assert hub.wait_agent(lifecycle="idle")["group"] == "idle"


def test_a_session_that_cannot_be_checked_leaves_after_a_day_or_when_dismissed(hub, stand_in):
    def write(name, age):
        at = int(time.time() - age)
        stand_in().record(name, pid=None, started_at=at - 1, last_prompt_at=at)

    write("ses-old", 86_400 - 3)
    write("ses-quiet", 600)
    hub.wait_agent(session_id="ses-quiet", lifecycle="unknown")
    assert "may still run" in hub.wait_agent(session_id="ses-old", lifecycle="ended")["reason"]
    assert "You dismissed it" in hub.cli("dismiss", "ses-quiet").stdout
    assert hub.restart().get("/api/presence/agents") == {"agents": []}

    write("ses-quiet", 0)
    hub.wait_agent(session_id="ses-quiet", lifecycle="working")
    assert hub.request("POST", "/api/sessions/ses-quiet/dismiss").status == 409


def test_on_macos_a_step_of_the_clock_moves_no_start_time(monkeypatch):
    me, boot = psutil.Process(), psutil.boot_time()
    started_at = me.create_time()
    monkeypatch.setattr(psutil, "MACOS", True)
    monkeypatch.setattr(psutil, "boot_time", lambda: boot + 3600)
    monkeypatch.setattr(psutil.Process, "create_time", lambda _: started_at + 3600)
    assert abs(processes.start_time(me) - started_at) <= 2
