import json
import os
import pty
import subprocess
import tomllib

import pytest

from agent_hub.api.mcp.toolset import all_tools
from agent_hub.watchers.formats.config import load_settings
from tests.rig.hub import COMMAND, eventually
from tests.rig.real_codex import CodexRig

TOML = '# mine\r\nmodel = "o"  # the best\r\n\r\n[mcp_servers.other]\r\ncommand = "x"\r\n'


@pytest.fixture
def user(unstarted_hub):
    """A user of both agents, whose `systemctl` only takes notes."""
    hub = unstarted_hub
    for folder in (hub.claude_dir, hub.user_home / ".codex", hub.root / "bin"):
        folder.mkdir(exist_ok=True)
    (systemctl := hub.root / "bin" / "systemctl").write_text("#!/bin/sh\n")
    systemctl.chmod(0o755)
    hub.env["PATH"] = f"{systemctl.parent}{os.pathsep}{hub.env['PATH']}"
    return hub


def files(hub):
    found = (path for path in hub.user_home.rglob("*") if path.is_file())
    return {str(path.relative_to(hub.user_home)): path.read_bytes() for path in found}


def test_a_dry_run_changes_nothing_and_undo_gives_back_every_byte(user):
    (user.user_home / ".codex" / "config.toml").write_bytes(TOML.encode())
    (user.user_home / ".claude.json").write_text('{"numStartups": 3}')
    before = files(user)
    assert user.cli("setup", "--dry-run").stdout.count("would add to") == 4
    assert files(user) == before

    user.cli("setup")
    after = files(user)
    assert {".config/systemd/user/agent-hub.service", ".codex/hooks.json"} < set(after)
    server = {"command": COMMAND, "args": ["mcp"], "env": {"AGENT_HUB_HOME": str(user.home)}}
    assert json.loads(after[".claude.json"])["mcpServers"]["agent-hub"].items() >= server.items()
    assert after[".codex/config.toml"].startswith(TOML.encode())
    servers = tomllib.loads(after[".codex/config.toml"].decode())["mcp_servers"]
    assert servers["agent-hub"].items() >= server.items()
    assert user.cli("setup").stdout.count("up to date") == 4
    user.cli("setup", "--undo", "--dry-run")
    assert files(user) == after

    user.cli("setup", "--undo")
    assert files(user) == before


@pytest.mark.parametrize(
    "config",
    [
        "",
        'model = "o"',
        'mcp_servers = { other = { command = "x" } }\n',
        'mcp_servers.other.command = "x"\nmodel = "o"\n[tui]\na = 1\n',
        '\ufeff[mcp_servers.a]\ncommand = "x"\n[tui]\n[mcp_servers.b]\ncommand = "y"\n',
    ],
)
def test_undo_keeps_what_was_added_since_in_toml_of_any_layout(user, config):
    (path := user.user_home / ".codex" / "config.toml").write_text(config)
    user.cli("setup", "--only", "mcp", "--agent", "codex")
    assert tomllib.loads(path.read_text("utf-8-sig"))["mcp_servers"]["agent-hub"]["args"] == ["mcp"]
    path.write_text(path.read_text() + "\n# later\n[later]\nx = 1\n")
    user.cli("setup", "--undo", "--agent", "codex")
    left = tomllib.loads(path.read_text("utf-8-sig"))
    assert left == tomllib.loads(config.lstrip("\ufeff")) | {"later": {"x": 1}}
    assert "# later" in path.read_text()


def test_undo_keeps_a_comment_that_is_the_only_change_since(user):
    user.cli("setup", "--only", "mcp", "--agent", "codex")
    path = user.user_home / ".codex" / "config.toml"
    path.write_text("# why\n" + path.read_text())
    user.cli("setup", "--undo", "--agent", "codex")
    assert path.read_text().strip() == "# why"


def test_a_part_that_is_refused_keeps_no_other_from_being_done(user):
    (user.user_home / ".codex" / "config.toml").write_text("model = ")
    theirs = '{"mcpServers": {"agent-hub": {"command": "something-else"}}}'
    (user.user_home / ".claude.json").write_text(theirs)
    done = user.cli("setup", check=False)
    assert done.returncode == 1
    assert "config.toml" in done.stderr and "another MCP server" in done.stderr
    assert ".claude/settings.json" in files(user)
    user.cli("setup", "--undo", check=False)
    assert files(user) == {".claude.json": theirs.encode(), ".codex/config.toml": b"model = "}


def test_a_service_that_fails_beside_a_daemon_started_by_hand_names_it(user):
    (user.root / "bin" / "systemctl").write_text('#!/bin/sh\n[ "$2" != restart ]\n')
    assert "runs already" not in user.cli("service", "install", check=False).stderr
    said = user.start().cli("service", "install", check=False).stderr
    assert "It is not started" in said and "runs already" in said


def test_at_a_terminal_it_asks_about_each_part(user):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n\nn\ny\n\n\n")
    user.cli("setup", stdin=terminal)
    os.close(keyboard), os.close(terminal)
    assert set(files(user)) == {".claude/settings.json", ".codex/hooks.json"}
    assert b"answer_hook" in files(user)[".claude/settings.json"]
    assert b"statusLine" in files(user)[".claude/settings.json"]
    assert load_settings(user.home / "config.yaml").notifications.desktop


def test_the_optional_parts_need_a_word_outlast_a_failed_service_and_undo_exactly(user):
    (user.root / "bin" / "systemctl").write_text("#!/bin/sh\nexit 1\n")
    settings, codex = user.claude_dir / "settings.json", user.user_home / ".codex" / "config.toml"
    own = ["mcp__agent-hub__cos_task_show", "Bash(ls)"]
    settings.write_text(json.dumps({"permissions": {"allow": own}}))
    codex.write_bytes(TOML.encode())
    before, everything = files(user), ("--answer", "--allow-tools", "--limits", "--notifications")
    user.cli("setup", "--dry-run", *everything)
    user.cli("setup", "--yes", check=False)
    assert json.loads(settings.read_text())["permissions"] == {"allow": own}
    assert "answer_hook" not in settings.read_text() and not list(user.home.glob("*.*"))

    assert "this failed: service." in user.cli("setup", *everything, check=False).stderr
    rules = json.loads(settings.read_text())["permissions"]["allow"]
    tools = tomllib.loads(codex.read_text())["mcp_servers"]["agent-hub"]["tools"]
    assert {rule.removeprefix("mcp__agent-hub__") for rule in rules} == {*tools, "Bash(ls)"}
    assert {tool.name for tool in all_tools()} - set(tools) == {
        "cos_agent_start",
        "cos_agent_message",
    }
    assert "answer_hook" in settings.read_text()
    user.cli("setup", "--undo")
    assert files(user) == before and not list(user.home.glob("*.*"))

    user.cli("setup", *everything, check=False)
    settings.write_text(settings.read_text().replace('"Bash(ls)"', '"Bash(ls)", "Read"'))
    user.cli("setup", "--undo", "--only", "tools", "--only", "answer")
    assert json.loads(settings.read_text())["permissions"] == {"allow": [*own, "Read"]}
    assert "answer_hook" not in settings.read_text() and "claude.hook" in settings.read_text()
    assert "tools" not in tomllib.loads(codex.read_text())["mcp_servers"]["agent-hub"]


@pytest.mark.parametrize(
    ("config", "works"),
    [
        ("# mine\nport: 1\n", True),
        ("\ufeffNotifications:  # mine\r\n\r\n    command: x\r\nport: 1\r\n", True),
        ("notifications:\n  desktop: false\n", False),
        ("notifications: {command: x}\n", False),
    ],
)
def test_notifications_are_turned_on_and_off_beside_the_users_settings(user, config, works):
    (path := user.home / "config.yaml").write_bytes(config.encode())
    assert (user.cli("setup", "--only", "notifications", check=False).returncode == 0) is works
    assert load_settings(path).notifications.desktop is works
    user.cli("setup", "--undo", "--only", "notifications")
    assert path.read_bytes() == config.encode()


def test_doctor_finds_stale_paths_and_setup_mends_them(user):
    def faults():
        found = json.loads(user.cli("doctor", "--json", check=False).stdout)["findings"]
        ours = ("hooks", "MCP server")
        return {
            f["subject"]: f["message"] for f in found if not f["ok"] and f["subject"].endswith(ours)
        }

    assert faults() == {}
    user.cli("setup", "--only", "hooks", "--only", "mcp")
    assert list(faults()) == ["Codex hooks"] and "trust" in faults()["Codex hooks"]
    for name, old in [
        (".claude/settings.json", os.path.dirname(COMMAND)),
        (".claude.json", os.path.dirname(COMMAND)),
        (".codex/hooks.json", str(user.home)),
        (".codex/config.toml", str(user.home)),
    ]:
        path = user.user_home / name
        path.write_text(path.read_text().replace(old, "/moved"))
    found = faults()
    assert len(found) == 4 and all("/moved" in message for message in found.values())
    user.cli("setup", "--only", "hooks", "--only", "mcp")
    assert list(faults()) == ["Codex hooks"]


def test_both_real_agents_reach_the_board_after_setup(user, rig):
    hub = user
    subprocess.run(["git", "init", "-q", hub.project], check=True)
    with CodexRig(hub.user_home, hub.project) as codex:
        hub.cli("setup", "--only", "mcp", "--allow-tools")
        hub.start()
        del rig.env["AGENT_HUB_HOME"]
        tool = "mcp__agent-hub__cos_task_create"
        script = f'SCRIPT: tool {tool} {{"title": "By Claude"}}'
        rig.headless(script, "--permission-mode", "manual").communicate(timeout=120)
        # The scripted model calls at once, and Codex waits only for a server that is required.
        wait = ("required=true", "startup_timeout_sec=120")
        options = [f"--config=mcp_servers.agent-hub.{setting}" for setting in wait]
        codex.run('call: mcp__agent_hub.cos_task_create {"title": "By Codex"}', *options)
    tasks = eventually(lambda: hub.get("/api/board/list", project=hub.project)["tasks"])
    assert {task["title"] for task in tasks} == {"By Claude", "By Codex"}
