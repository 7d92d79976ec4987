import asyncio
from types import SimpleNamespace
from unittest.mock import create_autospec

import pytest

from agent_hub.daemon.core.bus import Bus
from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.inbox.open_calls import OpenCalls
from agent_hub.daemon.inbox.questions import Need, Reply
from agent_hub.daemon.inbox.service import HOOK_SECONDS, Inbox
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.notes import SessionNotes
from tests.rig.clock import FakeClock

NEED = Need(tool_name="shell", summary="shell: touch x")


class Terminal:
    """One session in a terminal, and the inbox that follows it."""

    def __init__(self):
        self.clock, calls = FakeClock(), create_autospec(OpenCalls, instance=True)
        calls.pending.return_value = None
        self.inbox = Inbox(
            SimpleNamespace(
                peek=lambda _: self.agent, agent_builder=SimpleNamespace(machine="desk")
            ),
            create_autospec(SessionNotes, instance=True),
            Bus(),
            calls,
            SimpleNamespace(spawn=lambda _, job: asyncio.create_task(job)),
            self.clock,
            is_hosted=lambda _: False,
            agents_with_hook={"fake"},
        )
        self.becomes("working")

    def becomes(self, lifecycle):
        now = self.clock.now()
        self.agent = Agent(session_id="s", agent="fake", lifecycle=lifecycle, since=now, reason="")
        self.inbox.review("s")

    async def hook(self):
        asking = self.inbox.ask_beside_terminal("s", "fake", NEED, self.clock.now())
        task = asyncio.create_task(asking)
        await self.clock.advance()
        return task


async def test_a_request_is_listed_once_its_session_waits_and_is_answered_once():
    terminal = Terminal()
    hook = await terminal.hook()
    assert terminal.inbox.questions() == []
    terminal.becomes("waiting")
    await terminal.clock.advance(3600)
    [question] = terminal.inbox.questions()
    terminal.inbox.answer(question.id, Reply(allow=True))
    assert (await hook).allow
    with pytest.raises(Conflict, match="answered already"):
        terminal.inbox.answer(question.id, Reply(allow=False))
    terminal.becomes("working")


async def test_a_hook_whose_session_never_waits_is_let_go_after_five_seconds():
    terminal = Terminal()
    hook = await terminal.hook()
    await terminal.clock.advance(4.9)
    assert not hook.done()
    await terminal.clock.advance(0.2)
    assert await hook is None


async def test_an_answer_in_the_terminal_withdraws_the_request():
    terminal = Terminal()
    terminal.becomes("waiting")
    hook = await terminal.hook()
    [question] = terminal.inbox.questions()
    terminal.becomes("working")
    assert await hook is None
    with pytest.raises(Conflict, match="answered in the terminal"):
        terminal.inbox.answer(question.id, Reply(allow=True))


async def test_a_wait_without_a_hook_is_listed_and_takes_no_answer():
    terminal = Terminal()
    terminal.becomes("waiting")
    await terminal.clock.advance(HOOK_SECONDS - 0.1)
    assert terminal.inbox.questions() == []
    await terminal.clock.advance(0.2)
    [question] = terminal.inbox.questions()
    with pytest.raises(Conflict, match="hooks install --answer"):
        terminal.inbox.answer(question.id, Reply(allow=True))


async def test_a_stop_gives_a_hub_chat_no_answer_in_the_users_name():
    terminal = Terminal()
    asking = asyncio.create_task(terminal.inbox.ask("s", "fake", NEED))
    await terminal.clock.advance()
    terminal.inbox.close()
    await terminal.clock.advance(1)
    assert terminal.inbox.questions() == [] and not asking.done()
    asking.cancel()
