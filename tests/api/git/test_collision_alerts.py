"""A collision and a death reach the terminal and the notifications."""

import json
import subprocess

from tests.rig.hub import COMMAND, eventually


def test_status_watch_and_notifications_tell_of_a_collision_and_a_death(hub, editor, stand_in):
    log = hub.root / "notified"
    log.touch()
    hub.configure(notifications={"command": f"cat >> {log}", "events": ["collision", "dead"]})
    hub.restart()
    a, b, dying = editor(), editor(), stand_in().status("idle")
    a.edit("shared.py")
    b.edit("shared.py")
    eventually(log.read_text)
    hub.restart()
    a.wait_collisions({"shared.py": [b.id]})
    b.wait_collisions({"shared.py": [a.id]})
    dying.kill()
    dead = hub.wait_agent(lifecycle="dead")["session_id"]
    eventually(lambda: '"dead"' in log.read_text())
    collision, _ = map(json.loads, log.read_text().splitlines())
    assert collision["event"] == "collision" and "shared.py" in collision["text"]

    warning = f"Collision: shared.py has uncommitted edits by {' and '.join(sorted([a.id, b.id]))}."
    *_, row, last = hub.cli("status").stdout.splitlines()
    assert (row.split()[0], last) == ("dead", warning)
    assert hub.cli("status", "--line").stdout.endswith(", 1 dead, 1 collision\n")
    watch = subprocess.Popen([COMMAND, "watch"], env=hub.env, stdout=subprocess.PIPE, text=True)
    with watch:
        lines = [watch.stdout.readline() for _ in range(4)]
        watch.kill()
    assert warning in lines[1] and dead in lines[3]
