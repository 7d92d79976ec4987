import contextlib
import json
import os
import plistlib
import re
import socket
import sqlite3
import subprocess
import sys

import pytest
from codex_cli_bin import bundled_codex_path

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.store.database import open_database
from agent_hub.watchers.system import service
from agent_hub.watchers.system.home import Home
from tests.rig.hub import COMMAND, Hub, eventually


def refusal(hub, *arguments, **env):
    done = hub.cli("serve", *(arguments or ("--port", "0")), check=False, env=env)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stderr


def test_what_keeps_it_from_starting_is_said_plainly(hub):
    assert f"already runs for {hub.home} (pid {hub.process.pid}" in refusal(hub)
    assert hub.get("/api/health", unix=True)["pid"] == hub.process.pid
    other = Hub(hub.root / "other")
    assert f"Port {hub.port} is taken" in refusal(other, "--port", hub.port)
    assert "is too long" in refusal(other, AGENT_HUB_HOME=str(hub.root / ("x" * 120)))
    (other.home / "config.yaml").write_text("\nport: many")
    assert "line 2: port" in refusal(other)


@pytest.mark.parametrize("name", ["hub.db", "daemon.json", "daemon.lock", "token", "hub.sock"])
def test_a_folder_in_the_place_of_a_state_file_is_named(unstarted_hub, name):
    (path := unstarted_hub.home / name).mkdir(parents=True)
    assert f"{path} is " in (said := refusal(unstarted_hub)) and "Move it away" in said


def test_state_files_of_another_kind_are_named_and_kept(unstarted_hub):
    hub = unstarted_hub
    hub.home.mkdir(exist_ok=True)
    (hub.home / "daemon.json").write_text("[1]")
    (hub.home / "token").write_bytes(b"\xff")
    assert f"Can't use {hub.home / 'token'}" in refusal(hub)
    (hub.home / "token").unlink()
    with contextlib.closing(sqlite3.connect(hub.home / "hub.db")) as db:
        db.execute("CREATE TABLE recipes (name)")
    before = (hub.home / "hub.db").read_bytes()
    assert "not a database that Agent Hub made" in refusal(hub)
    assert (hub.home / "hub.db").read_bytes() == before


async def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Unavailable, match=r"needs SQLite 3\.35"):
        async with open_database(tmp_path / "hub.db"):
            pass


def test_piped_it_names_a_command_that_works(unstarted_hub):
    hub = unstarted_hub
    hub.env["PATH"] = os.defpath
    hub.start()
    command = eventually(lambda: re.search("Run `(.*)`", hub.log.read_text()))[1]
    link = subprocess.check_output(f"{command} --print", shell=True, env=hub.env, text=True)
    assert link.strip() == f"{hub.url}/?token={hub.token}"


def test_in_the_sandbox_of_codex_the_socket_is_said_to_be_denied(hub):
    done = subprocess.run(
        [bundled_codex_path(), "sandbox", "--", COMMAND, "status"],
        env=hub.env,
        cwd=hub.project,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "hub.sock is denied" in done.stderr, done.stderr


def test_sigterm_ends_the_streams_and_leaves_nothing(hub):
    stream = hub.stream()
    stream.wait("snapshot")
    hub.process.terminate()
    assert hub.process.wait(20) == 0
    assert stream.ended.wait(20)
    assert not (hub.home / "hub.sock").exists()
    assert not (hub.home / "daemon.json").exists()


def test_without_agent_hub_home_it_uses_the_platforms_folders(unstarted_hub):
    hub = unstarted_hub
    del hub.env["AGENT_HUB_HOME"]
    hub.home = hub.user_home / ".local/share/agent-hub"
    hub.start()
    assert json.loads(hub.cli("status", "--json").stdout) == {"agents": []}


def test_more_folders_of_an_agent_can_be_configured(unstarted_hub, stand_in):
    hub = unstarted_hub
    hub.env["CLAUDE_CONFIG_DIR"] = str(hub.root / "work")
    hub.configure(agent_dirs={"claude": ["~/second"]})
    for folder in (hub.root / "work", hub.user_home / "second"):
        hub.claude_dir = folder
        stand_in().status("idle")
    assert len(hub.start().sessions()) == 2


def test_the_daemon_loads_no_sdk_and_status_loads_no_server():
    def loaded(*modules):
        code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert not loaded("agent_hub.api.serve") & {
        "claude_agent_sdk",
        "openai_codex",
        "mcp",
        "pygments",
    }
    status = loaded("agent_hub.api.cli.main", "agent_hub.api.cli.presence.summary")
    assert not status & {"click", "asyncio", "pydantic", "aiohttp", "sqlite3", "http.client"}


def test_it_tells_systemd_that_it_is_ready_alive_and_stopping(unstarted_hub):
    hub, told = unstarted_hub, []
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(hub.root / "notify"))
        manager.settimeout(30)
        hub.env |= {"NOTIFY_SOCKET": str(hub.root / "notify"), "WATCHDOG_USEC": "600000"}
        hub.start()
        assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        hub.process.terminate()
        eventually(lambda: told.append(manager.recv(99)) or b"STOPPING=1" in told)


def test_the_installed_unit_passes_systemd_analyze(unstarted_hub):
    hub = unstarted_hub
    hub.env["CODEX_HOME"] = '/odd "100%" folder'
    unit = hub.user_home / ".config/systemd/user/agent-hub.service"
    assert str(unit) in hub.cli("service", "install", "--dry-run").stdout
    assert not unit.exists()
    # With no session bus in its environment, systemctl can reach no manager.
    done = hub.cli("service", "install", check=False)
    assert done.returncode == 1 and "It is not started" in done.stderr
    assert f'Environment="AGENT_HUB_HOME={hub.home}"' in unit.read_text()
    verified = subprocess.run(
        ["systemd-analyze", "--user", "verify", unit],
        env=hub.env | {"XDG_RUNTIME_DIR": str(hub.root)},
        capture_output=True,
        text=True,
    )
    assert (verified.returncode, unit.name in verified.stderr) == (0, False), verified.stderr
    assert f"It runs {sys.executable}" in hub.cli("doctor", check=False).stdout
    unit.write_text(unit.read_text().replace(sys.executable, "/moved/python"))
    assert "/moved/python is gone" in hub.cli("doctor", check=False).stdout
    hub.cli("service", "uninstall")
    assert not unit.exists()


def test_on_macos_it_is_a_launchd_agent(tmp_path):
    described = service.describe(Home(tmp_path), "darwin")
    agent = plistlib.loads(described.content)
    assert described.path.parent.name == "LaunchAgents"
    assert (agent["ProgramArguments"][-1], agent["RunAtLoad"]) == ("serve", True)
