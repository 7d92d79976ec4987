"""What the shipped config lets a member do on the real server, with no hub in between."""

import json

import pytest

from agent_hub.watchers.links.nats import subjects
from tests.rig.members import until
from tests.rig.nats import FleetServer

KEY = "$KV.agent-hub.{}.hello".format
GET = "$JS.API.DIRECT.GET.KV_agent-hub.$KV.agent-hub.{}.hello".format


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("fleet")
    with FleetServer(root, ["desk", "laptop", "other"], ["box", "box2"]) as server:
        yield server.start()


class Member:
    """`heard` has the subject of every message that reached it by what it may subscribe to."""

    async def connect(self, server, name, watch):
        self.name, self.errors, self.heard = name, [], []
        self.client = await server.client(name, self.errors)

        async def note(message):
            self.heard.append(message.subject)

        own = [f"hub.ask.{name}.*.>", f"hub.inbox.{name}.direct"]
        others = ["hub.pulse.*", "hub.presence.*.*", f"hub.reply.{name}.*.>"]
        for subject in own + (others if watch else [f"hub.pulse.{name}"]):
            await self.client.subscribe(subject, cb=note)
        await self.client.request(KEY(name), name.encode())
        assert self.errors == []
        return self

    async def is_refused(self, action):
        self.errors.clear()
        await action
        await self.client.request(subjects.STREAM_INFO)
        return any("permissions violation" in error for error in self.errors)


@pytest.fixture
async def members(server):
    names = {"desk": True, "laptop": True, "other": True, "box": False, "box2": False}
    made = {name: await Member().connect(server, name, watch) for name, watch in names.items()}
    yield made
    for member in made.values():
        await member.client.close()


async def stored(member, name):
    return (await member.client.request(GET(name))).data


async def test_what_is_allowed_arrives_and_only_where_it_is_meant_to(members):
    desk, box, other = members["desk"], members["box"], members["other"]
    await desk.client.publish("hub.ask.box.desk.x")
    await box.client.publish("hub.reply.desk.box.x")
    await box.client.publish("hub.pulse.box")
    await until(lambda: "hub.ask.box.desk.x" in box.heard and "hub.reply.desk.box.x" in desk.heard)
    await until(lambda: "hub.pulse.box" in other.heard)
    assert await stored(desk, "box") == b"box"
    assert {subject.split(".")[1] for subject in other.heard} == {"presence", "pulse"}
    assert members["box2"].heard == []


@pytest.mark.parametrize("name", ["other", "box"])
async def test_a_member_can_not_publish_as_another_or_manage_the_bucket(members, name):
    member = members[name]
    api = [
        *(f"STREAM.{verb}.{subjects.STREAM}" for verb in ("PURGE", "DELETE", "UPDATE", "CREATE")),
        f"STREAM.MSG.DELETE.{subjects.STREAM}",
        f"CONSUMER.CREATE.{subjects.STREAM}",
        "STREAM.CREATE.mine",
    ]
    for subject in [
        KEY("laptop"),
        "hub.presence.laptop.hello",
        f"hub.presence.{name}.hello",
        "hub.pulse.laptop",
        "hub.ask.desk.laptop.x",
        "hub.reply.desk.laptop.x",
        "hub.inbox.desk.direct",
        *(f"$JS.API.{call}" for call in api),
    ]:
        assert await member.is_refused(member.client.publish(subject)), subject
    assert await stored(members["desk"], "laptop") == b"laptop"


@pytest.mark.parametrize("name", ["other", "box"])
async def test_a_member_can_not_listen_to_what_is_meant_for_another(members, name):
    member = members[name]
    for subject in [">", "hub.>", "hub.ask.desk.>", "hub.reply.*.*.>", "hub.inbox.desk.>", "_R_.>"]:
        assert await member.is_refused(member.client.subscribe(subject)), subject


async def test_a_member_that_only_shares_can_neither_see_nor_ask_the_others(members):
    box = members["box"]
    for subject in ["hub.presence.*.*", "hub.pulse.desk", "$KV.>", "hub.reply.box.*.>"]:
        assert await box.is_refused(box.client.subscribe(subject)), subject
    for subject in [GET("desk"), "hub.ask.desk.box.x"]:
        assert await box.is_refused(box.client.publish(subject)), subject


@pytest.mark.parametrize("name", ["other", "box"])
async def test_a_reply_subject_does_not_make_the_server_speak_as_another(members, name):
    member, desk = members[name], members["desk"]
    targets = [
        KEY("laptop"),
        "hub.presence.laptop.forged",
        "hub.pulse.laptop",
        "hub.ask.desk.laptop.x",
        "hub.ask.desk.box.x",
        "hub.reply.desk.laptop.x",
        "hub.inbox.desk.direct",
        f"$JS.API.STREAM.DELETE.{subjects.STREAM}",
    ]
    await member.client.request(KEY(name), b"")  # An empty answer would be a valid DELETE.
    for target in targets:
        for subject in (GET(name), KEY(name), subjects.STREAM_INFO):
            await member.client.publish(subject, reply=target)
    for subject in (GET(name), subjects.STREAM_INFO):
        await member.client.request(subject)
    await member.client.request(f"$KV.agent-hub.{name}.last", b"x")
    await until(lambda: f"hub.presence.{name}.last" in desk.heard)
    assert set(desk.heard) & set(targets) == set()
    assert await stored(desk, "laptop") == b"laptop"


async def test_a_roll_up_does_not_erase_the_others(members):
    answer = await members["box"].client.request(KEY("box"), b"x", headers={"Nats-Rollup": "all"})
    assert "rollup" in json.loads(answer.data)["error"]["description"]
    assert await stored(members["desk"], "laptop") == b"laptop"


def test_no_file_of_the_server_is_open_to_others_and_its_config_holds_no_secret(server):
    folder = server.folder
    secret = [folder.path / "admin.nk", folder.path / "server.key", server.credentials("box")]
    assert [path for path in (folder.path, *secret) if path.stat().st_mode & 0o077] == []
    assert (
        json.loads(server.credentials("box").read_text())["seed"] not in folder.config.read_text()
    )
