"""Members over the real server, with scripted hubs behind them."""

import asyncio
import contextlib
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.clock import SystemClock
from agent_hub.daemon.core.errors import Invalid, TooLarge
from agent_hub.daemon.machines.link import LinkDown, LinkReply, LinkRequest, NotSent, ReplyLost
from agent_hub.watchers.links.nats import link as nats_link
from agent_hub.watchers.links.nats import records
from agent_hub.watchers.links.nats.connection import Connection
from agent_hub.watchers.links.nats.credentials import parse_credentials
from agent_hub.watchers.links.nats.presence import MemberPresence
from tests.rig.members import ScriptedMember, until
from tests.rig.nats import FleetServer, PlainServer, Relay, operator_files

MIB = 1024 * 1024


@pytest.fixture
def server(root):
    with FleetServer(root, ["desk", "laptop"], ["box"]) as server:
        yield server.start()


@pytest.fixture
async def desk(server):
    async with ScriptedMember(server, "desk") as desk:
        yield desk


def ids(hello):
    return [agent["session_id"] for agent in hello["agents"]]


async def test_a_late_watcher_finds_the_hello_and_the_changes_since_in_the_bucket(server):
    box = ScriptedMember(server, "box")
    box.change("first")
    async with box, ScriptedMember(server, "laptop") as laptop:
        early = await laptop.follow("box")
        await anext(early)
        box.change("second", lifecycle="working")
        await anext(early)
        async with ScriptedMember(server, "desk") as desk:
            events = await desk.follow("box")
            assert ids((await anext(events))[1]) == ["first"]
            assert await anext(events) == ("agent", box.agents["second"])
        assert box.links == {}


async def test_a_feed_follows_what_the_owner_allows_each_member(server, desk):
    async with ScriptedMember(server, "box") as box, ScriptedMember(server, "laptop") as laptop:
        events, others = await desk.follow("box"), await laptop.follow("box")
        assert (await anext(events))[1]["access"] == "presence"
        box.member.allow({"desk": Access.READ})
        assert (await anext(events))[1]["access"] == "read"
        assert (await anext(others))[1]["access"] == "presence"
        box.publish("question", {"text": "x" * 3 * MIB})
        box.change("after")
        assert await anext(events) == ("question", {"text": "x" * 3 * MIB})
        assert (await anext(others))[0] == "agent"
        for member in (desk, laptop):
            await member.links["box"].request(LinkRequest("GET", "/api/x", origin=member.name))
        asked = [(access, request.origin) for access, request in box.requests]
        assert asked == [("read", "desk"), ("presence", "laptop")]
        box.member.allow({})
        while (event := await anext(events))[0] != "hello":
            pass
        assert event[1]["access"] == "presence"
        await until(lambda: set(box.feeds.values()) == {"presence"})


@pytest.mark.parametrize("later", [["next"], []])
async def test_a_feed_starts_again_when_an_event_is_lost(server, desk, monkeypatch, later):
    async with ScriptedMember(server, "box", share="read") as box:
        events = await desk.follow("box")
        await anext(events)
        lost = []
        with monkeypatch.context() as patch:
            patch.setattr(desk.links["box"], "take_message", lambda *message: lost.append(message))
            box.change("lost")
            await until(lambda: lost)
        for id in later:
            box.change(id)
        if not later:
            monkeypatch.setattr(nats_link, "RENEW_SECONDS", 0)
            await desk.links["box"].ask_for("pulse")
        name, hello = await asyncio.wait_for(anext(events), 30)
        assert (name, ids(hello)) == ("hello", ["lost", *later])


async def test_members_are_added_and_removed_under_traffic_and_no_change_is_lost(server, desk):
    seen = set()

    async def follow():
        while True:
            with contextlib.suppress(LinkDown):
                async for name, data in await desk.follow("box"):
                    seen.update(ids(data) if name == "hello" else [data["session_id"]])

    async with ScriptedMember(server, "box", share="read") as box:
        following = asyncio.create_task(follow())
        await until(lambda: Access.READ in box.feeds.values())
        adding = asyncio.create_task(asyncio.to_thread(server.folder.add, ["late"], watch=False))
        while not adding.done():
            box.change(f"agent-{len(box.agents)}")
            await asyncio.sleep(0.005)
        await adding
        async with ScriptedMember(server, "late") as late:
            assert late.reports == [None]
            await until(lambda: seen == box.agents.keys() and "late" in desk.links)
            await asyncio.to_thread(server.folder.remove, ["late"])
            await until(lambda: "refused the login" in (late.reports[-1] or ""))
        box.change("last")
        await until(lambda: "last" in seen)
        following.cancel()


async def test_requests_and_replies_may_be_larger_than_a_message(server, desk):
    async with ScriptedMember(server, "box", share="control"):
        await anext(await desk.follow("box"))
        link, bodies = desk.links["box"], [os.urandom(size) for size in (0, MIB, 5 * MIB, 3 * MIB)]
        asked = (link.request(LinkRequest("POST", "/api/x", body)) for body in bodies)
        assert await asyncio.gather(*asked) == [LinkReply(200, body) for body in bodies]
        with pytest.raises(TooLarge):
            await link.request(LinkRequest("POST", "/api/x", bytes(9 * MIB)))


async def test_a_hello_may_be_larger_than_a_message(server, desk):
    box = ScriptedMember(server, "box")
    for number in range(2000):
        box.change(f"s{number}", cwd="/folder" * 100)
    async with box:
        assert len(ids((await anext(await desk.follow("box")))[1])) == 2000


async def test_a_member_with_many_requests_open_keeps_no_other_waiting(server, desk):
    async def answer(request):
        if request.origin == "slow":
            await asyncio.Event().wait()
        return LinkReply(200, b"")

    async with ScriptedMember(server, "box") as box, ScriptedMember(server, "laptop") as laptop:
        box.answer = answer
        for member in (desk, laptop):
            await anext(await member.follow("box"))
        slow = LinkRequest("GET", "/api/x", origin="slow")
        waiting = [asyncio.create_task(laptop.links["box"].request(slow)) for _ in range(32)]
        await until(lambda: len(box.requests) == 32)
        assert (await laptop.links["box"].request(slow)).status == 503
        assert (await desk.links["box"].request(LinkRequest("GET", "/api/x"))).status == 200
    lost = await asyncio.gather(*waiting, return_exceptions=True)
    assert {type(error) for error in lost} == {ReplyLost}


async def test_with_the_server_gone_nothing_is_sent_and_its_return_restores_all(server, desk):
    async with ScriptedMember(server, "box") as box:
        events = await desk.follow("box")
        await anext(events)
        server.kill()
        with pytest.raises(LinkDown, match="NATS server"):
            await anext(events)
        with pytest.raises(NotSent):
            await desk.links["box"].request(LinkRequest("POST", "/api/x"))
        box.change("meanwhile")
        await asyncio.to_thread(server.start)
        assert ids((await anext(await desk.follow("box")))[1]) == ["meanwhile"]
        assert box.requests == []


async def test_a_cancellation_that_the_library_swallows_still_ends_the_task():
    connection = Connection("nats://unused", parse_credentials(None), "box", SystemClock())

    async def publish():
        with connection.explaining(), contextlib.suppress(asyncio.CancelledError):
            await asyncio.Future()

    task = asyncio.create_task(publish())
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()


async def test_a_vanished_member_is_forgotten_and_a_quiet_one_is_not(root):
    with FleetServer(root, ["desk", "laptop"], ["gone", "quiet"], expiry_seconds=1.5) as server:
        server.start()
        async with ScriptedMember(server, "desk") as desk, ScriptedMember(server, "quiet"):
            with Relay(server) as relay:
                async with ScriptedMember(server, "gone", relay.url):
                    await until(lambda: set(desk.links) == {"gone", "quiet"})
                    quiet = desk.links["quiet"]
                    relay.cut()
                    await until(lambda: "gone" not in desk.links)
            async with ScriptedMember(server, "laptop") as laptop:
                assert set(laptop.links) == {"desk", "quiet"}
            assert desk.links["quiet"] is quiet


async def test_of_two_hubs_with_one_name_the_first_stays(server, desk):
    async with ScriptedMember(server, "box") as first, ScriptedMember(server, "box") as second:
        assert "Another hub is in this fleet under the name box" in second.reports[0]
        await anext(await desk.follow("box"))
        await desk.links["box"].request(LinkRequest("POST", "/api/x"))
        assert (len(first.requests), second.requests, first.reports) == (1, [], [None])


async def test_of_two_hubs_that_take_a_name_at_once_one_gives_way(server, desk):
    twins = [ScriptedMember(server, "box") for _ in range(2)]
    for number, twin in enumerate(twins):
        twin.change(f"of-{number}")
    await asyncio.gather(*(twin.__aenter__() for twin in twins))
    await until(lambda: any(twin.reports[-1] for twin in twins))
    (stays,) = (twin for twin in twins if not twin.reports[-1])
    async for name, data in await desk.follow("box"):
        if name == "hello" and ids(data) == list(stays.agents):
            break
    await asyncio.gather(*(twin.__aexit__() for twin in twins))


async def first_report(server, name="box", url=None, **membership):
    async with ScriptedMember(server, name, url, **membership) as member:
        return member.reports[0]


async def test_each_failure_to_join_names_its_cause(server, root):
    given = parse_credentials(server.credentials("box").read_text())
    seed = {"credentials": given.seed}
    assert await first_report(server, ca=given.ca, **seed) is None
    assert "not trusted" in await first_report(server, **seed)
    assert "not trusted" in await first_report(server, url=f"tls://localhost:{server.port}")
    assert "refused the login" in await first_report(server, credentials=None, ca=given.ca)
    assert "speak as desk" in await first_report(server, "desk", ca=given.ca, **seed)
    server.kill()
    assert "Is it running?" in await first_report(server)
    with PlainServer(root, jetstream=False) as plain:
        assert "no JetStream" in await first_report(plain.start())
        assert "offers no TLS" in await first_report(plain, url=plain.url.replace("nats", "tls"))
    with PlainServer(root, "-c", server.folder.config, jetstream=False) as bare:
        url = bare.start().url.replace("nats", "tls")
        assert "machine server start" in await first_report(server, url=url)


async def test_a_ca_may_have_comments_and_an_empty_one_does_not_mean_none(server):
    given = parse_credentials(server.credentials("box").read_text())
    assert await first_report(server, ca=f"# Főtanúsítvány\n{given.ca}") is None
    with pytest.raises(Invalid, match="PEM"):
        ScriptedMember(server, "box", ca="")


async def test_a_password_is_taken_from_the_address_or_a_file(root):
    with PlainServer(root, "--user", "me", "--pass", "p@ss/word") as server:
        login = server.start().url.replace("//", "//me:{}@").format
        assert await first_report(server, "a", login("p%40ss%2Fword")) is None
        assert await first_report(server, "b", credentials="User: me\npassword: p@ss/word") is None
        refusal = await first_report(server, "c", login("mistyped"))
        assert "refused the login" in refusal and "mistyped" not in refusal


async def test_a_creds_file_of_an_operator_is_taken(root):
    config, creds = operator_files(root)
    with PlainServer(root, "-c", config) as server:
        assert await first_report(server.start(), credentials=creds) is None
        assert await first_report(server, "b", credentials=creds.replace("\n", " \n")) is None


@pytest.mark.parametrize("text", ["", "hunter2", "hunter2: x", "{hunter2", "seed: hunter2", "- a"])
def test_credentials_that_are_not_valid_are_refused_without_being_repeated(text):
    with pytest.raises(Invalid) as refusal:
        parse_credentials(text)
    assert "hunter2" not in str(refusal.value)


_HEAD = records.pack(records.Stored("0" * 16))
_COMPRESSED = records.pack(records.Stored("0" * 16, compressed=True))


@given(st.sampled_from([b"", _HEAD, _COMPRESSED]), st.binary(), st.sampled_from(["hello", "a"]))
def test_whatever_a_member_stores_is_passed_over_or_replayed_after_a_hello(head, body, key):
    presence = MemberPresence()
    presence.take("hello", _HEAD + b"{}")
    presence.take(key, head + body)
    assert [event.name for event in presence.replay(0)] in (["hello"], ["hello", "agent"])
