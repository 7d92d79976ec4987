"""The history's targets: indexing, lists, searches, pages and live appends.

    python -m tests.bench.history [--sessions 2000] [--history DIR] [--copies 10] [--only PART]

`--history` takes a folder that `make_history.py` wrote, and leaves it as it is. `--copies` links
each transcript under that many ids, which gives a large history without the disk for it.
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
import threading
import time
import uuid
from collections import Counter
from pathlib import Path
from urllib.parse import urlencode

import psutil

from tests.bench.measure import (
    MIB,
    cpu_percent,
    median_ms,
    percentile,
    report,
    resident_mib,
    scratch_hub,
)
from tests.rig.hub import eventually
from tests.rig.make_history import make_history
from tests.rig.stand_ins import StandIn, assistant, tool_call, tool_result, user
from tests.rig.transcripts import Script

TOTALS = ("cwd", "prompts", "tool_calls", "output_tokens", "used_tokens")


class Api:
    """One kept-alive connection, as a browser has."""

    def __init__(self, hub):
        self._connection, self._headers = hub.connect(), {"Authorization": f"Bearer {hub.token}"}

    def raw(self, path, **query):
        self._connection.request("GET", f"{path}?{urlencode(query)}", headers=self._headers)
        response = self._connection.getresponse()
        body = response.read()
        assert response.status == 200, body
        return body

    def get(self, path, **query):
        return json.loads(self.raw(path, **query))


def cpu_seconds(hub):
    times = psutil.Process(hub.process.pid).cpu_times()
    return times.user + times.system + times.children_user + times.children_system


def timed_start(hub):
    """Give the seconds from the start of the process until 200 files, and all, are searchable."""
    start, first = time.perf_counter(), None
    api = Api(hub.start())
    while True:
        progress, elapsed = api.get("/api/health")["indexing"], time.perf_counter() - start
        if progress["done"] == progress["total"]:
            return first or elapsed, elapsed
        if progress["done"] >= 200:
            first = first or elapsed
        time.sleep(0.1 if first else 0.02)


def wait_at_rest(hub):
    """Wait until the readers have gone, and the index is merged."""
    eventually(lambda: not psutil.Process(hub.process.pid).children())
    eventually(lambda: cpu_percent(hub.process.pid, 0.3) < 5, 120)


def link_copies(history, target, copies, rare=()):
    """The `rare` sessions keep one copy, so that a search for them finds as much at any size."""
    paths = sorted(history.glob("projects/*/*.jsonl"))
    others = itertools.cycle(path for path in paths if path.stem not in rare)
    for copy, path in itertools.product(range(copies), paths):
        path = next(others) if copy and path.stem in rare else path
        folder = target / "projects" / f"{path.parent.name}-{copy}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{uuid.uuid4() if copy else path.stem}.jsonl").symlink_to(path)


def count_mismatches(api, expected):
    chats, cursor = {}, ""
    while cursor is not None:
        page = api.get("/api/cognition/chats", limit=500, cursor=cursor)
        chats |= {chat["sdk_uuid"]: chat for chat in page["sessions"]}
        cursor = page["next_cursor"]
    wrong = 0
    for name, wanted in expected.items():
        hits = api.get("/api/search", q=wanted["needle"])["hits"]
        same = all(chats.get(name, {}).get(key) == wanted[key] for key in TOTALS)
        wrong += not same or name not in [hit["sdk_uuid"] for hit in hits]
    return wrong


def index(options):
    with scratch_hub() as hub:
        history = options.history or hub.root / "history"
        if not options.history:
            make_history(history, options.sessions)
        expected = json.loads((history / "expected.json").read_text())
        rare = list(expected)[:50]
        link_copies(history.resolve(), hub.claude_dir, options.copies, rare)
        count = len(expected) * options.copies
        scale = max(count / 2000, 1)

        first, cold = timed_start(hub)
        wait_at_rest(hub)
        yield report(f"Cold index of {count:,} sessions", cold, "s", 12 * scale)
        yield report("  its CPU time, with the readers and the merge", cpu_seconds(hub), "s")
        yield report(
            "  the first 200 are searchable after", first, "s", 1.5 if scale == 1 else None
        )
        api = Api(hub)
        # The queries must not depend on the copies, or sizes could not be compared.
        sample = [api.get(f"/api/cognition/chat/{name}", limit=1)["session"] for name in rare]
        words = Counter(
            word for chat in sample for word in chat["title"].split()[1:] if word.isalpha()
        )
        common, second = (word for word, _ in words.most_common(2))
        needles = itertools.cycle(expected[name]["needle"] for name in rare)
        project = sample[0]["project"]
        for name, action in {
            "List": lambda: api.raw("/api/cognition/chats"),
            "List a project": lambda: api.raw("/api/cognition/chats", project=project),
            "Search a rare word": lambda: api.raw("/api/search", q=next(needles)),
            "Search the commonest word": lambda: api.raw("/api/search", q=common),
            "Search two common words": lambda: api.raw("/api/search", q=f"{common} {second}"),
            "Search them as a phrase": lambda: api.raw("/api/search", q=f'"{common} {second}"'),
            "Search in a project": lambda: api.raw("/api/search", q=common, project=project),
        }.items():
            yield report(name, median_ms(action), "ms", 5)
        yield report("Resident afterwards", resident_mib(hub.process.pid), "MiB", 80)
        size = sum(path.stat().st_size for path in hub.home.glob("index.db*"))
        yield report("Index", size / 1e6, "MB", 100 * scale)
        yield report(
            "Sessions that differ from expected.json", count_mismatches(api, expected), "", 0
        )
        hub.stop()
        yield report("Restart", timed_start(hub)[1], "s", scale)
        yield report("Resident after it", resident_mib(hub.process.pid), "MiB", 80)


def small_history(_):
    with tempfile.TemporaryDirectory() as history:
        make_history(Path(history), 200)
        starts = []
        for _ in range(5):
            with scratch_hub() as hub:
                link_copies(Path(history), hub.claude_dir, 1)
                starts.append(timed_start(hub)[1])
    yield report("A history of 200 is searchable after", statistics.median(starts), "s", 1.5)


def large_file(_):
    with scratch_hub() as hub:
        small, large = Script.under(hub.claude_dir), Script.under(hub.claude_dir)
        small.turn("small")
        while not large.leaf or large.path.stat().st_size < 100 * MIB:
            large.turn("go on")
            large.call("Bash", {"command": "make"})
            large.result("output " * 1000)
        timed_start(hub)
        api, words = Api(hub), (f"word{number}q" for number in itertools.count())
        page = median_ms(lambda: api.raw(f"/api/cognition/chat/{large.sdk_uuid}"), 20)
        yield report("The newest page of a 100 MB transcript", page, "ms", 50)

        for name, script in (("small", small), ("100 MB", large)):

            def append_and_read(script=script):
                script.prompt("more")
                api.raw(f"/api/cognition/chat/{script.sdk_uuid}", limit=1)

            yield report(f"Append, index and read: {name}", median_ms(append_and_read), "ms")

        def append_and_find():
            large.prompt(word := next(words))
            while not api.get("/api/search", q=word)["hits"]:
                time.sleep(0.005)

        slowest = max(median_ms(append_and_find, 1) for _ in range(10))
        yield report("Append to searchable, nobody live: slowest", slowest, "ms", 1000)


def delay_ms(stream, kind, matches, action):
    seen, start = len(stream.events), time.perf_counter()
    action()
    return (stream.times[stream.index(kind, matches, seen)] - start) * 1000


def live(_):
    with scratch_hub() as hub:
        agents = [StandIn(hub).status("busy").append(user("go")) for _ in range(201)]
        try:
            timed_start(hub)
            yield from follow(hub, agents[0], agents[1:])
        finally:
            for agent in agents:
                agent.kill()


def follow(hub, probe, crowd):
    stream, api = hub.stream(), Api(hub)

    def notice_delays(pause, runs):
        for _ in range(runs):
            time.sleep(pause)
            yield delay_ms(
                stream,
                "transcript",
                lambda data: data["sdk_uuid"] == probe.uuid,
                lambda: probe.append(assistant("more", "tool_use")),
            )

    def presence_delays():
        for status, lifecycle in (("waiting", "waiting"), ("busy", "working")) * 50:
            time.sleep(0.047)
            yield delay_ms(
                stream,
                "agent",
                lambda data, wanted=(probe.pid, lifecycle): (
                    (data["pid"], data["lifecycle"]) == wanted
                ),
                lambda status=status: probe.status(status),
            )

    quiet, busy = (statistics.median(notice_delays(*each)) for each in ((0.3, 15), (0.002, 100)))
    yield report("Append to SSE, after a quiet spell", quiet, "ms", 20)
    yield report("Append to SSE, during a busy turn", busy, "ms", 40)
    yield report("Presence, at rest: median", statistics.median(presence_delays()), "ms")

    stop, written = threading.Event(), Counter()

    def write():
        start = time.perf_counter()
        for number, agent in enumerate(itertools.cycle(crowd)):
            if stop.wait(max(start + number / 1000 - time.perf_counter(), 0)):
                return
            agent.append(
                tool_call("Bash", {"command": f"make {number}"}), tool_result("out " * 300)
            )
            written[agent.uuid] += 1

    writer, spent, start = threading.Thread(target=write), cpu_seconds(hub), time.perf_counter()
    writer.start()
    try:
        delays = list(presence_delays())
    finally:
        stop.set()
        writer.join()
    elapsed = time.perf_counter() - start
    yield report("Lines a second from 200 sessions", 2 * written.total() / elapsed, "")
    yield report("  the daemon's CPU", 100 * (cpu_seconds(hub) - spent) / elapsed, "%")
    yield report("  presence meanwhile: median", statistics.median(delays), "ms")
    yield report("  presence meanwhile: 99th percentile", percentile(delays, 0.99), "ms", 100)

    def counted():
        chats = api.get("/api/cognition/chats", limit=500)["sessions"]
        return sum(chat["tool_calls"] for chat in chats) == written.total()

    yield report(
        "  all is indexed after another", median_ms(lambda: eventually(counted), 1), "ms", 1000
    )


def main():
    parts = {part.__name__: part for part in (index, small_history, large_file, live)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sessions", type=int, default=2000)
    parser.add_argument("--history", type=Path)
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    chosen = [parts[options.only]] if options.only else parts.values()
    met = [result for part in chosen for result in part(options)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
