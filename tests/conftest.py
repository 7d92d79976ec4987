import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.rig.hub import Hub
from tests.rig.page import build_page
from tests.rig.proxy import Proxy
from tests.rig.real_claude import Rig
from tests.rig.stand_ins import StandIn

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_sessionstart():
    build_page()


@pytest.fixture
def root():
    """A scratch folder with a short path, as a socket's path must be."""
    folder = Path(tempfile.mkdtemp(prefix="hub-", dir="/tmp")).resolve()
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def unstarted_hub(root):
    """A hub for the test to prepare and start. A traceback in its log fails the test."""
    with Hub(root) as hub:
        yield hub
    log = hub.log.read_text() if hub.log.exists() else ""
    assert "Traceback" not in log, log


@pytest.fixture
def hub(unstarted_hub, request):
    """A running hub. In a test that also has `rig`, the hub's chats use the scripted model."""
    if "rig" in request.fixturenames:
        request.getfixturevalue("rig")
    return unstarted_hub.start()


@pytest.fixture
def rig(unstarted_hub):
    """The real Claude Code, on the hub's HOME and in its project."""
    with Rig(unstarted_hub.root) as rig:
        rig.env |= unstarted_hub.env
        unstarted_hub.env |= rig.env
        yield rig


@pytest.fixture
def proxy(unstarted_hub, request):
    """A TLS proxy at the public address of a running hub."""
    if "rig" in request.fixturenames:
        request.getfixturevalue("rig")
    with Proxy(unstarted_hub) as proxy:
        unstarted_hub.configure(public_url=proxy.url)
        unstarted_hub.start()
        yield proxy.start()


@pytest.fixture
def own_tmux(unstarted_hub):
    """The folder of the tmux server in which the hub opens windows."""
    yield unstarted_hub.root
    unstarted_hub.close_windows()


@pytest.fixture
def stand_in(unstarted_hub):
    """Make processes that play agents."""
    made = []

    def make(**options):
        made.append(StandIn(unstarted_hub, **options))
        return made[-1]

    yield make
    for each in made:
        each.kill()
