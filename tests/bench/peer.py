"""Agent Hub and agentsview, one after the other, on the same generated history.

    python -m tests.bench.peer [--sessions N] [--samples N] [--idle-seconds S]

It installs agentsview into a scratch folder, stops by itself, and removes all that it made. Each
program has a HOME of its own with the same files. Steps 1 to 3 are done for one program at a time:

1. Cold start, from the spawn, with no index and a warm page cache. Three times are taken: until it
   finds a word of every tenth of the newest 200 sessions; until it says that all is indexed and
   finds a word of each of 20 sessions; and until it has tool output and its archive too.
2. List and search, once its CPU is quiet: medians over a kept-alive connection, for the newest 50
   sessions, and for the 20 best chats with a word that one session has, or with a frequent word.
3. Append to SSE: a prompt is added to a live session of median size. "Quiet" is 6 s after the
   event before, and "busy" is 0.3 to 0.7 s after it. The prompt must then be searchable.
4. Idle, for both in the same minute, after 25 s of quiet: three agents are live, of which one is
   working, and a client is attached. CPU is the mean, and memory is taken at the end. Both include
   child processes.
5. State on disk, once they have stopped: all that they made in their HOME.
"""

import argparse
import contextlib
import json
import os
import queue
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from tests.bench.contenders import PEER_VERSION, AgentHub, Agentsview
from tests.bench.measure import MIB, SETTLE_SECONDS
from tests.rig.make_history import make_history

# agentsview syncs at most every 5 s, so only a longer pause is a quiet spell to it.
QUIET_SECONDS = 6
REQUESTS = 60
FULL_SIZE, NEWEST = 2000, 200


class History:
    def __init__(self, config, expected):
        self.config = config
        self.files = sorted(config.glob("projects/*/*.jsonl"), key=lambda f: f.stat().st_size)
        self.size = sum(file.stat().st_size for file in self.files)
        self.median, self._last = self.files[len(self.files) // 2], None
        by_age = sorted(self.files, key=lambda file: -file.stat().st_mtime)
        chats = [(expected[file.stem]["needle"], file.stem) for file in by_age]
        self.needles = dict(random.Random(1).sample(chats, min(len(chats), 20)))
        self.newest = dict(chats[:NEWEST][::-10])
        words = Counter(filter(str.isalpha, self.median.read_text("utf-8").split()))
        self.frequent = [word for word, _ in words.most_common() if len(word) > 3][20:40]

    def copy_to(self, config):
        """Link the files, but for the one that will grow."""
        shutil.copytree(self.config, config, copy_function=os.link)
        own = config / self.median.relative_to(self.config)
        own.unlink()
        shutil.copy2(self.median, own)

    def warm(self):
        for file in self.files:
            file.read_bytes()

    @contextlib.contextmanager
    def live_sessions(self):
        """Give the median session, which works, and two others a process and a pid file."""
        self._last = json.loads(self.median.read_bytes().splitlines()[-1])
        (self.config / "sessions").mkdir(exist_ok=True)
        live = {self.median: "busy", self.files[0]: "idle", self.files[1]: "waiting"}
        with contextlib.ExitStack() as processes:
            for file, said in live.items():
                pid = processes.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE)).pid
                now, last = int(time.time() * 1000), json.loads(file.read_bytes().splitlines()[-1])
                status = {"pid": pid, "sessionId": file.stem, "cwd": last["cwd"]}
                status |= {"status": said, "startedAt": now, "statusUpdatedAt": now}
                (self.config / f"sessions/{pid}.json").write_text(json.dumps(status))
            yield

    def append(self, text):
        """Add a prompt to the live session, and return the time just before the write."""
        kept = ("isSidechain", "userType", "cwd", "sessionId", "version", "gitBranch")
        self._last = {key: self._last[key] for key in kept} | {
            "parentUuid": self._last["uuid"],
            "uuid": str(uuid.uuid4()),
            "type": "user",
            "message": {"role": "user", "content": text},
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds")[:-6] + "Z",
        }
        line = json.dumps(self._last, separators=(",", ":")).encode() + b"\n"
        with self.median.open("ab", buffering=0) as file:
            started = time.perf_counter()
            file.write(line)
        return started


def wait_until(condition, what, seconds=120):
    """Ask often at first, then about every fiftieth of the time spent, to disturb little."""
    started, trouble = time.monotonic(), None
    while (spent := time.monotonic() - started) < seconds:
        try:
            if condition():
                return
        except OSError as error:  # it does not listen yet
            trouble = error
        time.sleep(min(0.01 + spent / 50, 0.25))
    raise TimeoutError(f"{what} did not happen in {seconds:.0f} s. Last error: {trouble}")


def wait_quiet(program):
    """Let it finish the work that it does after it is ready."""

    def quiet():
        before = program.cpu_seconds()
        time.sleep(3)
        return program.cpu_seconds() - before < 0.1

    wait_until(quiet, f"{program.name} falling quiet", 1800)


def request_ms(program, path, queries):
    wait_until(lambda: program.fetch(path, **queries[0]), f"An answer from {path}")
    times = []
    for number in range(REQUESTS):
        started = time.perf_counter()
        program.fetch(path, **queries[number % len(queries)])
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def append_ms(program, history, arrivals, pauses):
    times = []
    for pause in pauses:
        time.sleep(pause)
        while not arrivals.empty():
            arrivals.get()
        started = history.append(word := f"added{uuid.uuid4().hex[:12]}q")
        try:
            times.append(arrivals.get(timeout=60) - started)
        except queue.Empty:
            raise TimeoutError(f"{program.name} sent no event for an append") from None
    wait_until(lambda: program.sessions_with(word), f"{program.name} finding the appended prompt")
    return statistics.median(times) * 1000


def cold_start(program, history, started):
    def finds(needles):
        """Take out those that it finds, up to the first that it does not."""
        for word, session in list(needles.items()):
            if program.sessions_with(word) != {session}:
                return False
            del needles[word]
        return True

    newest, needles, figures = dict(history.newest), dict(history.needles), {}
    stages = {
        "newest": lambda: finds(newest),
        "cold": lambda: program.indexed(len(history.files)) and finds(needles),
        "complete": program.complete,
    }
    for name, reached in stages.items():
        wait_until(reached, f"{program.name}'s cold start", 120 + len(history.files))
        figures[name] = time.perf_counter() - started
    return figures | {"cold_cpu": program.cpu_seconds()}


def measure(program, history, samples, running):
    """Do steps 1 to 3. The program, its agents and its client stay until `running` closes."""
    history.warm()
    started, jitter = time.perf_counter(), random.Random(1)
    running.enter_context(program.running())
    figures = cold_start(program, history, started)
    wait_quiet(program)

    figures["list"] = request_ms(program, program.list_path, [{"limit": 50}])
    for name, words in (("rare", history.needles), ("frequent", history.frequent)):
        queries = [{"q": word, "limit": 20, **program.ranked} for word in words]
        figures[name] = request_ms(program, program.search_path, queries)

    running.enter_context(history.live_sessions())
    arrivals = running.enter_context(program.changes())
    for name, least in (("quiet", QUIET_SECONDS), ("busy", 0.3)):
        pauses = [least + jitter.uniform(0, 0.4) for _ in range(samples)]
        figures[name] = append_ms(program, history, arrivals, pauses)
    return figures


def measure_idle(figures, seconds):
    time.sleep(SETTLE_SECONDS)
    before = {program: program.cpu_seconds() for program in figures}
    time.sleep(seconds)
    for program, own in figures.items():
        own["cpu"] = (program.cpu_seconds() - before[program]) / seconds * 100
        own["memory"] = program.resident_mib()


def report(history, hub, peer):
    """Print the table. A ratio is agentsview's figure over ours, so higher is better."""
    sessions = len(history.files)
    full = sessions >= FULL_SIZE  # the start of a process outweighs a small history
    # Each row's target is the most that we may take, or else the least ratio.
    rows = [
        ("quiet", "File write to SSE, after a quiet spell", "ms", 3, None),
        ("busy", "The same, during a busy turn", "ms", 3, None),
        ("cpu", "Idle CPU, with agents and a client", "%", None, 1),
        ("complete", "Cold start, with tool output and archive", "s", None, full and 8),
        ("cold", "The same, to prompts and replies", "s", None, full and 20),
        ("newest", f"The newest {min(sessions, NEWEST)} searchable", "s", 1.5, None),
        ("frequent", "Ranked search, a frequent word", "ms", None, 10 if full else 1),
        ("rare", "Ranked search, a rare word", "ms", None, 1),
        ("list", "List", "ms", None, 1),
        ("disk", "State on disk", "MiB", None, 2),
        ("memory", "Resident when idle", "MiB", None, 2),
        ("cold_cpu", "CPU time of the cold start", "s", None, None),
    ]
    machine = f"{os.cpu_count()} cores, load {os.getloadavg()[1]:.1f}"
    print(f"\n{sessions:,} sessions, {history.size / MIB:,.0f} MiB; {machine}")
    print(f"{'':42}{'Agent Hub':>14}{f'agentsview {PEER_VERSION}':>20}{'Ratio':>10}  Target")
    all_met = True
    for key, label, unit, at_most, least_ratio in rows:
        ratio, verdict = peer[key] / hub[key], ""
        if at_most or least_ratio:
            met = hub[key] <= at_most if at_most else ratio >= least_ratio
            target = f"{at_most} {unit}" if at_most else f"{least_ratio}x"
            verdict, all_met = f"{target}: {'met' if met else 'MISSED'}", all_met and met
        digits = 3 if unit == "%" else 2
        ours, theirs = (f"{figures[key]:,.{digits}f} {unit:3}" for figures in (hub, peer))
        print(f"{label:42}{ours:>14}{theirs:>20}{ratio:>9.2f}x  {verdict}")
    return all_met


def at_least(least):
    def number(text):
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"the least is {least}")
        return int(text)

    return number


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sessions", type=at_least(10), default=FULL_SIZE)
    parser.add_argument("--samples", type=at_least(1), default=5, help="appends of each kind")
    parser.add_argument("--idle-seconds", type=at_least(1), default=60)
    options = parser.parse_args()

    # Each of these unwinds the stack, which stops the programs and removes the folder.
    for ending in (signal.SIGALRM, signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda number, _: sys.exit(f"Stopped: {signal.strsignal(number)}"))
    signal.alarm(900 + options.sessions + 30 * options.samples + 2 * options.idle_seconds)

    with tempfile.TemporaryDirectory(prefix="peer-") as scratch:
        root, began = Path(scratch).resolve(), time.monotonic()
        print(f"Installing agentsview and writing {options.sessions:,} sessions…", flush=True)
        peer, hub = Agentsview(root / "peer", root / "venv"), AgentHub(root / "hub")
        (hub.home / ".claude").mkdir(parents=True)
        expected = make_history(hub.home / ".claude", options.sessions)
        history, figures = History(hub.home / ".claude", expected), {}
        history.copy_to(peer.home / ".claude")
        os.sync()  # or the first program would share the disk with these writes
        with contextlib.ExitStack() as running:
            for program in (hub, peer):
                print(f"Measuring {program.name}…", flush=True)
                own = History(program.home / ".claude", expected)
                figures[program] = measure(program, own, options.samples, running)
            print("Measuring both when idle…", flush=True)
            measure_idle(figures, options.idle_seconds)
        for program in figures:
            figures[program]["disk"] = program.disk_mib()
        met = report(history, figures[hub], figures[peer])
        print(f"\nThis took {time.monotonic() - began:.0f} s.")
        return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
