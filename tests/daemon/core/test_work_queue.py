import asyncio
import threading

import pytest

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from tests.rig.clock import FakeClock


async def test_work_that_hangs_is_named_is_bounded_and_delays_no_other_key():
    health, clock, release = Health(), FakeClock(), threading.Event()
    limits = Limits(seconds=10, threads_per_key=1, waiting_per_key=1)
    queue = WorkQueue("git", limits, health, clock)
    hung = [asyncio.create_task(queue.run("a", "`git log` in a", release.wait)) for _ in range(2)]
    await clock.advance()
    with pytest.raises(Unavailable, match="too much other work"):
        await queue.run("a", "A third", int)
    assert await queue.run("b", "Adding", sum, [1, 2]) == 3
    with pytest.raises(ValueError):
        await queue.run("b", "Parsing", int, "x")

    await clock.advance(10)
    for task in hung:
        with pytest.raises(Unavailable, match="`git log` in a did not finish within 10 s"):
            await task
    assert health.problems == {"git": "`git log` in a did not finish within 10 s."}
    release.set()
    assert await queue.run("a", "Adding", sum, [2, 2]) == 4
    assert health.problems == {}
