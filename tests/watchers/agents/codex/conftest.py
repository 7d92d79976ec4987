import pytest

from tests.rig.real_codex import CodexRig


@pytest.fixture
def codex(unstarted_hub):
    """The real Codex, on the hub's HOME and in its project. Each terminal is on its own."""
    with CodexRig(unstarted_hub.user_home, unstarted_hub.project) as rig:
        yield rig


@pytest.fixture
def shared_codex(unstarted_hub):
    """The same, with the terminals on Codex's shared daemon."""
    with CodexRig(unstarted_hub.user_home, unstarted_hub.project, shared=True) as rig:
        yield rig
