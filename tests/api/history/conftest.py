import pytest

from tests.rig.hub import eventually
from tests.rig.transcripts import Script


@pytest.fixture
def new_script(unstarted_hub):
    """Start a Claude transcript in the hub's HOME."""
    hub = unstarted_hub
    return lambda cwd=hub.project: Script.under(hub.claude_dir, str(cwd))


@pytest.fixture
def found(unstarted_hub):
    """Wait until a search has this many hits, and return them."""

    def wait(text, count=1, **query):
        def search():
            hits = unstarted_hub.get("/api/search", q=text, **query)["hits"]
            assert len(hits) == count, hits
            return [hits]

        return eventually(search)[0]

    return wait
