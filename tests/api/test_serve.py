import json
import plistlib
import socket
import subprocess
import sys

from agent_hub.watchers import service
from agent_hub.watchers.home import Home
from tests.rig.hub import Hub, eventually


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
        code = f"import sys, {', '.join(modules)}; {{}}; print(*sys.modules)"
        features = "agent_hub.api.features.modules()" if "serve" in modules[0] else "0"
        return set(
            subprocess.check_output(
                [sys.executable, "-c", code.format(features)], text=True
            ).split()
        )

    assert not loaded("agent_hub.api.serve") & {
        "claude_agent_sdk",
        "openai_codex",
        "mcp",
        "pygments",
    }
    status = loaded("agent_hub.api.cli.main", "agent_hub.api.cli.status")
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
    assert "It is not started" in hub.cli("service", "install").stdout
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
