"""Starting the service on macOS, against a script that behaves as launchctl does."""

import os
import plistlib
import sys

import pytest

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.watchers.system import service
from agent_hub.watchers.system.home import Home

# After `bootout` the job stays loaded for two more calls, and can't be loaded again until then.
LAUNCHCTL = """#!/bin/sh
cd "$HOME"
case $1 in
bootout) rm -f running; touch stopping-1 stopping-2 ;;
print) rm stopping-1 || rm stopping-2 || exit 113 ;;
bootstrap) [ ! -e stopping-2 ] || exit 5; [ -e crashes ] || touch running ;;
esac
"""


def test_it_waits_for_the_old_job_to_go_and_for_the_new_one_to_answer(tmp_path, monkeypatch):
    (tmp_path / "launchctl").write_text(LAUNCHCTL)
    (tmp_path / "launchctl").chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(sys, "platform", "darwin")
    described = service.describe(home := Home(tmp_path / "hub"), "darwin")
    monkeypatch.setattr(service, "describe", lambda _: described)
    monkeypatch.setattr(service, "_serves", lambda _: (tmp_path / "running").exists())
    monkeypatch.setattr(service, "_START_SECONDS", 0)

    assert "Started it" in service.install(home)[-1]
    assert plistlib.loads(described.path.read_bytes())["ProcessType"] == "Interactive"
    (tmp_path / "crashes").touch()
    with pytest.raises(Unavailable, match=r"not started.*daemon\.log"):
        service.install(home)
