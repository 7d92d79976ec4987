import asyncio
from types import SimpleNamespace
from unittest.mock import create_autospec

import pytest

from agent_hub.daemon.control.active_runs import ActiveRuns
from agent_hub.daemon.control.hosted import HostedProcesses
from agent_hub.daemon.control.planner import RunPlanner
from agent_hub.daemon.control.prompts import PendingPrompts
from agent_hub.daemon.control.run_store import RunStore
from agent_hub.daemon.control.runner import Runner
from agent_hub.daemon.control.runs import AuthorRequest, NewChat, NextPrompt
from agent_hub.daemon.control.runtime import Abilities, RunState
from agent_hub.daemon.control.services import RunServices
from agent_hub.daemon.control.trust import Trust
from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.errors import Conflict, NotFound, Unavailable
from agent_hub.daemon.core.settings import Settings
from agent_hub.daemon.inbox.service import Inbox
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.identity_store import IdentityStore
from agent_hub.daemon.presence.notes import SessionNotes
from agent_hub.daemon.store.database import open_database
from tests.rig.clock import FakeClock
from tests.rig.runtime import FakeConversation, FakeRuntime

HELLO = NewChat(prompt="hello")


@pytest.fixture
async def bench(tmp_path):
    async with open_database(tmp_path / "hub.db") as db:
        clock, bus, identities = FakeClock(), Bus(), IdentityStore(db)
        bench = SimpleNamespace(runtime=FakeRuntime(), clock=clock, db=db, project=str(tmp_path))

        async def agent(name):
            known = await identities.resolve(name)
            ids = {"session_id": known.session_id, "sdk_uuid": known.sdk_uuid}
            return Agent(**ids, agent="fake", lifecycle="ended", since=0, reason="")

        services = create_autospec(RunServices, instance=True)
        services.runtime = lambda _: ("fake", bench.runtime)
        services.agent, services.mcp_command = agent, lambda *words: list(words)
        services.chat.side_effect = NotFound("It has no transcript.")
        services.project_of.return_value = bench.project
        services.tasks_by.return_value = []
        shared = {"store": RunStore(db), "prompts": PendingPrompts(db, bus, clock)}
        active = ActiveRuns(
            **shared,
            sessions=SimpleNamespace(identities=identities, peek=lambda _: None),
            notes=create_autospec(SessionNotes, instance=True),
            hosted=HostedProcesses(),
            bus=bus,
            inbox=create_autospec(Inbox, instance=True),
            services=services,
            supervisor=SimpleNamespace(spawn=lambda _, job: asyncio.create_task(job)),
            clock=clock,
            limit=2,
        )
        planner = RunPlanner(services, Trust(db), Settings())
        bench.runner = Runner(planner=planner, active=active, services=services, **shared)
        bench.agent = agent
        yield bench
        await bench.runner.stop()


async def test_a_session_has_the_id_that_its_agent_chose_and_resumes_under_it(bench):
    run = await bench.runner.start(bench.project, HELLO)
    assert run.sdk_uuid == "thread-0"
    assert (await bench.agent("thread-0")).session_id == run.session_id
    await bench.runner.send(run.session_id, NextPrompt(prompt="queued"))
    assert (await bench.runner.cancel(run.session_id)).state is RunState.CANCELLED
    status = await bench.runner.status(run.session_id)
    assert [(p.text, p.state) for p in status.prompts] == [
        ("hello", "not_sent"),
        ("queued", "not_sent"),
    ]
    again = await bench.runner.send(run.session_id, NextPrompt(prompt="again"))
    assert (again.session_id, bench.runtime.launches[1].history) == (run.session_id, "thread-0")
    assert bench.runtime.conversations[1].prompts == ["again"]


async def test_a_runtime_is_asked_only_for_what_it_declares(bench):
    runner, project = bench.runner, bench.project
    session = (await runner.start(project, HELLO)).session_id
    fork, steer = NextPrompt(prompt="copy", fork=True), NextPrompt(prompt="left", steer=True)
    with pytest.raises(Conflict, match="can't fork"):
        await runner.send(session, fork)
    with pytest.raises(Conflict, match="middle of a turn"):
        await runner.send(session, steer)
    with pytest.raises(Conflict, match="can't be kept to reading"):
        await runner.author(project, AuthorRequest(prompt="a task"))
    assert len(bench.runtime.launches) == 1

    bench.runtime.abilities = Abilities(choose_id=True, fork=True, steer=True)
    await runner.send(session, steer)
    assert bench.runtime.conversations[0].steered == ["left"]
    assert (await runner.send(session, fork)).sdk_uuid == "thread-1"
    await runner.cancel(session)
    assert [prompt.text for prompt in (await runner.status(session)).prompts] == ["hello"]


async def test_an_authors_tools_name_its_session_though_the_agent_chose_the_id(bench):
    bench.runtime.abilities = Abilities(choose_id=True, confine=True)
    run = await bench.runner.author(bench.project, AuthorRequest(prompt="a task"))
    named = bench.runtime.launches[0].mcp_command[-1]
    assert (await bench.agent(named)).session_id == run.session_id


async def test_a_released_runtime_names_no_id_and_can_fork(bench):
    class Released:
        async def start(self, launch):
            self.launch, conversation = launch, FakeConversation(None)
            del conversation.sdk_uuid
            return conversation

    bench.runtime = Released()
    run = await bench.runner.start(bench.project, HELLO)
    assert run.sdk_uuid == bench.runtime.launch.sdk_uuid
    copy = await bench.runner.send(run.session_id, NextPrompt(prompt="copy", fork=True))
    assert bench.runtime.launch.history == run.sdk_uuid != copy.sdk_uuid


async def test_starts_count_against_the_limit_and_a_failed_one_leaves_nothing(bench):
    bench.runtime.may_start.clear()
    starts = [asyncio.create_task(bench.runner.start(bench.project, HELLO)) for _ in range(3)]
    [refused], _ = await asyncio.wait(starts, return_when=asyncio.FIRST_COMPLETED)
    assert "which is the limit" in str(refused.exception())
    bench.runtime.error = Unavailable("It did not start.")
    bench.runtime.may_start.set()
    assert (await asyncio.gather(*starts, return_exceptions=True)).count(bench.runtime.error) == 2
    for table in ("sessions", "runs", "pending_prompts"):
        assert await bench.db.rows(f"SELECT * FROM {table}") == []


async def test_a_stop_cuts_runs_short_and_ends_an_agent_that_was_still_starting(bench):
    run = await bench.runner.start(bench.project, HELLO)
    bench.runtime.may_start.clear()
    late = asyncio.create_task(bench.runner.start(bench.project, HELLO))
    while len(bench.runtime.launches) < 2:
        await bench.clock.advance()
    await bench.runner.stop()
    bench.runtime.may_start.set()
    with pytest.raises(Unavailable, match="stopping"):
        await late
    assert run.state is RunState.CUT_SHORT
    assert [agent.closes for agent in bench.runtime.conversations] == [1, 1]
