import shutil
import sys
from pathlib import Path

import pytest

from tests.rig.launching import Project, install

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture
def parrot_hub(unstarted_hub, own_tmux):
    """A hub, not started yet, whose only installed agent is a small program with a manifest."""
    shutil.copytree(SAMPLES / "adapters/parrot", unstarted_hub.home / "adapters/parrot")
    install(unstarted_hub, "parrot", [sys.executable, SAMPLES / "adapters/parrot/program.py"])
    return unstarted_hub


@pytest.fixture
def project(parrot_hub):
    return Project(parrot_hub.start())
