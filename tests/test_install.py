"""The package installs and runs outside the checkout: by `make install`, as a wheel, from git."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.manual import ROOT
from tests.rig import hub as rig_hub

PACKAGES = ("daemon", "watchers", "api", "ui", "systemd")
pytestmark = pytest.mark.timeout(900)


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def checkout(root):
    """A repository of the working tree's source, so that a build leaves nothing in ours."""
    copy = root / "checkout"
    for package in PACKAGES:
        shutil.copytree(
            ROOT / package, copy / package, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "constraints.txt", "README.md", "Makefile"):
        shutil.copy(ROOT / name, copy)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for command in (("init",), ("add", "."), ("commit", "-m", "Copy")):
        run(*git, *command, cwd=copy)
    return copy


def test_the_wheel_holds_every_file_of_the_source(checkout, root):
    expected = {
        f"agent_hub/{path.relative_to(checkout)}"
        for package in PACKAGES
        for path in (checkout / package).rglob("*")
        if path.is_file()
    }
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", root, f"git+{checkout.as_uri()}")
    [wheel] = root.glob("agent_hubd-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_make_install_gives_a_command_that_runs_without_the_checkout(
    checkout, unstarted_hub, stand_in, monkeypatch
):
    hub, prefix = unstarted_hub, unstarted_hub.root / "prefix"
    run("make", "install", f"PREFIX={prefix}", f"PYTHON={sys.executable}", cwd=checkout)
    shutil.rmtree(checkout)
    monkeypatch.setattr(rig_hub, "COMMAND", str(prefix / "bin" / "agent-hub"))
    stand_in().status("busy")
    hub.start()
    assert hub.cli("status", "--line").stdout == "1 working\n"
    assert hub.request("GET", "/").status == 200
    assert "interviewer" in hub.get("/api/cognition/roles")["roles"]
    assert hub.cli("--help").stdout.count("\n") > 20  # it loads every command
