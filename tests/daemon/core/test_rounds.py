import asyncio

from agent_hub.daemon.core.rounds import Rounds
from tests.rig.clock import FakeClock


async def test_rounds_grow_rare_in_a_quiet_spell_and_frequent_again_with_activity():
    clock, times = FakeClock(), []
    rounds = Rounds(clock)
    rounds.on_round(lambda: times.append(clock.monotonic()))
    rounds.note_activity()
    await clock.advance(170)
    assert times == [5, 20, 80, 140]

    times.clear()
    waiting = asyncio.create_task(rounds.wait_next())
    for _ in range(16):
        rounds.note_activity()
        await clock.advance(1)
    assert times == [170.5, 175.5, 180.5, 185.5]
    assert waiting.done()
    rounds.close()
    await clock.advance(100)
    assert len(times) == 4
