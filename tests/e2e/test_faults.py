"""Whatever goes wrong around the daemon, presence recovers and no live agent is reaped."""

import contextlib
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.rig.hub import COMMAND, eventually

# Limits and mounts that are changed in here touch only the daemon.
OWN_NAMESPACES = ("unshare", "--user", "--map-root-user", "--mount", "sh", "-c")
STEPPED_CLOCK = """
import pathlib, runpy, sys, time
real, offset = time.time, pathlib.Path("offset")
time.time = lambda: real() + float(offset.read_text())
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@contextlib.contextmanager
def survivor(hub, stand_in):
    """Yield a live agent. Afterwards its changes must still arrive, and none was an end."""
    agent, stream = stand_in().status("busy"), hub.stream()
    hub.wait_agent(pid=agent.pid, lifecycle="working")
    yield agent
    position = len(stream.events)
    agent.status("waiting", "input needed")
    stream.wait(
        "agent", lambda a: (a["pid"], a["waiting_for"]) == (agent.pid, "question"), position
    )
    states = {a["lifecycle"] for a in stream.of("agent") if a["pid"] == agent.pid}
    assert not states & {"dead", "ended", "unknown"}


def problems(hub):
    return hub.get("/api/health")["problems"]


def test_a_full_disk(unstarted_hub, stand_in):
    hub = unstarted_hub
    small = 'mount -t tmpfs -o size=4m,mode=700 tmpfs "$AGENT_HUB_HOME" && exec "$0" "$@"'
    outside = hub.home

    class Inside:
        """The daemon's home, as seen from in its mount namespace."""

        def __truediv__(self, name):
            return Path(f"/proc/{hub.process.pid}/root{outside}", name)

    hub.home = Inside()
    hub.start(*OWN_NAMESPACES, small)
    with survivor(hub, stand_in) as agent:
        with pytest.raises(OSError, match="No space left"):
            (hub.home / "ballast").write_bytes(bytes(5_000_000))
        for said, lifecycle in [("waiting", "waiting"), ("busy", "working")] * 3:
            hub.wait_agent(pid=agent.status(said).pid, lifecycle=lifecycle)
        eventually(lambda: "disk is full" in problems(hub).get("hub.db", ""))
        refused = hub.request("POST", "/api/projects", {"path": str(hub.root)})
        assert (refused.status, "disk is full" in refused.error["message"]) == (503, True)
        newcomer = stand_in().status("idle")
        (hub.home / "ballast").unlink()
        hub.wait_agent(pid=newcomer.pid)
        eventually(lambda: "hub.db" not in problems(hub))


def test_a_home_that_stops_taking_writes(hub, stand_in):
    unlimited = (resource.RLIM_INFINITY,) * 2
    with survivor(hub, stand_in):
        dying = stand_in().status("busy")
        hub.wait_agent(pid=dying.pid)
        resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited[1]))
        dying.kill()
        death = hub.wait_agent(pid=dying.pid, lifecycle="dead")
        assert "Can't write" in problems(hub)["hub.db"]
        resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, unlimited)
        eventually(lambda: "hub.db" not in problems(hub))
    assert hub.restart().wait_agent(pid=dying.pid)["since"] == death["since"]


def test_a_home_that_is_read_only_at_the_start(hub):
    hub.stop()
    script = 'mount --bind -o ro "$AGENT_HUB_HOME" "$AGENT_HUB_HOME" && exec "$0" serve --port 0'
    done = subprocess.run(
        [*OWN_NAMESPACES, script, COMMAND], env=hub.env, capture_output=True, text=True, timeout=60
    )
    expected = f"agent-hub: Can't write in {hub.home} (daemon.lock): Read-only file system.\n"
    assert done.stderr == expected


@pytest.mark.parametrize("harm", ["garbage", "torn", "newer"])
def test_a_damaged_or_newer_database_is_kept_with_a_clear_message(hub, harm):
    hub.stop()
    path = hub.home / "hub.db"
    if harm == "newer":
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 99")
    else:
        whole = path.read_bytes()
        path.write_bytes((whole[:8192] if harm == "torn" else b"").ljust(len(whole), b"?"))
    before = path.read_bytes()
    done = hub.cli("serve", "--port", "0", check=False)
    expected = "format version 99" if harm == "newer" else "is damaged"
    assert (done.returncode, done.stderr.count("\n"), expected in done.stderr) == (1, 1, True)
    assert path.read_bytes() == before


def test_watched_folders_are_removed_and_made_again(hub, stand_in):
    with survivor(hub, stand_in):
        writer = stand_in()
        writer.record("ses-a")
        hub.wait_agent(session_id="ses-a")
        shutil.rmtree(hub.claude_dir)
        shutil.rmtree(hub.home / "sessions")
        assert len(hub.get("/api/presence/agents")["agents"]) == 2
        writer.record("ses-a", last_tool_at=time.time())
        hub.wait_agent(session_id="ses-a", lifecycle="working")


def test_an_overflow_of_events_while_the_daemon_is_frozen(hub, stand_in):
    with survivor(hub, stand_in) as agent:
        stream, dying = hub.stream(), stand_in().status("busy")
        hub.wait_agent(pid=dying.pid)
        hub.process.send_signal(signal.SIGSTOP)
        try:
            noise = [agent.pid_file.with_name(name) for name in "ab"]
            for path in noise:
                path.touch()
            for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())):
                for path in noise:  # two files, or the kernel would merge the events
                    os.utime(path)
            agent.status("waiting", "permission prompt")
            dying.kill()
        finally:
            hub.process.send_signal(signal.SIGCONT)
        stream.wait("agent", lambda a: a["waiting_for"] == "permission")
        stream.wait("agent", lambda a: (a["pid"], a["lifecycle"]) == (dying.pid, "dead"))


@pytest.mark.parametrize("limit", ["instances", "watches"])
def test_with_inotify_exhausted_it_polls_and_says_so(unstarted_hub, stand_in, limit):
    script = f'echo 0 > /proc/sys/user/max_inotify_{limit} && exec "$0" "$@"'
    hub = unstarted_hub.start(*OWN_NAMESPACES, script)
    with survivor(hub, stand_in):
        assert hub.get("/api/health")["watch"] == "polling"
        assert "max_user_watches" in hub.cli("doctor", check=False).stdout


@pytest.mark.parametrize("step", [-7200, 7200])
def test_a_step_of_the_clock(unstarted_hub, stand_in, step):
    hub = unstarted_hub
    (hub.root / "offset").write_text("0")
    hub.start(sys.executable, "-c", STEPPED_CLOCK)
    with survivor(hub, stand_in) as agent:
        writer = stand_in()
        writer.record("ses-a")
        hub.wait_agent(session_id="ses-a")
        (hub.root / "next").write_text(str(step))
        (hub.root / "next").rename(hub.root / "offset")
        hub.wait_agent(pid=agent.status("idle").pid, lifecycle="idle")
        writer.record("ses-a", last_tool_at=time.time() + step)
        hub.wait_agent(session_id="ses-a", lifecycle="working")


def test_an_adapter_that_fails_is_started_again_and_shown(unstarted_hub, stand_in):
    hub, folder = unstarted_hub, unstarted_hub.home / "adapters" / "flaky"
    folder.mkdir(parents=True)
    (folder / "adapter.yaml").write_text("id: flaky\nlabel: Flaky\npresence: source:Source\n")
    (folder / "source.py").write_text(
        "from agent_hub.daemon.core.errors import Unavailable\n"
        "class Source:\n"
        "    def __init__(self, around): self.cure = around.home.root / 'cure'\n"
        "    async def run(self, ready):\n"
        "        if not self.cure.exists(): raise Unavailable('It is ill')\n"
    )
    with survivor(hub.start(), stand_in):
        assert "It is ill" in problems(hub)["flaky presence"]
        (hub.home / "cure").touch()
        eventually(lambda: problems(hub) == {})
