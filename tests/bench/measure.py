"""What the benchmarks share: a scratch hub, a few statistics, and one way to print a figure."""

import compileall
import contextlib
import ctypes
import functools
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from agent_hub import api, daemon, watchers
from tests.rig.hub import Hub

MIB = 1024 * 1024
# The daemon's periodic checks have slowed to their idle pace after this much quiet.
SETTLE_SECONDS = 25
# The target for an idle daemon: half of what agentsview takes.
RESIDENT_MIB = 90


@functools.cache
def compile_hub():
    """Write the bytecode, as installing a wheel does. In a checkout, the first start would."""
    for package in (api, daemon, watchers):
        assert compileall.compile_dir(Path(package.__file__).parent, quiet=1)


@contextlib.contextmanager
def scratch_hub():
    """Yield a hub that is not started yet."""
    compile_hub()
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
    print(f"{name:<60}{value:>10.{3 if unit == '%' else 2}f} {unit:<5} {target}", flush=True)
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


def cpu_seconds(pid):
    """Add up a process and its children, with the threads and children that have exited.

    Living processes are read from the scheduler's nanoseconds, as ticks are too coarse.
    """
    root, total, clock = psutil.Process(pid), 0.0, ctypes.c_int()
    for process in (root, *root.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess, OSError):
            if ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)) == 0:
                times = process.cpu_times()
                exited = times.children_user + times.children_system
                total += time.clock_gettime(clock.value) + exited
    return total


def cpu_percent(pid, seconds):
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return (cpu_seconds(pid) - before) / seconds * 100
