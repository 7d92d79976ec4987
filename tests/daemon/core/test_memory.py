import asyncio

from agent_hub.daemon.core import memory


async def test_a_release_that_falls_due_during_the_shutdown_is_dropped(monkeypatch):
    monkeypatch.setattr(memory, "_QUIET_SECONDS", 0)
    loop, faults = asyncio.get_running_loop(), []
    loop.set_exception_handler(lambda _, context: faults.append(context))
    await loop.shutdown_default_executor()
    memory.MemoryTrimmer().soon()
    await asyncio.sleep(0.001)
    assert faults == []
