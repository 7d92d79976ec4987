"""Notifications through the real Apprise, to a loopback server."""

import json
import time

import pytest

from tests.rig.chats import answer, question
from tests.rig.hub import eventually
from tests.rig.push_service import TOPIC, PushService
from tests.rig.stand_ins import assistant, tool_call, tool_result, user
from tests.ui.asker import Asker

PUBLIC = "https://hub.test"


@pytest.fixture
def service():
    with PushService() as service:
        yield service


def start(hub, service, **settings):
    hub.configure(public_url=PUBLIC, notifications={"apprise": service.ntfy} | settings)
    return hub.start()


def test_it_links_to_the_request_and_quotes_nothing_unless_allowed(
    unstarted_hub, service, stand_in
):
    hub = start(unstarted_hub, service)
    asker = Asker(hub, stand_in, "private title")
    asker.agent.append(user("private prompt"), tool_call("Bash", {"command": "echo private"}))
    link = f"{PUBLIC}/?session={asker.session_id}&request={question(hub)['id']}"
    [asked] = service.wait(1)
    assert asked["title"] == "Claude needs you in project"
    assert asked["message"] == f"It asks for a permission.\n{link}"
    assert asked["headers"]["X-Click"] == link and "X-Icon" not in asked["headers"]
    asker.agent.append(tool_result(), assistant("private reply")).status("idle")
    assert service.wait(2)[1]["title"] == "Claude finished in project"
    assert "private" not in json.dumps(service.posts)

    hub.stop()
    start(hub, service, apprise_text=True, apprise_events="finished")
    chatty = stand_in().append(user("go")).status("busy", name="open title")
    hub.wait_agent(title="open title")
    chatty.append(assistant("open reply")).status("idle", name="open title")
    told = service.wait(3)[2]
    assert told["title"] == "Claude finished in project: open title"
    assert told["message"].startswith("open reply\n")


def test_a_request_is_sent_once_when_its_time_is_up_and_not_if_answered(
    unstarted_hub, service, stand_in
):
    hub = start(unstarted_hub, service, apprise_delay_seconds=3600)
    answered, left = Asker(hub, stand_in, "answered"), Asker(hub, stand_in, "left")
    answered.ask(command="a"), left.ask(command="b")
    answer(hub, question(hub, tool_input={"command": "a"}), allow=True)
    answered.agent.status("busy")
    asked = question(hub, tool_input={"command": "b"})
    hub.stop()
    assert not service.posts

    start(hub, service, apprise_delay_seconds=time.time() - asked["asked_at"])
    assert left.session_id in service.wait(1)[0]["message"]
    hub.post("/api/notifications/test")  # it waits its turn, so the first one is done
    hub.restart()
    later = Asker(hub, stand_in, "later")
    later.ask(command="c")
    assert later.session_id in service.wait(3)[2]["message"]
    for each in (answered, left, later):
        each.withdraw()


def test_a_failure_shows_in_doctor_without_the_secret_until_one_goes_through(
    unstarted_hub, service
):
    hub = start(unstarted_hub, service)
    service.status = 403
    failed, doctor = hub.cli("notifications", "test", check=False), hub.cli("doctor", check=False)
    said = "ntfy (URL 1 of `notifications.apprise`) refused it with status 403."
    assert (failed.returncode, failed.stderr.strip()) == (1, said) and said in doctor.stdout
    service.status = 200
    assert hub.cli("notifications", "test").stdout == "Sent a test notification.\n"
    assert service.posts[-1]["message"] == f"This is a test notification.\n{PUBLIC}"
    assert "apprise" not in hub.get("/api/health")["problems"]

    hub.configure(notifications={"apprise": [service.ntfy, f"nfty://{TOPIC}"]})
    mistyped = hub.cli("doctor", check=False)
    assert "Apprise can't use URL 2" in mistyped.stdout
    said = hub.log.read_text() + doctor.stdout + mistyped.stdout + mistyped.stderr
    assert TOPIC not in said


def test_a_service_that_hangs_delays_neither_the_command_nor_the_shutdown(
    unstarted_hub, service, stand_in
):
    log = unstarted_hub.root / "notified"
    service.answering.clear()
    hub = start(unstarted_hub, service, command=f"cat >> {log}")
    agent = stand_in().status("busy")
    hub.wait_agent(lifecycle="working")
    agent.status("waiting", "permission prompt")
    service.wait(1)
    agent.kill()
    eventually(lambda: log.exists() and '"dead"' in log.read_text())
    assert len(service.posts) == 1
    assert hub.stop() == 0 and "did not stop in time" not in hub.log.read_text()


def test_without_the_extra_health_and_the_test_say_what_to_install(unstarted_hub, service):
    hub = unstarted_hub
    (hub.root / "sitecustomize.py").write_text("import sys\nsys.modules['apprise'] = None\n")
    hub.env["PYTHONPATH"] = str(hub.root)
    start(hub, service)
    assert "EXTRAS=[apprise]" in hub.get("/api/health")["problems"]["apprise"]
    assert "EXTRAS=[apprise]" in hub.cli("notifications", "test", check=False).stderr


def test_with_nothing_set_up_the_test_says_so(hub):
    assert "Notifications are off" in hub.cli("notifications", "test", check=False).stderr
