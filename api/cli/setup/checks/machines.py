"""The links to other machines."""

import contextlib
from collections.abc import Iterator

from agent_hub.api.cli.machines.wording import describe, is_lost, other_machines
from agent_hub.api.cli.setup.checks import Finding
from agent_hub.api.client import Client, NoDaemon
from agent_hub.watchers.system.home import Home


def check(home: Home) -> Iterator[Finding]:
    with contextlib.suppress(NoDaemon):  # the daemon's own check reports it
        for machine in other_machines(Client(home)):
            well = not is_lost(machine) and not (machine["reachable"] and machine["problem"])
            yield Finding("machine", describe(machine), ok=well)
