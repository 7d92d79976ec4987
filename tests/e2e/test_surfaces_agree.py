import json
import subprocess
import time

from agent_hub.api.cli.presence.wording import LIFECYCLES
from agent_hub.daemon.presence.agent import Lifecycle
from tests.rig.hub import COMMAND, eventually
from tests.rig.stand_ins import assistant, user


def test_http_the_socket_sse_and_the_cli_give_the_same_agent_in_every_state(hub, stand_in):
    stream = hub.stream()
    stand_in().status("idle")
    stand_in().status("busy")
    stand_in().append(user("Go"), assistant("Done")).status("idle")
    stand_in().append(assistant("Log in", isApiErrorMessage=True)).status("idle")
    stand_in().status("waiting", "input needed")
    stand_in().record("ses-far", host="another-host", started_at=int(time.time()) - 900)
    leaving, dying = stand_in().status("idle"), stand_in().status("busy")
    eventually(lambda: len(hub.sessions()) == 8)
    leaving.exit()
    dying.kill()
    order = ["waiting", "failed", "idle", "working", "idle", "unknown", "dead", "ended"]
    eventually(lambda: [agent["lifecycle"] for agent in hub.sessions()] == order)
    assert set(order) == set(Lifecycle) == set(LIFECYCLES)
    hub.wait_in_inbox()
    hub.wait_indexed()

    active = hub.get("/api/sessions/active")
    sessions, live = active["sessions"], active["sessions"][:6]
    assert [agent["unseen"] for agent in sessions] == [n == 2 for n in range(8)]
    assert (active["counts"]["idle"], active["counts"]["needs_you"]) == (2, 3)
    assert hub.get("/api/sessions/active", unix=True) == active
    assert json.loads(hub.cli("status", "--all", "--json").stdout) == active
    assert hub.get("/api/presence/agents")["agents"] == live
    assert json.loads(hub.cli("status", "--json").stdout)["agents"] == live
    assert hub.stream(unix=True).wait("snapshot")["agents"] == live
    by_id = {agent["session_id"]: agent for agent in sessions}
    eventually(lambda: {agent["session_id"]: agent for agent in stream.of("agent")} == by_id)
    for session_id, agent in by_id.items():
        assert hub.get(f"/api/sessions/{session_id}") == agent

    table = hub.cli("status", "--all").stdout.splitlines()[1:]
    assert [row.split()[0].rstrip("*") for row in table] == order
    line = "1 waiting, 1 failed, 1 unseen, 1 working, 1 idle, 1 unknown, 1 dead\n"
    assert hub.cli("status", "--line").stdout == line
    with subprocess.Popen(
        [COMMAND, "watch", "--json"], env=hub.env, stdout=subprocess.PIPE
    ) as watch:
        try:
            assert [json.loads(watch.stdout.readline()) for _ in live] == live
        finally:
            watch.terminate()
