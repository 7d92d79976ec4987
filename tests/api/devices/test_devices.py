"""Devices, through a real TLS proxy."""

import json
import os
import re
import time

import pytest
import segno

from tests.rig.chats import questions
from tests.rig.hub import COMMAND
from tests.rig.proxy import HIDES_HOST, HOST, KEEPS_HOST, PairedDevice
from tests.rig.terminal import Tmux
from tests.ui.asker import Asker, verdict

RULE = {"toolName": "Bash", "ruleContent": "touch x"}
OFFERS = [{"type": "addRules", "rules": [RULE], "behavior": "allow", "destination": "session"}]


@pytest.mark.parametrize("headers", [KEEPS_HOST, HIDES_HOST], ids=["keeps host", "hides host"])
def test_a_device_pairs_answers_and_is_revoked(proxy, stand_in, headers):
    hub, asker = proxy.start(headers).hub, Asker(proxy.hub, stand_in, "asker")
    offer = json.loads(hub.cli("device", "pair", "--name", "My phone", "--json").stdout)
    assert offer["url"] == f"{proxy.url}/pair#{offer['code']}"
    assert proxy.request("GET", "/pair").status == 200
    assert proxy.request("GET", "/api/questions").status == 401
    for origin in (None, f"http://{HOST}:{proxy.port}", f"https://{HOST}", hub.url):
        assert proxy.redeem(offer["code"], Origin=origin).status == 403
    device = PairedDevice(proxy, proxy.redeem(offer["code"].lower()))
    assert proxy.redeem(offer["code"]).status == 400
    assert device.cookie.startswith("__Host-")
    assert {"Secure", "HttpOnly", "SameSite=Lax", "Path=/"} <= set(device.cookie_flags)

    stream, hook = device.stream(), asker.ask(command="touch x", offers=OFFERS)
    path = f"/api/questions/{stream.wait('question', lambda it: it['answerable'])['id']}"
    for origin in (None, "null", f"http://{HOST}:{proxy.port}", hub.url):
        assert device.request("POST", path, {"allow": True}, Origin=origin).status == 403
    always = device.request("POST", path, {"allow": True, "always": True})
    assert (always.status, "Allow always" in always.error["message"]) == (403, True)
    assert len(questions(hub)) == 1
    assert device.request("POST", path, {"allow": True, "always": False}).status == 200
    assert verdict(hook) == {"behavior": "allow"}
    asker.withdraw()

    other = proxy.pair("read").stream()
    assert re.search(rf"{device.id} +reply .* My phone", hub.cli("device", "list").stdout)
    hub.cli("device", "revoke", "my PHONE")
    assert stream.ended.wait(30)
    assert device.request("GET", "/api/questions").status == 401
    asker.agent.status("idle")
    other.wait("agent", lambda it: it["lifecycle"] == "idle")
    stream.close(), other.close()


def test_a_reply_runs_no_command_and_a_cookie_is_no_bearer_token(proxy):
    replier = proxy.pair("reply")
    for command in (True, 1, "yes"):
        answer = replier.request(
            "POST", "/api/sessions/x/send", {"text": "!ls", "command": command}
        )
        assert (answer.status, "shell command" in answer.error["message"]) == (403, True)
    assert replier.request("GET", "/api/nothing").status == 404
    as_bearer = {"Authorization": f"Bearer {replier.cookie.partition('=')[2]}"}
    assert proxy.request("GET", "/api/health", **as_bearer).status == 401


def test_a_proxy_that_leads_to_the_socket_is_refused(proxy):
    proxy.start(upstream=f"unix/{proxy.hub.home / 'hub.sock'}")
    answer = proxy.request("GET", "/api/questions")
    assert (answer.status, "TCP port" in answer.error["message"]) == (403, True)


def test_commands_work_when_the_public_name_is_the_one_that_they_use(unstarted_hub):
    unstarted_hub.configure(public_url="https://localhost")
    assert "No device is paired" in unstarted_hub.start().cli("device", "list").stdout


def test_a_token_is_stored_only_as_a_hash_and_outlives_a_restart(proxy):
    hub, kept, revoked, again = proxy.hub, proxy.pair(), proxy.pair(), proxy.pair()
    ambiguous = hub.cli("device", "revoke", "Device", check=False)
    assert (ambiguous.returncode, kept.id in ambiguous.stderr) == (1, True)
    hub.cli("device", "revoke", revoked.id)
    offer = hub.post("/api/devices/pairings", {"access": "read"})
    renewed = PairedDevice(proxy, proxy.redeem(offer["code"], Cookie=again.cookie))
    unused = hub.post("/api/devices/pairings", {"access": "read"})
    hub.kill()
    stored = b"".join(path.read_bytes() for path in (*hub.home.glob("hub.db*"), hub.log))
    assert kept.id.encode() in stored and kept.cookie.partition("=")[2].encode() not in stored

    hub.start(), proxy.start()
    assert [each["id"] for each in hub.get("/api/devices")["devices"]] == [kept.id, renewed.id]
    viewer = kept.request("GET", "/api/viewer")
    assert viewer.json["device"]["id"] == kept.id
    assert viewer.headers["Set-Cookie"].startswith(kept.cookie)
    assert [each.request("GET", "/api/viewer").status for each in (revoked, again)] == [401, 401]
    assert proxy.redeem(unused["code"]).status == 400


def test_the_hubs_own_token_works_at_the_public_address_with_a_secure_cookie(proxy):
    hub = proxy.hub
    cookie, *flags = proxy.request("GET", f"/?token={hub.token}").headers["Set-Cookie"].split("; ")
    assert "Secure" in flags
    assert "Secure" not in hub.request("GET", f"/?token={hub.token}").headers["Set-Cookie"]

    def write(origin):
        body = {"path": str(hub.project)}
        return proxy.request("POST", "/api/projects", body, Cookie=cookie, Origin=origin).status

    assert (write(proxy.url), write(f"http://{HOST}:{proxy.port}")) == (200, 403)
    proxy.start(HIDES_HOST)
    assert (write(proxy.url), write(f"https://{HOST}")) == (200, 403)
    for host, status in ((HOST, 200), (f"{HOST}:1", 403), (f"x.{HOST}", 403)):
        assert hub.request("GET", "/", headers={"Host": host}).status == status


def test_an_agent_can_not_pair_or_revoke_but_a_proxy_that_it_started_serves_the_user(proxy):
    """This process plays the agent, so the proxy and the commands are its children."""
    hub, device = proxy.hub, proxy.pair()
    record = {"agent": "aider", "pid": os.getpid(), "last_prompt_at": time.time()}
    (hub.home / "sessions" / "ses-aider-1.json").write_text(json.dumps(record))
    hub.wait_agent(agent="aider", lifecycle="working")
    for words in (("pair",), ("revoke", device.id)):
        done = hub.cli("device", *words, check=False)
        assert (done.returncode, "only the user may" in done.stderr) == (1, True)
    bearer = {"Authorization": f"Bearer {hub.token}"}
    assert (
        proxy.request("POST", "/api/devices/pairings", {"access": "read"}, **bearer).status == 403
    )
    # A proxy that asks for a password of its own passes that on.
    late = device.request("POST", "/api/questions/x", {"allow": True}, Authorization="Basic eDp5")
    assert late.status == 404


def test_at_a_terminal_pairing_shows_a_qr_code_and_waits(proxy):
    hub, tmux = proxy.hub, Tmux(proxy.hub.root)
    try:
        terminal = tmux.open(["sh"], hub.env | {"TERM": "xterm"}, hub.root)

        def pair():
            terminal.keys("clear", "Enter")
            terminal.wait_without("works once")
            terminal.keys(f"{COMMAND} device pair --access read", "Enter")
            terminal.wait_for("works once")
            return re.search(r"https://\S+#(\S+)", terminal.screen())

        link = pair()
        lines = [line for line in terminal.screen().splitlines() if re.search("[▄▀█]", line)]
        drawn = [
            [x for x, block in enumerate(line) if block in dark]
            for line in lines
            for dark in ("▀█", "▄█")
        ]
        rows = segno.make_qr(link[0]).matrix
        assert drawn[:-1] == [[x + 4 for x, dark in enumerate(row) if dark] for row in rows]
        assert proxy.redeem(link[1]).json["access"] == "read"
        terminal.wait_for("Paired Device")

        link = pair()
        terminal.keys("C-c")
        terminal.wait_for("no longer works")
        assert proxy.redeem(link[1]).status == 400
    finally:
        tmux.close()


def test_without_a_public_address_pairing_says_what_to_set(hub):
    done = hub.cli("device", "pair", check=False)
    assert (done.returncode, "set `public_url`" in done.stderr) == (1, True)
    assert "No device is paired" in hub.cli("device", "list").stdout
