import pytest

from agent_hub.daemon.core.errors import Overdue
from agent_hub.daemon.core.health import Health
from agent_hub.daemon.core.work_queue import Limits, WorkQueue
from agent_hub.watchers.git import reading
from tests.rig.clock import FakeClock


async def test_a_git_that_hangs_is_killed_and_named_until_git_works_again(repo, monkeypatch):
    health, folder = Health(), str(repo.path)
    queue = WorkQueue("git", Limits(seconds=30), health, FakeClock())
    repo.git("config", "alias.hang", "!sleep 600")
    with monkeypatch.context() as patch, pytest.raises(Overdue, match="so it was killed"):
        patch.setattr(reading, "TIMEOUT_SECONDS", 0.2)
        await queue.run(folder, "Asking git", reading.git, folder, "hang")
    assert f"`git hang` in {folder} did not finish" in health.problems["git"]
    await queue.run(folder, "Asking git", reading.git, folder, "status")
    assert health.problems == {}
