"""Actions on one session that meet each other, or a record that is slow to read."""

import asyncio
import contextlib
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock, create_autospec

import pytest

from agent_hub.daemon.control.controls import Controls, SendRequest
from agent_hub.daemon.control.delivery import DeliveryQueues
from agent_hub.daemon.control.prompts import PendingPrompts, PromptChannel
from agent_hub.daemon.control.record import AgentRecords
from agent_hub.daemon.control.runner import Runner
from agent_hub.daemon.control.runtime import RunState
from agent_hub.daemon.control.terminal import TerminalControl, Terminals
from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.errors import Conflict, Unavailable
from agent_hub.daemon.core.supervisor import Supervisor
from agent_hub.daemon.history.chat import Message, Text
from agent_hub.daemon.presence.agent import Action, Agent, Lifecycle
from agent_hub.daemon.presence.evidence import Process
from agent_hub.daemon.store.database import open_database
from tests.rig.clock import FakeClock

GO = SendRequest(text="Go on")


def session(lifecycle, **fields):
    fields = {"can": [Action.SEND, Action.RESUME], "since": 0, "reason": "", **fields}
    return Agent(session_id="ses-a", agent="fake", lifecycle=lifecycle, **fields)


@contextlib.asynccontextmanager
async def open_bench(folder, agent):
    """The record's reader answers once `readable` is set, and shows `messages`."""
    clock = FakeClock()
    bench = SimpleNamespace(agent=agent, clock=clock, messages=[], readable=asyncio.Event())
    bench.control = create_autospec(TerminalControl, instance=True, record_has_times=True)
    bench.terminals = create_autospec(Terminals, instance=True)
    bench.terminals.open_window.return_value = Process(7, ran_at=clock.now())
    bench.runner = create_autospec(Runner, instance=True)

    async def read(*_):
        await bench.readable.wait()
        return SimpleNamespace(messages=bench.messages, after="end", has_newer=False)

    async def until(check):
        """Let time pass in small steps, between which the store's thread may answer."""
        async with asyncio.timeout(30):
            while not check():
                await clock.advance(0.01)
                await asyncio.sleep(0.001)

    bench.until = until
    async with open_database(folder / "hub.db") as db, asyncio.TaskGroup() as group:
        supervisor = Supervisor(group, Mock(), clock)
        shared = {
            "prompts": PendingPrompts(db, Bus(), clock),
            "records": AgentRecords(read),
            "rules": SimpleNamespace(
                terminals=bench.terminals,
                in_terminal=lambda agent: agent.lifecycle.live,
                control=lambda *_: bench.control,
            ),
            "sessions": SimpleNamespace(peek=lambda _: bench.agent, resume=AsyncMock()),
            "clock": clock,
        }
        queues = DeliveryQueues(**shared, notes=Mock(), catch_up=AsyncMock(), supervisor=supervisor)
        agent_of = AsyncMock(side_effect=lambda _: bench.agent)
        bench.queues = queues
        bench.controls = Controls(**shared, queues=queues, runner=bench.runner, agent_of=agent_of)
        try:
            yield bench
        finally:
            supervisor.stop()


async def test_a_send_during_a_resume_goes_to_the_new_window(tmp_path):
    async with open_bench(tmp_path, session(Lifecycle.ENDED)) as bench:
        bench.readable.set()
        resuming = asyncio.create_task(bench.controls.resume("ses-a"))
        await bench.until(lambda: bench.terminals.open_window.called)
        sending = asyncio.create_task(bench.controls.send("ses-a", GO))
        await bench.clock.advance(3)
        bench.agent = session(Lifecycle.IDLE)
        await bench.until(lambda: bench.control.send.called or bench.runner.send.called)
        assert resuming.done() and not bench.runner.send.called
        sending.cancel()


async def test_no_second_process_starts_beside_a_run_or_a_window_that_is_not_up(tmp_path):
    async with open_bench(tmp_path, session(Lifecycle.ENDED)) as bench:
        bench.runner.status.return_value.state = RunState.RUNNING
        with pytest.raises(Conflict, match="started as a hub chat"):
            await bench.controls.resume("ses-a")

        bench.runner.status.return_value.state = RunState.FINISHED
        resuming = asyncio.create_task(bench.controls.resume("ses-a"))
        await bench.clock.advance(60)
        assert isinstance(resuming.exception(), Unavailable)
        with pytest.raises(Conflict, match="has not come up"):
            await bench.controls.resume("ses-a")
        with pytest.raises(Conflict, match="has not come up"):
            await bench.controls.send("ses-a", GO)
        assert bench.terminals.open_window.call_count == 1

        bench.terminals.is_alive.return_value = False
        assert await bench.controls.wait_for_resume("ses-a") is bench.agent


async def test_a_slow_reader_holds_no_prompt_back_and_an_old_one_confirms_none(tmp_path):
    async with open_bench(tmp_path, session(Lifecycle.IDLE)) as bench:
        said = {"role": "user", "blocks": [Text(text=GO.text)]}
        bench.messages += [Message(uuid="a", ts=None, **said), Message(uuid="b", ts=1, **said)]
        sending = asyncio.create_task(bench.controls.send("ses-a", GO))
        await bench.until(lambda: bench.control.send.called)
        bench.readable.set()
        await bench.until(lambda: bench.control.submit_again.called or sending.done())
        assert not sending.done()
        bench.messages.append(Message(uuid="c", ts=bench.clock.now(), **said))
        await bench.until(sending.done)
        assert sending.result().delivery == "delivered"


async def test_a_queued_prompt_is_not_typed_once_the_process_is_uncertain(tmp_path):
    async with open_bench(tmp_path, session(Lifecycle.WORKING)) as bench:
        bench.readable.set()
        assert (await bench.controls.send("ses-a", GO)).delivery == "queued"
        bench.agent = session(Lifecycle.IDLE, can=[], cannot={Action.SEND: "It is only inferred."})
        later = await bench.queues.send("ses-a", "More", PromptChannel.TERMINAL, command=False)
        assert later.reason == "It is only inferred." and not bench.control.send.called
