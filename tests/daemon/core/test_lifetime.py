import asyncio

from agent_hub.daemon.core.lifetime import STOP_SECONDS, Lifetime
from tests.rig.clock import FakeClock


async def test_a_stop_step_that_hangs_or_fails_keeps_no_other_from_running(caplog):
    clock, stopped = FakeClock(), []
    life = Lifetime(None, clock)
    for step in (asyncio.Event().wait, lambda: 1 / 0, lambda: stopped.append(True)):
        life.on_stop(step)
    stopping = asyncio.create_task(life.stop())
    await clock.advance(STOP_SECONDS - 0.5)
    assert stopped and not stopping.done()
    await clock.advance(0.5)
    await stopping
    assert "Event.wait failed to stop" in caplog.text
    assert "ZeroDivisionError" in caplog.text
