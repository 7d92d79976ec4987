import json
import signal
import subprocess
import sys

import psutil
import pytest

# The guard adopts orphans and takes signals, so it gets a process of its own.
GUARD = """
import json, sys
from agent_hub.watchers.git.guard import run_guarded
outcome = run_guarded(["sh", "-c", sys.argv[1]], float(sys.argv[2]), adopt=sys.argv[3] == "True")
print(json.dumps(outcome.status))
"""
LEFTOVERS = """
sleep 500 & echo $! >> pids
setsid sleep 500 & echo $! >> pids
(trap '' TERM; exec sleep 500) & echo $! >> pids
# Until its exec is over, a process has no trap yet, or an environment that reads as empty.
for pid in $(cat pids); do
    until grep -q ^sleep /proc/$pid/cmdline && grep -q = /proc/$pid/environ; do :; done
done
"""


def start(folder, script, timeout, adopt=True):
    command = [sys.executable, "-c", GUARD, script, str(timeout), str(adopt)]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)


def survivors(folder, count):
    pids = list(map(int, (folder / "pids").read_text().split()))
    assert len(pids) == count
    found = (process for process in psutil.process_iter(["status"]) if process.pid in pids)
    return [process for process in found if process.info["status"] != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("adopt", [True, False])
@pytest.mark.parametrize(("ending", "timeout", "status"), [("exit 3", 99, 3), ("wait", 1.5, None)])
def test_what_the_hook_started_is_ended_and_nothing_else(tmp_path, adopt, ending, timeout, status):
    with start(tmp_path, LEFTOVERS + ending, timeout, adopt) as guard:
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
            assert json.loads(guard.stdout.read()) == status
            assert bystander.poll() is None
        assert survivors(tmp_path, 3) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
def test_a_daemon_that_drops_its_environment_is_ended_too(tmp_path):
    with start(tmp_path, "(env -i setsid sleep 500 & echo $! >> pids); sleep 0.2", 99) as guard:
        assert json.loads(guard.stdout.read()) == 0
    assert survivors(tmp_path, 1) == []


def test_a_guard_that_is_told_to_stop_cleans_up_first(tmp_path):
    with start(tmp_path, LEFTOVERS + "echo started; wait", 99) as guard:
        assert guard.stdout.readline() == "started\n"
        guard.terminate()
        assert guard.wait() == 128 + signal.SIGTERM
    assert survivors(tmp_path, 3) == []
