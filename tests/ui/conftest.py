import os

import pytest

from tests.rig.chats import add_project
from tests.rig.repository import Repository
from tests.ui.asker import Asker
from tests.ui.browser import Visitor, chromium
from tests.ui.firefox import firefox


# Playwright keeps an event loop running, which must be gone before another module's async tests.
@pytest.fixture(scope="module")
def browser():
    start = {"chromium": chromium, "firefox": firefox}[os.environ.get("TEST_BROWSER", "chromium")]
    with start() as browser:
        yield browser


@pytest.fixture
def visitor(browser, hub):
    """A browser profile. A console error, or a request to another host, fails the test."""
    visitor = Visitor(browser, hub)
    yield visitor
    visitor.context.close()
    assert not visitor.complaints


@pytest.fixture
def board(hub):
    """Post to a board route of the hub's project."""
    Repository.create(hub.project, hub.env).commit({"a.py": "x = 1\n"})
    add_project(hub)
    return lambda action, **body: hub.post(f"/api/board/{action}", body, project=hub.project)


@pytest.fixture
def asker(hub, stand_in):
    """Make waiting agents by name."""
    made = []

    def make(name):
        made.append(Asker(hub, stand_in, name))
        return made[-1]

    yield make
    for each in made:
        each.withdraw()
