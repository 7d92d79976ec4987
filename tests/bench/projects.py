"""A history spread over many projects: `python -m tests.bench.projects [--projects N] [--tasks]`.

It indexes a tenth of the projects and then all of them, each with one short session.
"""

import argparse
import sys
import time

import psutil

from tests.bench.measure import cpu_percent, report, resident_mib, scratch_hub
from tests.rig.hub import eventually
from tests.rig.transcripts import Script


def cpu_seconds(pid):
    """Add up the daemon and its children, also those that have exited."""
    daemon = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in (daemon, *daemon.children(recursive=True)))


def measure(count, options):
    with scratch_hub() as hub:
        for number in range(count):
            project = hub.root / "code" / f"project-{number}"
            (tasks := project / "docs" / "tasks").parent.mkdir(parents=True)
            if options.tasks:
                tasks.mkdir()
                (tasks / "TASK-001-a.md").write_text("---\nid: TASK-001\ntitle: A\n---\n")
            Script.under(hub.claude_dir, str(project)).turn(f"Question {number}")
        started = time.monotonic()
        hub.start().wait_indexed(600)
        report(f"{count} projects: cold index", time.monotonic() - started, "s")
        assert len(hub.get("/api/projects")["projects"]) == count
        eventually(lambda: cpu_percent(hub.process.pid, 1) < 5, 600)
        spent = cpu_seconds(hub.process.pid)
        report(f"{count} projects: CPU until it is idle", spent, "s")
        idle = cpu_percent(hub.process.pid, options.idle_seconds)
        report(f"{count} projects: idle CPU", idle, "%")
        report(f"{count} projects: watched folders", len(hub.get("/api/doctor")["watched"]), "")
        report(f"{count} projects: resident", resident_mib(hub.process.pid), "MiB")
        return spent, idle


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", type=int, default=3000)
    parser.add_argument("--tasks", action="store_true", help="give each project a task file")
    parser.add_argument("--idle-seconds", type=float, default=65)
    options = parser.parse_args()
    few, few_idle = measure(options.projects // 10, options)
    many, many_idle = measure(options.projects, options)
    linear = report("Ten times the projects cost", many / few, "times", 12)
    return report("Idle CPU grows by", many_idle - few_idle, "%", 0.05) and linear


if __name__ == "__main__":
    sys.exit(not main())
