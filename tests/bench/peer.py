"""Agent Hub and agentsview, one after the other, on the same generated history.

    python -m tests.bench.peer [--sessions N] [--samples N] [--idle-seconds S]

It installs agentsview into a scratch folder, stops by itself, and removes all that it made. Both
programs go through the same steps:

1. Cold start: from the spawn, with no index and a warm page cache, until the program says that all
   is indexed and finds a word of each of 20 sessions.
2. List and search, once its CPU is quiet: medians over a kept-alive connection, for the newest 50
   sessions, for a word that one session has, and for the 20 best hits of a frequent word.
3. Append to SSE: a prompt is added to a live session of median size. "Quiet" is 6 s after the
   event before, and "busy" is 0.3 to 0.7 s after it. The prompt must then be searchable.
4. Idle: the session ends and the client leaves. CPU is the mean over the idle time, and memory is
   taken at its end. Both include child processes.
"""

import argparse
import contextlib
import json
import os
import queue
import random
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

import psutil

from tests.bench.contenders import PEER_VERSION, AgentHub, Agentsview
from tests.bench.measure import MIB
from tests.rig.make_history import make_history

# agentsview syncs at most every 5 s, so only a longer pause is a quiet spell to it.
QUIET_SECONDS = 6
REQUESTS = 60


class History:
    def __init__(self, config, sessions):
        (config / "sessions").mkdir(parents=True)
        self.config, self.expected = config, make_history(config, sessions)
        self.files = sorted(config.glob("projects/*/*.jsonl"), key=lambda f: f.stat().st_size)
        self.size = sum(file.stat().st_size for file in self.files)
        self.median = self.files[len(self.files) // 2]
        self._original, self._last = self.median.stat(), None
        chats = [(chat["needle"], session) for session, chat in self.expected.items()]
        self.needles = dict(random.Random(1).sample(chats, min(len(chats), 20)))
        words = Counter(filter(str.isalpha, self.median.read_text("utf-8").split()))
        self.frequent = [word for word, _ in words.most_common() if len(word) > 3][20:40]

    def reset(self):
        """Take the appends back, and bring every file into the page cache."""
        os.truncate(self.median, self._original.st_size)
        os.utime(self.median, ns=(self._original.st_atime_ns, self._original.st_mtime_ns))
        for file in self.files:
            file.read_bytes()

    @contextlib.contextmanager
    def live_session(self):
        """Give the median session a process and a pid file."""
        self._last = json.loads(self.median.read_bytes().splitlines()[-1])
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
            now = int(time.time() * 1000)
            status = {"pid": process.pid, "sessionId": self.median.stem, "cwd": self._last["cwd"]}
            status |= {"status": "busy", "startedAt": now, "statusUpdatedAt": now}
            pid_file = self.config / f"sessions/{process.pid}.json"
            pid_file.write_text(json.dumps(status))
            yield
            pid_file.unlink()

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


def measure(program, history, options):
    def searchable():
        return program.indexed(len(history.files)) and all(
            program.sessions_with(word) == {session} for word, session in history.needles.items()
        )

    figures, jitter = {}, random.Random(1)
    history.reset()
    started = time.perf_counter()
    with program.running():
        wait_until(searchable, f"{program.name}'s cold start", 120 + len(history.files))
        figures["cold"] = time.perf_counter() - started
        figures["cold_cpu"] = program.cpu_seconds()
        wait_quiet(program)

        figures["list"] = request_ms(program, program.list_path, [{"limit": 50}])
        for name, words in (("rare", history.needles), ("frequent", history.frequent)):
            queries = [{"q": word, "limit": 20} for word in words]
            figures[name] = request_ms(program, program.search_path, queries)

        with history.live_session(), program.changes() as arrivals:
            for name, least in (("quiet", QUIET_SECONDS), ("busy", 0.3)):
                pauses = [least + jitter.uniform(0, 0.4) for _ in range(options.samples)]
                figures[name] = append_ms(program, history, arrivals, pauses)

        time.sleep(QUIET_SECONDS)
        wait_quiet(program)
        before = program.cpu_seconds()
        time.sleep(options.idle_seconds)
        figures["cpu"] = (program.cpu_seconds() - before) / options.idle_seconds * 100
        figures["memory"] = program.resident_bytes() / MIB
    figures["disk"] = sum(file.stat().st_size for file in program.state.rglob("*")) / MIB
    return figures


def report(history, hub, peer):
    """Print the table. A ratio is agentsview's figure over ours, so higher is better."""
    sessions = len(history.files)
    rows = [
        ("quiet", "Append to SSE, after a quiet spell", "ms", 20),
        ("busy", "The same, during a busy turn", "ms", 100),
        ("cold", "Cold start to searchable history", "s", 10 if sessions >= 2000 else 5),
        ("memory", "Resident when idle", "MiB", 2),
        ("list", "List", "ms", 1),
        ("rare", "Search, a rare word", "ms", 1),
        ("frequent", "Search, a frequent word", "ms", 1),
        ("cpu", "Idle CPU, no agent live, no client", "%", None),
        ("cold_cpu", "CPU time of the cold start", "s", None),
        ("disk", "State on disk", "MiB", None),
    ]
    machine = f"{os.cpu_count()} cores, load {psutil.getloadavg()[1]:.1f}"
    print(f"\n{sessions:,} sessions, {history.size / MIB:,.0f} MiB; {machine}")
    print(f"{'':36}{'Agent Hub':>14}{f'agentsview {PEER_VERSION}':>20}{'Ratio':>9}  Target")
    met = True
    for key, label, unit, target in rows:
        ratio = peer[key] / hub[key] if hub[key] and peer[key] else None
        verdict = ""
        if target:
            met &= ratio >= target
            verdict = f"{target}x: {'met' if ratio >= target else 'MISSED'}"
        ours, theirs = (f"{figures[key]:,.2f} {unit:3}" for figures in (hub, peer))
        print(
            f"{label:36}{ours:>14}{theirs:>20}{f'{ratio:.2f}x' if ratio else 'N/A':>9}  {verdict}"
        )
    return met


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
    parser.add_argument("--sessions", type=at_least(10), default=2000)
    parser.add_argument("--samples", type=at_least(1), default=9, help="appends of each kind")
    parser.add_argument("--idle-seconds", type=at_least(1), default=60)
    options = parser.parse_args()

    # Each of these unwinds the stack, which stops the programs and removes the folder.
    for ending in (signal.SIGALRM, signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda number, _: sys.exit(f"Stopped: {signal.strsignal(number)}"))
    signal.alarm(900 + options.sessions + 30 * options.samples + 2 * options.idle_seconds)

    with tempfile.TemporaryDirectory(prefix="peer-") as scratch:
        home = Path(scratch, "home").resolve()
        print(f"Installing agentsview and writing {options.sessions:,} sessions…", flush=True)
        programs = AgentHub(home), Agentsview(home, Path(scratch, "venv"))
        history = History(home / ".claude", options.sessions)
        figures = []
        for program in programs:
            print(f"Measuring {program.name}…", flush=True)
            figures.append(measure(program, history, options))
        return 0 if report(history, *figures) else 1


if __name__ == "__main__":
    sys.exit(main())
