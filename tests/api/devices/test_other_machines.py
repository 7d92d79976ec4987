"""A device and its notifications, where the agent is on a machine linked by SSH."""

import json

from tests.rig.chats import question
from tests.rig.linked import add_machine, far_hub
from tests.rig.proxy import PairedDevice, Proxy
from tests.rig.push_service import PushService
from tests.rig.stand_ins import StandIn
from tests.ui.asker import Asker, verdict


def test_a_devices_limits_hold_on_another_machine(unstarted_hub):
    hub = unstarted_hub
    with PushService() as service, Proxy(hub) as proxy, far_hub(hub) as far:
        hub.configure(public_url=proxy.url, notifications={"apprise": service.ntfy})
        add_machine(hub.start(), far.start())
        proxy.start()
        code = hub.post("/api/devices/pairings", {"access": "reply"})["code"]
        stranger = {"body": {"code": code}, "Origin": proxy.url}
        assert proxy.request("POST", "/api/devices/redeem?machine=devbox", **stranger).status == 401
        assert proxy.redeem(code, **{"Idempotency-Key": "a stranger's"}).status == 401
        replier, reader = PairedDevice(proxy, proxy.redeem(code)), proxy.pair("read")

        asker = Asker(far, lambda: StandIn(far), "private title")
        try:
            hook = asker.ask(command="touch private")
            asked = question(hub, answerable=True)
            [told] = service.wait(1)
            assert told["title"] == "Claude needs you in project on devbox"
            assert asked["session_id"] in told["headers"]["X-Click"]
            assert "private" not in json.dumps(told)

            answer, session = (
                f"/api/questions/{asked['id']}",
                f"/api/sessions/{asked['session_id']}",
            )
            assert reader.request("GET", session).json["machine"] == "devbox"
            for device, path, body in (
                (reader, answer, {"allow": True}),
                (replier, answer, {"allow": True, "always": True}),
                (replier, f"{session}/send", {"text": "!ls", "command": True}),
                (replier, f"{session}/stop", {}),
                (replier, f"/api/sessions?machine=devbox&project={far.project}", {"prompt": "x"}),
            ):
                refusal = device.request("POST", path, body)
                assert (refusal.status, "device may" in refusal.error["message"]) == (403, True)
            assert replier.request("POST", answer, {"allow": False, "message": "No"}).status == 200
            assert verdict(hook)["behavior"] == "deny"
        finally:
            asker.withdraw(), asker.agent.kill()
