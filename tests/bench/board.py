"""The board with 2,000 tasks: `python -m tests.bench.board`."""

import statistics
import sys
import time
from pathlib import Path

from tests.bench.measure import median_ms, percentile, report, resident_mib, scratch_hub
from tests.rig.board import Board
from tests.rig.hub import eventually
from tests.rig.stand_ins import StandIn

TASKS = 2000
SAMPLE = next((Path(__file__).parents[1] / "samples/coding-os/docs/tasks").glob("*.md"))
STATUSES = ("icebox",) * 20 + ("complete",) * 60 + ("archive",) * 18 + ("blocked", "in_progress")


def write_tasks(folder):
    folder.mkdir(parents=True)
    sample, paths = SAMPLE.read_text(), []
    for number in range(1, TASKS + 1):
        text = sample.replace("TASK-007", f"TASK-{number:03}")
        paths.append(folder / f"TASK-{number:03}-show-tide-times.md")
        paths[-1].write_text(text.replace("in_progress", STATUSES[number % len(STATUSES)]))
    return paths


def hand_edits(stream, paths):
    delays = []
    for number, path in enumerate(paths):
        title, seen = f"Edit {number}", len(stream.events)
        text = path.read_text().replace('title: "', f'title: "{title} ')
        start = time.perf_counter()
        path.write_text(text)
        found = stream.index("task", lambda t, title=title: t["title"].startswith(title), seen)
        delays.append((stream.times[found] - start) * 1000)
        time.sleep(0.05)
    return delays


def downtime_counted(hub, board):
    """Say how much of 2 s without a daemon counts towards the release of a dead owner's task."""
    agent = StandIn(hub).status("idle")
    hub.wait_agent(pid=agent.pid)
    task = board.create(status="in_progress", by=agent.uuid)
    agent.kill()
    first = eventually(lambda: board.task(task)["owner"]["release_at"])
    hub.stop()
    time.sleep(2)
    hub.start()
    second = eventually(lambda: board.task(task)["owner"]["release_at"])
    return max(2 - (second - first), 0)


def main():
    with scratch_hub() as hub:
        paths = write_tasks(hub.project / "docs" / "tasks")
        empty = resident_mib(hub.start().process.pid)
        start = time.perf_counter()
        board = Board(hub)
        assert len(board.listing()["tasks"]) == TASKS
        report(f"First list, reading {TASKS:,} files", (time.perf_counter() - start) * 1000, "ms")
        time.sleep(2)

        def listing():
            assert hub.request("GET", "/api/board/list", project=board.project).status == 200

        met = [report(f"List of {TASKS:,} tasks, median", median_ms(listing), "ms", 20)]
        stream = hub.stream()
        met.append(report("The same, with an SSE client attached", median_ms(listing), "ms", 20))
        delays = hand_edits(stream, paths[::40])
        met.append(
            report("Hand edit to its SSE event, median", statistics.median(delays), "ms", 50)
        )
        report("The same, 95th percentile", percentile(delays, 0.95), "ms")
        report("Create, median", median_ms(board.create, 20), "ms")
        log = median_ms(lambda: board.do("log", task_id="1", summary="x"), 20)
        report("Work-log line, median", log, "ms")
        report("Resident memory that the board adds", resident_mib(hub.process.pid) - empty, "MiB")
        counted = downtime_counted(hub, board)
        met.append(report("Downtime that counts towards a release", counted, "s", 0.2))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
