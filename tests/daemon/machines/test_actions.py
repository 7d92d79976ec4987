"""An action on another machine happens once, whatever becomes of its reply."""

import asyncio

import pytest

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import Conflict, Forbidden, HubError, Invalid
from agent_hub.daemon.machines.action_log import KEY_SECONDS, REPLY_SECONDS, ActionLog
from agent_hub.daemon.machines.link import LinkReply, LinkRequest, NotSent, ReplyLost
from agent_hub.daemon.machines.model import Origin
from agent_hub.daemon.machines.requests import RemoteActions

SEND = LinkRequest("POST", "/api/sessions/ses-1/send", b'{"text": "Go"}')


class FarEnd:
    """The hub that acts. It loses the next `losses` replies."""

    def __init__(self, desk):
        self.desk, self.done, self.losses = desk, 0, 0
        self.link, self.remote = desk.attach()
        self.link.serve = self.serve
        self.restart()

    def restart(self):
        self.log = ActionLog(self.desk.db, self.desk.clock, self.desk.supervisor)

    async def act(self):
        self.done += 1
        return LinkReply(200, b"%d" % self.done)

    async def serve(self, request):
        origin = Origin.model_validate_json(request.origin)
        reply = await self.log.once(origin.key, request.target, origin.begin_by, self.act)
        if self.losses:
            self.losses -= 1
            raise ReplyLost("It broke.")
        return reply

    async def send(self, actions=None, *, pulses=True):
        """Let time pass until the request is over."""
        actions = actions or self.desk.machines.actions
        sending = asyncio.create_task(actions.act(self.remote, SEND, Origin(), Access.REPLY))
        while not (await asyncio.wait([sending], timeout=0.01))[0]:
            await self.desk.db.write("SELECT 1")  # the clock waits for the disk
            await self.desk.clock.advance(0.1 if pulses else 0.5)
            if pulses:
                await self.link.pulse()
        return sending.result()


@pytest.fixture
async def far(desk):
    far = FarEnd(desk)
    await far.link.hello()
    return far


async def test_a_lost_reply_is_fetched_again_and_the_next_request_is_a_new_one(far):
    far.losses = 2
    assert ((await far.send()).body, len(far.link.requests)) == (b"1", 3)
    assert (await far.send()).body == b"2"


async def test_the_same_words_sent_twice_at_once_are_two_actions(far):
    actions = far.desk.machines.actions
    await asyncio.gather(*(actions.act(far.remote, SEND, Origin(), Access.REPLY) for _ in "ab"))
    assert far.done == 2


async def test_a_repeat_by_hand_acts_once_although_both_hubs_restarted(far, desk):
    far.losses = 100
    with pytest.raises(ReplyLost, match="not known whether"):
        await far.send()
    far.losses = 0
    far.restart()
    assert (await far.send(RemoteActions(desk.db, desk.clock))).body == b"1"
    assert (await far.send()).body == b"2"


async def test_a_repeat_after_hours_away_is_told_that_it_was_done(far, desk):
    far.losses = 100
    with pytest.raises(ReplyLost):
        await far.send()
    far.losses = 0
    await desk.clock.advance(3 * 3600)
    await far.link.cut()
    await desk.clock.advance(31)
    await far.link.hello()

    async def over_http(request, serve=far.serve):
        try:
            return await serve(request)
        except Conflict as refusal:
            return LinkReply(409, str(refusal).encode())

    far.link.serve = over_http
    assert b"was done 3 h ago" in (await far.send()).body and far.done == 1
    assert (await far.send()).body == b"2"


async def test_a_request_that_a_frozen_hub_reads_late_is_not_carried_out(far, desk):
    far.link.serve = lambda request: desk.clock.sleep(10_000)
    with pytest.raises(ReplyLost):
        await far.send(pulses=False)
    [stuck] = far.link.requests
    with pytest.raises(HubError, match="too late"):
        await far.serve(stuck)

    with pytest.raises(NotSent, match="nothing was sent"):
        await far.send(pulses=False)
    await desk.clock.advance(1)
    await far.link.hello()
    await far.link.live_for(30)
    assert (far.done, len(far.link.requests)) == (0, 1)


async def test_nothing_is_repeated_to_a_hub_that_may_no_longer_act(far):
    async def come_back_older(request):
        await far.link.hello(access="read")
        raise ReplyLost("It broke.")

    far.link.serve = come_back_older
    with pytest.raises(ReplyLost):
        await far.send()
    with pytest.raises(Forbidden):
        await far.send()
    assert len(far.link.requests) == 1


async def test_a_repeat_waits_for_the_first_and_a_hub_that_was_stopped_does_not_guess(far):
    begun, go = asyncio.Event(), asyncio.Event()

    async def slowly():
        begun.set()
        await go.wait()
        return await far.act()

    cut_short = asyncio.create_task(far.log.once("cut", "x", None, slowly))
    await begun.wait()
    cut_short.cancel()
    far.restart()
    with pytest.raises(Conflict, match="may be done"):
        await far.log.once("cut", "x", None, far.act)

    both = asyncio.gather(*(far.log.once("key", "x", None, slowly) for _ in "ab"))
    go.set()
    assert [reply.body for reply in await both] == [b"1", b"1"]
    with pytest.raises(Invalid, match="another request"):
        await far.log.once("key", "y", None, far.act)


async def test_a_reply_is_dropped_long_before_its_key(far, desk):
    await desk.machines.detach("devbox")
    await far.log.once("key", "x", None, far.act)
    await desk.clock.advance(REPLY_SECONDS + 1)
    await far.log.sweep()
    assert await desk.db.rows("SELECT * FROM done_actions WHERE reply NOT NULL") == []
    with pytest.raises(Conflict, match="was done 5 min ago"):
        await far.log.once("key", "x", None, far.act)
    await desk.clock.advance(KEY_SECONDS)
    await far.log.sweep()
    assert await desk.db.rows("SELECT * FROM done_actions") == []
