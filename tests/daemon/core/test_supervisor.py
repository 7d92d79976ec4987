import asyncio
import contextlib

import pytest

from agent_hub.daemon.core.errors import Conflict, Unavailable
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.supervisor import Supervisor
from tests.rig.clock import FakeClock


@contextlib.asynccontextmanager
async def supervised():
    health, clock = Health(), FakeClock()
    async with asyncio.TaskGroup() as group:
        supervisor = Supervisor(group, health, clock)
        yield supervisor, health, clock
        supervisor.stop()


async def test_a_failing_loop_shows_in_health_starts_again_ever_later_and_recovers():
    starts = []

    async def loop():
        starts.append(clock.monotonic())
        if len(starts) < 4:
            raise Unavailable("the disk is full")
        await asyncio.Event().wait()

    async with supervised() as (supervisor, health, clock):
        supervisor.run("index", loop)
        await clock.advance(4)
        assert starts == [0, 0.5, 1.5, 3.5]
        assert "the disk is full" in health.problems["index"]
        await clock.advance(5)
        assert health.problems == {}


async def test_a_failing_core_loop_ends_the_daemon():
    async def loop():
        raise RuntimeError("broken")

    with pytest.raises(ExceptionGroup) as caught:
        async with supervised() as (supervisor, _, _):
            supervisor.run_core("presence", loop())
            await asyncio.Event().wait()
    assert str(caught.value.exceptions[0]) == "broken"


async def test_a_job_to_complete_outlives_its_caller_and_gives_others_its_outcome():
    written = []

    async def write(text):
        await clock.sleep(1)
        if text in written:
            raise Conflict("twice")
        written.append(text)
        return len(written)

    async with supervised() as (supervisor, _, clock):
        callers = [asyncio.create_task(supervisor.complete("write", write(t))) for t in "abb"]
        await clock.advance()
        callers[0].cancel()
        await clock.advance(1)
        assert (written, await callers[1]) == (["a", "b"], 2)
        with pytest.raises(Conflict):
            await callers[2]


async def test_stopping_awaits_every_task_and_drops_later_jobs():
    ended = []

    async def job():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            ended.append(True)

    async with supervised() as (supervisor, _, clock):
        supervisor.spawn("job", job())
        caller = asyncio.create_task(supervisor.complete("request", job()))
        await clock.advance()
    assert ended == [True, True]
    for late in (caller, supervisor.complete("late", job())):
        with pytest.raises(Unavailable, match="stopping"):
            await late
    assert ended == [True, True]


async def test_a_loop_whose_own_task_group_fails_starts_again():
    health, clock, starts = Health(), FakeClock(), []

    async def fail():
        raise Unavailable("no disk")

    async def loop():
        starts.append(clock.monotonic())
        async with asyncio.TaskGroup() as inner:
            inner.create_task(fail())

    async with asyncio.TaskGroup() as group:
        supervisor = Supervisor(group, health, clock)
        supervisor.run("reading", loop)
        await clock.advance(0.5)
        supervisor.stop()
    assert starts == [0, 0.5]
    assert "no disk" in health.problems["reading"]
