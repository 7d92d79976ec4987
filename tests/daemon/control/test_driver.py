import asyncio
from unittest.mock import create_autospec

from agent_hub.daemon.control.driver import Driver
from agent_hub.daemon.control.planner import RunPlan
from agent_hub.daemon.control.prompts import PendingPrompt
from agent_hub.daemon.control.run_journal import RunJournal
from agent_hub.daemon.control.runs import Run
from agent_hub.daemon.control.runtime import Launch, RunState
from tests.rig.clock import FakeClock
from tests.rig.runtime import FakeRuntime


class Drive:
    def __init__(self, seconds=None, history="own"):
        self.clock, self.runtime, self.events = FakeClock(), FakeRuntime(), []
        launch = Launch("own", "/project", {}, [], history=history)
        self.driver = Driver(
            Run(session_id="ses"),
            RunPlan("fake", self.runtime, launch, "first", seconds=seconds, prompt_id=1),
            announce=self.events.append,
            ask=None,
            check_alone=lambda: None,
            journal=create_autospec(RunJournal, instance=True),
            clock=self.clock,
        )
        self.end = asyncio.create_task(self.driver.drive())

    async def agent(self):
        await self.clock.advance()
        return self.runtime.conversations[0]


def prompt(number, text):
    return PendingPrompt(id=number, session_id="ses", text=text, state="queued", created_at=0)


async def test_queued_prompts_run_in_order_and_a_failure_leaves_the_rest_unsent():
    drive = Drive()
    agent = await drive.agent()
    for number, text in enumerate(("second", "third"), 2):
        drive.driver.queue(prompt(number, text))
    agent.listener.text_streamed("Hel", opens=True)
    agent.listener.hear("lo", opens=False)  # as a released runtime says it
    assert drive.driver.run.text == "Hello"
    agent.end_turn()
    agent.end_turn(RunState.FAILED, "It broke.")
    assert (await drive.end).error == "It broke. Queued prompts not sent: 1."
    assert (agent.prompts, agent.closes) == (["first", "second"], 1)
    assert drive.driver.unsent_ids == [2, 3]
    assert [event.type for event in drive.events] == ["start", "text", "text", "end", "start"]


async def test_an_agent_that_ignores_a_cancel_is_ended_after_five_seconds():
    drive = Drive()
    agent = await drive.agent()
    agent.stops_on_cancel = False
    drive.driver.cancel()
    await drive.clock.advance(4.9)
    assert not drive.end.done()
    await drive.clock.advance(0.2)
    assert ((await drive.end).state, agent.closes) == (RunState.CANCELLED, 1)


async def test_a_cancel_during_the_start_sends_nothing():
    drive = Drive()
    drive.runtime.may_start.clear()
    await drive.clock.advance()
    drive.driver.cancel()
    assert ((await drive.end).state, drive.events) == (RunState.CANCELLED, [])


async def test_a_run_ends_at_its_time_limit():
    drive = Drive(seconds=30)
    await drive.clock.advance(29)
    assert not drive.end.done()
    await drive.clock.advance(1)
    assert (await drive.end).error == "It reached its time limit of 30 s."


async def test_no_prompt_goes_to_another_session_than_the_one_to_resume():
    drive = Drive(history=None)
    agent = await drive.agent()
    assert "opened another session" in (await drive.end).error
    assert (agent.prompts, agent.closes) == ([], 1)
