"""What the benchmarks share: a scratch hub, a few statistics, and one way to print a figure."""

import contextlib
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.rig.hub import Hub

MIB = 1024 * 1024


@contextlib.contextmanager
def scratch_hub():
    """Yield a hub that is not started yet."""
    root = Path(tempfile.mkdtemp(prefix="bench-", dir="/tmp")).resolve()
    try:
        with Hub(root) as hub:
            yield hub
    finally:
        shutil.rmtree(root, ignore_errors=True)


def report(name, value, unit, at_most=None):
    """Print a figure beside its target, and tell whether it is met."""
    met = at_most is None or value <= at_most
    target = "" if at_most is None else f"at most {at_most:g} {unit}: {'met' if met else 'MISSED'}"
    print(f"{name:<60}{value:>10.2f} {unit:<5} {target}", flush=True)
    return met


def percentile(values, share):
    ordered = sorted(values)
    return ordered[min(int(len(ordered) * share), len(ordered) - 1)]


def median_ms(action, runs=50):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def resident_mib(pid):
    """Add up a process and its children."""
    process = psutil.Process(pid)
    return sum(p.memory_info().rss for p in (process, *process.children(recursive=True))) / MIB


def cpu_percent(pid, seconds):
    """Measure over all threads, from the scheduler's nanoseconds: ticks are too coarse."""

    def spent():
        threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
        return {path: int(path.read_text().split()[0]) for path in threads}

    before = spent()
    time.sleep(seconds)
    return sum(ns - before.get(path, 0) for path, ns in spent().items()) / seconds / 1e7
