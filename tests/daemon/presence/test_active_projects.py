from types import SimpleNamespace

from agent_hub.daemon.presence.active_projects import MAX_RECENT, ActiveProjects
from agent_hub.daemon.presence.agent import Lifecycle


def test_only_recent_projects_and_those_with_a_session_or_tasks_stay_active(tmp_path):
    active, busy, board = ActiveProjects(["tasks"], lambda _: True), "/busy", str(tmp_path)
    (tmp_path / "tasks").mkdir()
    agent = SimpleNamespace(session_id="s", aliases=[], project=busy, lifecycle=Lifecycle.IDLE)
    active.agent_changed(None, agent)
    assert active.roots() == [busy]
    others = [f"/other/{number}" for number in range(1000)]
    for root in (board, *others):
        active.use(root)
    assert set(active.roots()) == {busy, board, *others[-MAX_RECENT:]}

    agent.lifecycle = Lifecycle.ENDED
    active.agent_changed(None, agent)
    active.review(busy)
    active.drop(board)
    assert set(active.roots()) == set(others[-MAX_RECENT:])
