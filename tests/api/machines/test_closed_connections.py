"""A request whose sender has hung up before a frozen hub reads it is judged like any other."""

import contextlib
import json
import os
import signal
import time

import pytest


def send_and_hang_up(hub, path, body, headers, unix=True):
    hub.process.send_signal(signal.SIGSTOP)
    try:
        with contextlib.closing(hub.connect(unix)) as connection:
            connection.request("POST", path, json.dumps(body), headers)
    finally:
        hub.process.send_signal(signal.SIGCONT)


def test_a_links_request_keeps_its_key_and_its_deadline(hub):
    path, body = f"/api/board/create?project={hub.project}", {"title": "Chart the tides"}
    hub.post("/api/projects", {"path": str(hub.project)})

    def headers(**origin):
        return {"Agent-Hub-Link": "control", "Agent-Hub-Origin": json.dumps(origin)}

    send_and_hang_up(hub, path, body, headers(key="late", begin_by=time.time() - 1))
    send_and_hang_up(hub, path, body, headers(key="repeated"))
    assert hub.post(path, body, unix=True, headers=headers(key="repeated"))["id"] == "TASK-001"
    assert hub.post(path, body)["id"] == "TASK-002"


@pytest.mark.parametrize("way", ["link", "socket", "tcp"])
def test_an_agent_that_hangs_up_does_not_pass_for_the_user(hub, stand_in, way):
    hub.post("/api/projects", {"path": str(hub.project)})
    headers = {"Idempotency-Key": "trust-it", "Authorization": f"Bearer {hub.token}"}
    if way == "link":
        origin = json.dumps({"role": "agent", "key": "trust-it"})
        headers |= {"Agent-Hub-Link": "control", "Agent-Hub-Origin": origin}
    else:
        me = stand_in().status("busy", pid=os.getpid(), procStart=None, startedAt=None)
        hub.wait_agent(sdk_uuid=me.uuid)
    path, body = f"/api/cognition/trust?project={hub.project}", {"trusted": True}
    send_and_hang_up(hub, path, body, headers, unix=way != "tcp")

    # With the same key, this waits for the first request and gets its answer.
    repeat = hub.request("POST", path, body, unix=way != "tcp", headers=headers)
    assert (repeat.status, hub.get(path)["trusted"]) == (403, None)
