import pytest

from tests.ui.browser import Visitor, chromium


# Playwright keeps an event loop running, which must be gone before another module's async tests.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visitor(browser, hub):
    """A browser profile. A console error, or a request to another host, fails the test."""
    visitor = Visitor(browser, hub)
    yield visitor
    visitor.context.close()
    assert not visitor.complaints
