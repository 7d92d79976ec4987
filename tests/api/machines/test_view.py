"""Two real hubs as one: lists, reads, events and notifications, over a real sshd."""

import json
import signal

import pytest

from tests.rig.hub import eventually
from tests.rig.linked import add_machine, far_hub, wait_machine
from tests.rig.sshd import Sshd
from tests.rig.stand_ins import StandIn, assistant, tool_call, user


@pytest.fixture
def near(unstarted_hub):
    log = unstarted_hub.notified = unstarted_hub.root / "notified"
    log.touch()
    unstarted_hub.configure(machine="laptop", notifications={"command": f"cat >> {log}"})
    return unstarted_hub.start()


@pytest.fixture
def far(near):
    with far_hub(near) as far:
        add_machine(near, far.start())
        yield far


@pytest.fixture
def far_agent(far):
    agent = StandIn(far)
    yield agent
    agent.kill()


def pages(hub, path, key, **query):
    found, cursor = [], None
    while not found or cursor:
        found.append(hub.get(path, cursor=cursor, **query))
        cursor = found[-1]["next_cursor"]
    return found, [item for page in found for item in page[key]]


def test_lists_events_and_notifications_cover_both_machines(near, far, far_agent, stand_in):
    stream = near.stream()
    here = stand_in().status("idle").append(user("Fix the tides"), assistant("Done"))
    far_agent.status("busy").append(user("Fix the tides"))
    local = near.wait_agent(sdk_uuid=here.uuid, machine="laptop", title="Fix the tides")
    remote = near.wait_agent(machine="devbox", title="Fix the tides")
    id, project = remote["session_id"], f"devbox:{far.project}"
    assert (id, remote["project"]) == (far.sessions()[0]["session_id"] + "@devbox", project)

    def listed(**query):
        return [a["machine"] for a in near.get("/api/presence/agents", **query)["agents"]]

    assert sorted(listed()) == ["devbox", "laptop"]
    assert listed(machine="devbox") == listed(project=project) == ["devbox"]
    assert listed(machine="laptop") == listed(project=near.project) == ["laptop"]
    assert near.request("GET", "/api/questions", machine="nowhere").status == 404
    assert set(near.get("/api/presence/timeline")["sessions"]) == {id, local["session_id"]}
    roots = [each["root"] for each in near.get("/api/projects")["projects"]]
    assert roots == [str(near.project), project]

    for name in (id, id.partition("@")[0][-12:], far_agent.uuid, "fix%20the%20tides@devbox"):
        assert near.get(f"/api/sessions/{name}")["session_id"] == id
    both = near.request("POST", "/api/sessions/Fix%20the%20tides/stop")
    assert both.status == 409 and id in both.error["message"]

    far_agent.append(tool_call("Bash", {"command": "make tides"})).status("waiting", "permission")
    asked = stream.wait("question")
    assert (asked["machine"], asked["session_id"]) == ("devbox", id)
    assert asked["id"] in [each["id"] for each in near.get("/api/questions")["questions"]]
    stream.wait("transcript", lambda event: event["session_id"] == id)
    chat = near.get(f"/api/cognition/chat/{id}")
    assert (chat["session"]["machine"], len(chat["messages"])) == ("devbox", 2)
    block = near.request(
        "GET", f"/api/cognition/chat/{id}/block", message=chat["messages"][0]["uuid"]
    )
    assert (block.body, block.headers.get_content_type()) == (b"Fix the tides", "text/plain")
    assert near.get(f"/api/cognition/trace/{id}")["session_id"] == id

    def told():
        lines = map(json.loads, near.notified.read_text().splitlines())
        return [line for line in lines if line["session_id"] == id]

    [note] = eventually(told)
    assert (note["event"], note["request_id"]) == ("waiting", asked["id"])
    assert "devbox" in note["title"]

    position = len(stream.events)
    near.ok("DELETE", "/api/machines/devbox")
    assert stream.wait("machine", after=position)["removed"]
    left = stream.wait("snapshot", after=position)["agents"]
    assert [agent["machine"] for agent in left] == ["laptop"]
    assert near.restart().get("/api/machines") == {"machine": "laptop", "machines": []}


def test_chats_and_hits_are_merged_and_a_frozen_hub_is_named(near, far, far_agent, stand_in):
    far_agent.status("idle")
    for number, hub in enumerate([far, far, near, far, near, far, far]):
        chat = StandIn(hub)
        chat.append(*(user(f"tide {number} {n}", at=1e9 + 10 * number + n) for n in range(2)))
        chat.kill()
    eventually(lambda: near.get("/api/cognition/chats")["total"] == 7)
    for hub in (near, far):
        hub.wait_indexed()

    found, chats = pages(near, "/api/cognition/chats", "sessions", limit=2)
    assert [chat["title"] for chat in chats] == [f"tide {n} 0" for n in range(6, -1, -1)]
    assert {page["total"] for page in found} == {7}
    assert [chat["machine"] for chat in chats].count("laptop") == 2
    for query in ({}, {"sort": "relevance", "kind": "prompt"}, {"group": "chat"}):
        _, hits = pages(near, "/api/search", "hits", q="tide", limit=3, **query)
        assert len({(hit["session_id"], hit["uuid"]) for hit in hits}) == len(hits) == 14
    assert near.request("GET", "/api/search", q="tide", cursor="m.%%").status == 400

    id = near.wait_agent(sdk_uuid=far_agent.uuid)["session_id"]
    far.process.send_signal(signal.SIGSTOP)
    try:
        answer = near.get("/api/search", q="tide")
        assert (len(answer["hits"]), list(answer["missing"])) == (4, ["devbox"])
        wait_machine(near, False)
        agent = near.get(f"/api/sessions/{id}")
        assert (agent["lifecycle"], agent["reachable"], agent["can"]) == ("idle", False, [])
        assert f"devbox:{far.project}" in near.request("GET", "/api/projects").body.decode()
        refused = near.request("POST", f"/api/sessions/{id}/stop")
        assert refused.status == 503 and "nothing was sent" in refused.error["message"]
    finally:
        far.process.send_signal(signal.SIGCONT)
    near.wait_agent(session_id=id, reachable=True, lifecycle="idle")
    assert near.get("/api/search", q="tide")["missing"] == {}


def test_a_task_is_made_once_for_one_key_also_across_a_restart(near, far):
    project, stream = f"devbox:{far.project}", near.stream()
    assert near.post("/api/projects", {"path": project})["root"] == project

    def create(hub, project, key, title="Chart the tides"):
        headers = {"Idempotency-Key": key}
        return hub.request(
            "POST",
            "/api/board/create",
            {"title": title},
            unix=True,
            headers=headers,
            project=project,
        )

    first = create(near, project, "first-key").json
    assert (first["id"], first["project"]) == ("TASK-001", project)
    stream.wait("task", lambda task: task["project"] == project)
    far.kill()
    wait_machine(near, False)
    far.start()
    wait_machine(near, True)
    assert create(near, project, "first-key").json == first
    assert create(near, project, "first-key", "Another").status == 400
    assert create(far, far.project, "own-key-1").json == create(far, far.project, "own-key-1").json
    assert len(near.get("/api/board/list", project=project)["tasks"]) == 2


def test_hubs_that_add_each_other_list_nothing_twice(near, far, far_agent, stand_in):
    here = stand_in().status("idle").append(user("tide here"))
    far_agent.status("idle").append(user("tide there"))
    with Sshd(near, "laptop") as near.sshd:
        add_machine(far, near, "laptop")
        for hub in (near, far):
            for agent in (here, far_agent):
                hub.wait_agent(sdk_uuid=agent.uuid)
            assert len(hub.sessions()) == len(hub.get("/api/projects")["projects"]) == 2
            eventually(lambda hub=hub: len(hub.get("/api/search", q="tide")["hits"]) == 2)
        around = far.wait_agent(sdk_uuid=here.uuid)["session_id"] + "@devbox"
        assert near.request("POST", f"/api/sessions/{around}/stop").status in (404, 409)

        for sshd, known in [(near.sshd, "this machine"), (far.sshd, "the machine devbox")]:
            assert known in near.cli("machine", "add", "again", *sshd.options, check=False).stderr
    assert len(near.sessions()) == 2 and here.process.poll() is None
