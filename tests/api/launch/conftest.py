import pytest

from tests.rig.launching import Project, install_parrot


@pytest.fixture
def parrot_hub(unstarted_hub, own_tmux):
    install_parrot(unstarted_hub)
    return unstarted_hub


@pytest.fixture
def project(parrot_hub):
    return Project(parrot_hub.start())
