import asyncio

import pytest

from tests.rig.scripted_link import open_desk


@pytest.fixture
async def desk(tmp_path, caplog):
    """A task group must be left by the task that entered it, so one task holds it throughout."""
    opened, over = asyncio.Future(), asyncio.Event()

    async def hold():
        async with open_desk(tmp_path) as desk:
            opened.set_result(desk)
            await over.wait()

    holding = asyncio.create_task(hold())
    yield await opened
    over.set()
    await holding
    assert [record for record in caplog.get_records("call") if record.exc_info] == []
