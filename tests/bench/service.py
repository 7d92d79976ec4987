"""The user unit under a live systemd: `python -m tests.bench.service`, as root on Linux.

A systemd user manager runs in namespaces and a cgroup of its own, on a scratch HOME, so the
machine's own services are not touched. With `--hang`, it also waits a minute for the watchdog.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tests.bench.measure import scratch_hub
from tests.rig.hub import eventually
from tests.rig.launching import Project, install_parrot

UNIT = "agent-hub.service"
NAMESPACES = ("--pid", "--mount-proc", "--cgroup", "--net", "--ipc", "--fork", "--kill-child")
# What a booted system has, and a user manager looks for.
PREPARE = """
mount -t tmpfs tmpfs /run
mkdir -p /run/systemd/system
mkdir -m 700 /run/session
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ip link set lo up
"""


class Manager:
    def __init__(self, hub):
        self.hub = hub
        hub.env["XDG_RUNTIME_DIR"] = "/run/session"
        subprocess.Popen(["/lib/systemd/systemd", "--user"], env=hub.env)
        eventually(lambda: self.control("is-system-running", check=False) == "running")

    def control(self, *arguments, check=True):
        command = ["systemctl", "--user", *arguments]
        done = subprocess.run(command, env=self.hub.env, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout.strip()

    def show(self, name):
        return self.control("show", "--value", "--property", name, UNIT)

    def daemon(self):
        """Give the daemon's pid. It must answer at the first try, if the unit is active."""
        assert self.show("ActiveState") == "active"
        pid = self.hub.get("/api/health", unix=True)["pid"]
        assert pid == int(self.show("MainPID"))
        return pid

    def wait_for_successor(self, pid, seconds=30):
        return eventually(lambda: self.show("MainPID") != str(pid) and self.daemon(), seconds)


def passed(what):
    print(f"ok: {what}", flush=True)


def check_unit(hub):
    install_parrot(hub)
    manager = Manager(hub)
    hub.cli("service", "install")
    pid = manager.daemon()
    assert (manager.show("Type"), manager.show("UnitFileState")) == ("notify", "enabled")
    passed("`service install` returns once the daemon answers")

    hub.port = int(hub.get("/api/health", unix=True)["url"].rpartition(":")[2])
    hub.token = (hub.home / "token").read_text().strip()
    agent = Project(hub).start(agent="parrot", prompt="Stay $HOME; it's")

    def agent_lives():
        live = hub.get("/api/presence/agents")["agents"]
        assert [each["pid"] for each in live] == [agent["pid"]], live
        return psutil.Process(agent["pid"]).status() != psutil.STATUS_ZOMBIE

    manager.control("restart", UNIT)
    pid = manager.wait_for_successor(pid)
    assert agent_lives()
    passed("an agent in a tmux server that the hub started outlives a restart")

    os.kill(pid, signal.SIGKILL)
    pid = manager.wait_for_successor(pid)
    assert agent_lives()
    passed("a killed daemon is started again, and finds the agent")

    if "--hang" in sys.argv:
        time.sleep(65)
        assert manager.daemon() == pid
        passed("an idle daemon feeds the watchdog")
        os.kill(pid, signal.SIGSTOP)
        manager.wait_for_successor(pid, 120)
        assert agent_lives()
        passed("a daemon that hangs is replaced")

    hub.cli("service", "uninstall")
    assert (manager.show("ActiveState"), manager.show("Result")) == ("inactive", "success")
    assert not list(hub.user_home.rglob(UNIT))
    assert psutil.Process(agent["pid"]).status() != psutil.STATUS_ZOMBIE
    passed("`service uninstall` stops the daemon cleanly, and leaves the agent running")


@contextlib.contextmanager
def own_cgroup():
    """Make a cgroup below the one that we are in, in the unified hierarchy."""
    mount = next(p.mountpoint for p in psutil.disk_partitions(all=True) if p.fstype == "cgroup2")
    ours = Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip()
    group = Path(mount, ours, f"agent-hub-test-{os.getpid()}")
    group.mkdir()
    try:
        yield group
    finally:
        eventually(lambda: "populated 0" in (group / "cgroup.events").read_text())
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)


def main():
    if "--inside" in sys.argv:
        with scratch_hub() as hub:
            check_unit(hub)
        return 0
    if os.geteuid():
        sys.exit("This needs root, to make a cgroup and namespaces.")
    # The shell stays as process 1, which collects orphans. All else ends when it does.
    inside = ["sh", "-ec", f'{PREPARE}"$@"; exit', "sh", sys.executable, "-m", __spec__.name]
    with own_cgroup() as group:
        enter = ["sh", "-ec", 'echo $$ > "$0"; exec "$@"', group / "cgroup.procs"]
        return subprocess.call([*enter, "unshare", *NAMESPACES, *inside, "--inside", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
