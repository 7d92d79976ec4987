"""A second hub on a scratch HOME of its own, which the first one reaches through a real sshd."""

import contextlib

from tests.rig.hub import Hub, eventually
from tests.rig.sshd import Sshd


@contextlib.contextmanager
def far_hub(near):
    """Yield a hub that is not started yet. Its `sshd` runs."""
    with Hub(near.root / "far") as far, Sshd(far) as far.sshd:
        yield far
    log = far.log.read_text() if far.log.exists() else ""
    assert "Traceback" not in log, log


def add_machine(near, far, name="devbox"):
    near.cli("machine", "add", name, *far.sshd.options)


def wait_machine(near, reachable, seconds=60):
    def machines():
        return near.get("/api/machines")["machines"]

    def find():
        return next((it for it in machines() if it["reachable"] is reachable), None)

    return eventually(find, seconds, machines)
