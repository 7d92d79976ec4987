"""Many short sessions: `python -m tests.bench.sessions [--sessions N]`.

They run ten at a time in a new project, which is then deleted. Their transcripts stay.
"""

import argparse
import shutil
import sys
import time

import psutil

from tests.bench.measure import MIB, report, scratch_hub
from tests.rig.hub import eventually
from tests.rig.stand_ins import StandIn, assistant, user

AT_ONCE = 10
# A folder that changed in the last 10 s stays watched, and the limit is applied every 5 s.
SETTLE_SECONDS = 16


def run_project(hub, project):
    project.mkdir(parents=True)
    agents = [StandIn(hub, project) for _ in range(AT_ONCE)]
    try:
        for agent in agents:
            agent.append(user("Say hello"), assistant("Hello")).status("idle")
        uuids = {agent.uuid for agent in agents}
        eventually(lambda: uuids <= {agent["sdk_uuid"] for agent in hub.sessions()})
    finally:
        for agent in agents:
            agent.exit()
    shutil.rmtree(project)


def at_rest(hub, count):
    """Give the daemon's own memory and its watches, once it has let go of what is over."""
    eventually(lambda: not hub.get("/api/presence/agents")["agents"])
    time.sleep(SETTLE_SECONDS)
    hub.wait_indexed()
    eventually(lambda: not any("/code/" in f for f in hub.get("/api/doctor")["watched"]), 120)
    memory = psutil.Process(hub.process.pid).memory_info().rss / MIB
    watches = len(hub.get("/api/doctor")["watched"])
    report(f"After {count} sessions: resident", memory, "MiB")
    report(f"After {count} sessions: watched folders", watches, "")
    return memory, watches


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=3000)
    projects = parser.parse_args().sessions // AT_ONCE
    with scratch_hub() as hub:
        hub.start()
        samples = [at_rest(hub, 0)]
        for number in range(1, projects + 1):
            run_project(hub, hub.root / "code" / f"project-{number}")
            if number in (projects // 3, projects):
                samples.append(at_rest(hub, number * AT_ONCE))
    (memory, watches), (last_memory, last_watches) = samples[1:]
    flat = report("Memory grows in the last two thirds by", last_memory - memory, "MiB", 1)
    return report("Watches grow in the last two thirds by", last_watches - watches, "", 0) and flat


if __name__ == "__main__":
    sys.exit(not main())
