"""Real hubs as members of a fleet."""

import contextlib

from tests.rig.chats import questions
from tests.rig.hub import Hub, eventually


@contextlib.contextmanager
def member_hub(root, name):
    """Yield a hub that is not started yet. A traceback in its log fails the test."""
    with Hub(root / name) as hub:
        hub.configure(machine=name)
        yield hub
    log = hub.log.read_text() if hub.log.exists() else ""
    assert "Traceback" not in log, log


def join(hub, server, name, url=None, **options):
    credentials = server.credentials(name).read_text()
    return hub.post("/api/fleet", {"url": url or server.url, "credentials": credentials, **options})


def machines(hub):
    return {it["name"]: it for it in hub.get("/api/machines")["machines"]}


def wait_member(hub, name, **fields):
    def find():
        found = machines(hub).get(name)
        return found if found and fields.items() <= found.items() else None

    return eventually(find, 60, lambda: f"{fields} among {machines(hub)}")


def views_agree(near, far, name="box"):
    """Wait until `near`, which has no agent of its own, shows just what `far` does."""

    def view(hub, suffix):
        agents = {
            a["session_id"] + suffix: (a["lifecycle"], a["reachable"]) for a in hub.sessions()
        }
        return agents, [it["id"] + suffix for it in questions(hub)]

    def views():
        return view(near, ""), view(far, f"@{name}")

    eventually(lambda: views()[0] == views()[1], 60, views)
