"""Presence and shutdown beside slow work: `python -m tests.bench.slow_work`."""

import contextlib
import http.client
import statistics
import sys
import threading
import time

from tests.bench.measure import percentile, report, resident_mib, scratch_hub
from tests.bench.presence import write_to_event
from tests.rig.board import Board
from tests.rig.stand_ins import StandIn

TASKS = 2000


@contextlib.contextmanager
def asking_without_pause(hub, path, **query):
    stop = threading.Event()

    def ask():
        with contextlib.suppress(OSError, http.client.HTTPException):
            while not stop.is_set():
                hub.request("GET", path, **query)

    asker = threading.Thread(target=ask)
    asker.start()
    try:
        yield
    finally:
        stop.set()
        asker.join()


def measure(hub, agent):
    board, stream, met = Board(hub.start()), hub.stream(), []
    hub.wait_agent(pid=agent.status("idle").pid)
    (hub.project / "quotes.md").write_text("> # a\nb\n" * 7500)
    start = time.perf_counter()
    hub.get("/api/docs/search", project=board.project, query="tide")
    report("First search, 60 KB of quotations", time.perf_counter() - start, "s")
    for number in range(1, TASKS + 1):
        board.write(f"TASK-{number:03}-x.md", f"---\ntitle: Tide {number}\n---\n")
    assert len(board.tasks()) == TASKS

    def presence(label):
        times = write_to_event(stream, agent, runs=60)
        met.append(report(f"Presence {label} (median)", statistics.median(times), "ms", 50))
        report("  90th percentile", percentile(times, 0.9), "ms")

    presence("with nothing else to do")
    with asking_without_pause(hub, "/api/docs/search", project=board.project, query="tide"):
        presence("during document searches")
    with asking_without_pause(hub, "/api/graph/query", project=board.project, q="tide"):
        presence("while graphs are built")
        report("Resident", resident_mib(hub.process.pid), "MiB")
        start = time.perf_counter()
        hub.stop()
        met.append(report("SIGTERM to exit", time.perf_counter() - start, "s", 5))
    return all(met)


def main():
    with scratch_hub() as hub:
        agent = StandIn(hub)
        try:
            return measure(hub, agent)
        finally:
            agent.kill()


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
