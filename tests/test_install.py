"""The package installs and runs outside the checkout: by `make install`, as a wheel, from git."""

import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from tests.manual import ROOT
from tests.rig import hub as rig_hub

PACKAGES = ("daemon", "watchers", "api", "ui", "systemd")
BUILD_FILES = (
    *("pyproject.toml", "constraints.txt", "README.md", "Makefile", "MANIFEST.in"),
    *("package.json", "tsconfig.json"),
)
pytestmark = pytest.mark.timeout(900)


def run(*command, cwd=None, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def checkout(root):
    """A repository of the working tree's source, so that a build leaves nothing in ours."""
    copy = root / "checkout"
    for package in (*PACKAGES, "scripts"):
        shutil.copytree(
            ROOT / package, copy / package, ignore=shutil.ignore_patterns("__pycache__", "dist")
        )
    for name in BUILD_FILES:
        shutil.copy(ROOT / name, copy)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for command in (("init",), ("add", "."), ("commit", "-m", "Copy")):
        run(*git, *command, cwd=copy)
    return copy


@pytest.fixture
def no_node(root):
    """An environment whose PATH has every program of ours but Node's."""
    (programs := root / "programs").mkdir()
    found = {
        path.name: path for folder in os.get_exec_path()[::-1] for path in Path(folder).glob("*")
    }
    for name in found.keys() - {"node", "nodejs", "npm", "npx"}:
        (programs / name).symlink_to(found[name].absolute())
    return os.environ | {"PATH": str(programs)}


def test_from_git_and_without_node_the_wheel_holds_the_code_and_the_built_page(
    checkout, root, no_node
):
    code = {
        f"agent_hub/{path.relative_to(checkout)}"
        for package in PACKAGES
        for path in (checkout / package).rglob("*")
        if path.is_file() and (package != "ui" or path.name in ("__init__.py", "py.typed"))
    }
    page = {f"agent_hub/ui/dist/{path.name}" for path in (ROOT / "ui" / "dist").iterdir()}
    assert "agent_hub/ui/dist/app.js" in page
    url = f"git+{checkout.as_uri()}"
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", root, url, env=no_node)
    [wheel] = root.glob("agent_hubd-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == code | page


def test_make_builds_the_page_again_only_when_it_is_stale(checkout):
    run(sys.executable, "-m", "venv", checkout / ".venv")
    (checkout / ".venv" / "run-ready").touch()  # the page needs none of the dependencies
    (checkout / "ui" / "dist").mkdir()
    (checkout / "ui" / "dist" / "index.html").touch()
    run("make", "page", cwd=checkout)
    assert os.listdir(checkout / "ui" / "dist") == ["index.html"]
    with (checkout / "ui" / "early.ts").open("a") as source:
        source.write('console.log("edited");')
    os.utime(checkout / "ui" / "dist" / "index.html", (time.time() - 1,) * 2)
    run("make", "page", cwd=checkout)
    assert "edited" in (checkout / "ui" / "dist" / "early.js").read_text()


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
    assert [hub.request("GET", path).status for path in ("/", "/static/app.js")] == [200, 200]
    assert "interviewer" in hub.get("/api/cognition/roles")["roles"]
    assert hub.cli("--help").stdout.count("\n") > 20  # it loads every command
