import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from agent_hub.daemon.core.errors import NotFound, Unavailable
from agent_hub.daemon.core.workers import ChildFailed, ChildTimedOut
from agent_hub.watchers.system.child import Child, ChildWorker, Program
from tests.rig.clock import FakeClock

PROGRAM = """
import os, subprocess, time
from agent_hub.daemon.core.errors import NotFound
from agent_hub.watchers.system.child_side import serve

def answer(request):
    print("this is no message")
    match request:
        case "pid": return os.getpid()
        case "grandchild": return subprocess.Popen(["sleep", "600"]).pid
        case "detach": return subprocess.Popen(["sleep", "600"], start_new_session=True).pid
        case "hang": time.sleep(600)
        case "crash": os._exit(1)
        case "missing": raise NotFound("There is no such thing.")
    return request

def main():
    serve(answer)
"""


@pytest.fixture(autouse=True)
def program(tmp_path, monkeypatch):
    (tmp_path / "sample_child.py").write_text(PROGRAM)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
async def worker(clock):
    program = Program("sample_child", max_bytes=1000)
    worker = ChildWorker(program, clock, seconds=30, idle_seconds=60, max_waiting=2)
    yield worker
    await worker.close()


async def gone(pid):
    async with asyncio.timeout(30):
        try:
            while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                await asyncio.sleep(0.01)
        except psutil.NoSuchProcess:
            pass


async def test_answers_errors_and_failures_reach_the_caller(worker):
    assert await worker.ask("Echoing", (b"\0", "\ud800")) == (b"\0", "\ud800")
    pid = await worker.ask("Asking", "pid")
    with pytest.raises(NotFound, match="no such thing"):
        await worker.ask("Looking", "missing")
    assert await worker.ask("Asking", "pid") == pid
    with pytest.raises(ChildFailed, match=r"Reading a failed\. Its process stopped"):
        await worker.ask("Reading a", "crash")
    with pytest.raises(ChildFailed, match="the limit is 1,000"):
        await worker.ask("Echoing", "x" * 2000)
    assert await worker.ask("Asking", "pid") != pid


async def test_a_late_child_is_killed_with_what_it_started_and_the_queue_goes_on(worker, clock):
    grandchild = await worker.ask("Starting", "grandchild")
    late = asyncio.create_task(worker.ask("Reading a", "hang"))
    following = asyncio.create_task(worker.ask("Echoing", "next"))
    await clock.advance()
    with pytest.raises(Unavailable, match="too much other work"):
        await worker.ask("Echoing", "third")
    await clock.advance(30)
    with pytest.raises(ChildTimedOut, match="Reading a did not finish within 30 s"):
        await late
    await gone(grandchild)
    assert await following == "next"


async def test_an_idle_child_ends(worker, clock):
    pid = await worker.ask("Asking", "pid")
    await clock.advance(60)
    assert not worker.running
    await gone(pid)
    assert await worker.ask("Echoing", 1) == 1


async def test_closing_ends_a_child_that_does_not_end_by_itself():
    child = await Child.start(Program("sample_child", exit_seconds=0.05))
    child.send((600, "hang"))
    await child.close()
    assert not psutil.pid_exists(child.pid)


async def test_a_close_that_is_cancelled_still_ends_the_child_and_what_it_detached():
    child = await Child.start(Program("sample_child", exit_seconds=600))
    child.send((600, "detach"))
    detached = await child.receive()
    child.send((600, "hang"))
    closing = asyncio.create_task(child.close())
    await asyncio.sleep(0)
    closing.cancel()
    await asyncio.wait([closing])
    assert not psutil.pid_exists(child.pid)
    await gone(detached)


async def test_a_busy_child_does_not_outlive_a_killed_daemon():
    daemon = """
import asyncio, os
from agent_hub.watchers.system.child import Child, Program
async def main():
    child = await Child.start(Program("sample_child"))
    child.send((600, "hang"))
    print(child.pid, flush=True)
    os.kill(os.getpid(), 9)
asyncio.run(main())
"""
    await gone(int(subprocess.run([sys.executable, "-c", daemon], stdout=subprocess.PIPE).stdout))
