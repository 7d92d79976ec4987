import asyncio

import pytest

from agent_hub.daemon.inbox.questions import Question
from agent_hub.daemon.notifications.queue import Subjects
from agent_hub.daemon.notifications.unanswered import RETRY_SECONDS, UnansweredRequests
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.store.database import open_database
from tests.rig.clock import FakeClock

DELAY = 300


class Scene:
    """One waiting agent. `tried` has the id of each request that was handed to the services."""

    def __init__(self, db):
        self.db, self.clock, self.task = db, FakeClock(), None
        self.agent = Agent(session_id="s", agent="a", lifecycle="waiting", since=1, reason="")
        self.open, self.tried, self.works = {}, [], True

    def start(self):
        if self.task:
            self.task.cancel()
        subjects = Subjects(
            peek=lambda _: self.agent,
            questions=lambda: list(self.open.values()),
            edits=dict,
            is_hub_chat=bool,
        )
        self.requests = UnansweredRequests(
            subjects, self.db, self.clock, delay_seconds=DELAY, send=self._send
        )
        self.task = asyncio.create_task(self.requests.run())

    async def _send(self, agent, request):
        self.tried.append(request.id)
        return self.works

    def ask(self, id):
        self.open[id] = Question(id=id, session_id="s", agent="a", asked_at=self.clock.now())
        self.requests.on_event(self.open[id])

    def answer(self, id):
        self.requests.on_event(self.open.pop(id))

    async def after(self, seconds):
        await self.clock.advance(seconds)
        for _ in range(10):  # each round lets the database's threads finish a step
            await self.db.write("SELECT 1"), await self.db.row("SELECT 1")
            await self.clock.advance()
        return self.tried


@pytest.fixture
async def scene(tmp_path):
    async with open_database(tmp_path / "hub.db") as db:
        scene = Scene(db)
        scene.start()
        yield scene
        scene.task.cancel()


async def test_the_wait_counts_from_the_request_across_restarts(scene):
    scene.ask("a")
    await scene.after(DELAY - 10)
    scene.start()
    assert await scene.after(9) == []
    assert await scene.after(1) == ["a"]
    scene.start()
    assert await scene.after(DELAY) == ["a"]


async def test_one_wait_is_told_of_once_by_its_oldest_open_request(scene):
    scene.ask("answered")
    await scene.after(10)
    scene.ask("oldest"), scene.ask("beside it"), scene.answer("answered")
    assert await scene.after(DELAY - 1) == []
    assert await scene.after(1) == ["oldest"]
    scene.agent.since = 2
    scene.ask("next wait")
    assert await scene.after(DELAY) == ["oldest", "next wait"]


async def test_what_no_service_took_is_tried_a_few_more_times_while_it_is_open(scene):
    scene.works = False
    scene.ask("a")
    for seconds in (DELAY, *RETRY_SECONDS, 86_400):
        await scene.after(seconds)
    assert scene.tried == ["a"] * (1 + len(RETRY_SECONDS))
    scene.tried.clear(), scene.ask("b")
    await scene.after(DELAY)
    scene.answer("b")
    assert await scene.after(86_400) == ["b"]


async def test_a_machine_that_does_not_answer_may_have_had_its_request_answered(scene):
    scene.ask("a")
    scene.agent.reachable = False
    assert await scene.after(DELAY) == []
    scene.agent.reachable = True
    scene.requests.on_event(scene.agent)
    assert await scene.after(0) == ["a"]
