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
from functools import partial
from pathlib import Path
from typing import NamedTuple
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


class Stages(NamedTuple):
    """The seconds from the start of the process until each is searchable."""

    first_200: float
    messages: float
    # Tool output too, and the archive has caught up.
    everything: float


def timed_start(hub):
    start, times = time.perf_counter(), {}
    api = Api(hub.start())
    while len(times) < len(Stages._fields):
        health, elapsed = api.get("/api/health"), time.perf_counter() - start
        messages, output = health["indexing"], health["indexing_output"]
        reached = Stages(
            first_200=messages["done"] >= min(200, messages["total"]),
            messages=messages["done"] == messages["total"],
            everything=output["done"] == output["total"]
            and not health.get("archive", {}).get("pending"),
        )
        times = {name: elapsed for name, done in reached._asdict().items() if done} | times
        time.sleep(0.1 if times else 0.02)
    return Stages(**times)


def megabytes(*paths):
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return sum(file.stat().st_size for file in files) / 1e6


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

        cold = timed_start(hub)
        wait_at_rest(hub)
        yield report(f"Cold start on {count:,} sessions: all", cold.everything, "s", 23 * scale)
        yield report("  its CPU time, with the children", cpu_seconds(hub), "s")
        yield report("  prompts and replies", cold.messages, "s", 9 * scale)
        yield report("  the newest 200", cold.first_200, "s", 1.5 if scale == 1 else None)
        api = Api(hub)
        # The queries must not depend on the copies, or sizes could not be compared.
        sample = [api.get(f"/api/cognition/chat/{name}", limit=1)["session"] for name in rare]
        words = Counter(
            word for chat in sample for word in chat["title"].split()[1:] if word.isalpha()
        )
        common, second = (word for word, _ in words.most_common(2))
        needles = itertools.cycle(expected[name]["needle"] for name in rare)
        project = sample[0]["project"]
        for name, query in {"List": {}, "List a project": {"project": project}}.items():
            took = median_ms(partial(api.raw, "/api/cognition/chats", **query))
            yield report(name, took, "ms", 5)
        ranked = {"sort": "relevance", "in": "output", "group": "chat"}
        for order, asked in (("Newest", {}), ("Ranked", ranked)):
            search = partial(api.raw, "/api/search", **asked)
            for name, action in {
                "a rare word": lambda search=search: search(q=next(needles)),
                "the commonest word": partial(search, q=common),
                "two common words": partial(search, q=f"{common} {second}"),
                "them as a phrase": partial(search, q=f'"{common} {second}"'),
                "in a project": partial(search, q=common, project=project),
            }.items():
                is_target = asked and name == "the commonest word"
                target = (26 if scale == 1 else 100) if is_target else None
                yield report(f"{order} first: {name}", median_ms(action, 20), "ms", target)
        yield report("Resident while searching", resident_mib(hub.process.pid), "MiB")
        maps = Path(f"/proc/{hub.process.pid}/maps")
        eventually(lambda: f"{hub.home}/search/" not in maps.read_text())
        wait_at_rest(hub)
        yield report("Resident afterwards", resident_mib(hub.process.pid), "MiB", 85)
        yield report("First search after that", median_ms(partial(search, q=common), 1), "ms")
        yield report("State on disk", megabytes(hub.home), "MB", 490 * scale)
        yield report("  index.db", megabytes(*hub.home.glob("index.db*")), "MB")
        yield report("  the word index", megabytes(hub.home / "search"), "MB")
        yield report(
            "Sessions that differ from expected.json", count_mismatches(api, expected), "", 0
        )
        hub.stop()
        yield report("Restart", timed_start(hub).everything, "s", scale)
        yield report("Resident after it", resident_mib(hub.process.pid), "MiB", 85)


def small_history(_):
    with tempfile.TemporaryDirectory() as history:
        make_history(Path(history), 200)
        starts = []
        for _ in range(5):
            with scratch_hub() as hub:
                link_copies(Path(history), hub.claude_dir, 1)
                starts.append(timed_start(hub).messages)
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
