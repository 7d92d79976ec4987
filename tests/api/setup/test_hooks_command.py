"""`agent-hub hooks install|uninstall`, and the hooks inside the real Claude Code."""

import json
import os
import subprocess

import pytest

from agent_hub.daemon.core.errors import Conflict, Invalid, Unavailable
from agent_hub.watchers.agents.claude.integration import EVENTS, Claude
from agent_hub.watchers.hooks.integration import Installation
from tests.rig.hub import eventually

MINE = {"type": "command", "command": "echo 'mine"}
OWN = {
    "permissions": {"deny": ["Read(.env)"]},
    "note": "é \udcb2",
    "hooks": {"Stop": [{"matcher": "", "hooks": [MINE]}], "Notification": []},
}


def integration(folder, python="/opt/a b/python", version=None):
    agent = Claude(folder, Installation(python, "/opt/agent-hub", "/h", "/h/hub.sock", {}))
    agent.version = lambda: version
    return agent


def install(agent, answer=False):
    agent.add_hooks(agent.handlers(answer=answer)).apply()
    return json.loads(agent.hooks_file.read_bytes())


@pytest.mark.parametrize(
    "original",
    [
        None,
        b"",
        b"{}",
        b'{"hooks": {"Stop": []}}',
        json.dumps(OWN).encode(),
        json.dumps(OWN, indent="\t").encode() + b"\n",
        b"\xef\xbb\xbf" + json.dumps(OWN, indent=4).replace("\n", "\r\n").encode(),
        json.dumps(OWN).encode("utf-16"),
    ],
)
def test_uninstall_gives_back_the_very_bytes(tmp_path, original):
    agent = integration(tmp_path)
    if original is not None:
        agent.hooks_file.write_bytes(original)
    assert set(install(agent)["hooks"]) >= set(EVENTS)
    assert not agent.add_hooks(agent.handlers(answer=False)).needed
    install(integration(tmp_path, "/moved/python"), answer=True)
    agent.remove_hooks().apply()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [original] * (original is not None)


def test_the_users_settings_hooks_style_mode_and_link_are_kept(tmp_path):
    (real := tmp_path / "dotfile.json").write_text(json.dumps(OWN, indent="\t"), newline="\r\n")
    real.chmod(0o640)
    original, agent = real.read_bytes(), integration(tmp_path)
    agent.hooks_file.symlink_to(real)
    settings = install(agent)
    assert (settings["permissions"], settings["note"]) == (OWN["permissions"], OWN["note"])
    assert settings["hooks"]["Stop"][0] == OWN["hooks"]["Stop"][0]
    assert agent.hooks_file.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert b'{\r\n\t"permissions"' in real.read_bytes()
    assert (tmp_path / "settings.json.agent-hub-backup").read_bytes() == original


def test_uninstall_keeps_what_the_user_changed_since(tmp_path):
    agent = integration(tmp_path)
    settings = install(agent) | {"model": "opus"}
    settings["hooks"]["Stop"][0]["hooks"].append(MINE)
    agent.hooks_file.write_text(json.dumps(settings))
    agent.remove_hooks().apply()
    left = {"hooks": {"Stop": [{"hooks": [MINE]}]}, "model": "opus"}
    assert json.loads(agent.hooks_file.read_text()) == left


def test_an_empty_list_that_the_user_added_since_is_a_setting_too(tmp_path):
    agent = integration(tmp_path)
    agent.hooks_file.write_text(json.dumps(install(agent) | {"allowedMcpServers": []}))
    agent.remove_hooks().apply()
    assert json.loads(agent.hooks_file.read_text()) == {"allowedMcpServers": []}


def test_a_stale_hook_is_replaced_where_it_stands(tmp_path):
    agent = integration(tmp_path, "/old/python")
    settings = install(agent)
    settings["hooks"]["Stop"].append({"hooks": [MINE]})
    agent.hooks_file.write_text(json.dumps(settings))
    ours, mine = install(integration(tmp_path, "/new/python"))["hooks"]["Stop"]
    assert ours["hooks"][0]["command"].startswith("/new/python ") and mine == {"hooks": [MINE]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"a": 1,\n}', r"line [23], column"),
        (b"// mine\n{}", "line 1"),
        (b"[]", "a JSON object"),
        (b'{"a": 1, "a": 2}', "appears twice"),
        (b'{"a": NaN}', "NaN"),
        (b'{"a": "\xe9"}', "not UTF-8"),
        (b'{"hooks": []}', "`hooks` must hold an object"),
        (b'{"hooks": {"Stop": {}}}', "`hooks.Stop` must hold a list"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_file_that_does_not_parse_is_refused_and_untouched(tmp_path, content, cause):
    agent = integration(tmp_path)
    agent.hooks_file.write_bytes(content)
    with pytest.raises(Invalid, match=cause):
        install(agent)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_an_edit_made_meanwhile_is_not_overwritten(tmp_path):
    agent = integration(tmp_path)
    change = agent.add_hooks(agent.handlers(answer=False))
    agent.hooks_file.write_text('{"model": "opus"}')
    with pytest.raises(Conflict):
        change.apply()
    assert agent.hooks_file.read_text() == '{"model": "opus"}'


@pytest.mark.parametrize(
    ("patch", "unknown"), [(15, {"StopFailure"}), (77, {"StopFailure"}), (78, set())]
)
def test_an_older_version_gets_no_event_that_it_does_not_know(tmp_path, patch, unknown):
    hooks = install(integration(tmp_path, version=(2, 1, patch)))["hooks"]
    assert set(EVENTS) - set(hooks) == unknown


def test_a_version_that_would_wait_for_each_hook_gets_none(tmp_path):
    with pytest.raises(Unavailable, match=r"2\.1\.15 or newer, and this is 2\.1\.14"):
        install(integration(tmp_path, version=(2, 1, 14)))


def test_a_hook_whose_python_is_gone_stays_silent(tmp_path):
    [handler] = integration(tmp_path).handlers(answer=False)["Stop"]
    done = subprocess.run(handler["command"], shell=True, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_the_command_has_a_dry_run_and_keeps_the_answer_hook_apart(unstarted_hub):
    hub, path = unstarted_hub, unstarted_hub.claude_dir / "settings.json"
    hub.claude_dir.mkdir()
    path.write_text('{\n  "apiKey": "secret"\n}')
    said = hub.cli("hooks", "install", "--agent", "claude", "--dry-run").stdout
    assert "would add" in said and '"SessionEnd"' in said and "secret" not in said
    assert os.listdir(hub.claude_dir) == ["settings.json"]

    hub.cli("hooks", "install", "--agent", "claude", "--answer")
    assert "up to date" in hub.cli("hooks", "install", "--agent", "claude").stdout
    _, answer = json.loads(path.read_text())["hooks"]["PermissionRequest"]
    assert "async" not in answer["hooks"][0]
    assert f"{hub.home}/hub.sock 2>/dev/null" in answer["hooks"][0]["command"]
    hub.cli("hooks", "uninstall", "--answer")
    assert len(json.loads(path.read_text())["hooks"]["PermissionRequest"]) == 1
    hub.cli("hooks", "uninstall")
    assert path.read_text() == '{\n  "apiKey": "secret"\n}'


def test_one_refusal_leaves_every_agents_file_alone(unstarted_hub):
    hub = unstarted_hub
    hub.claude_dir.mkdir()
    (moved := hub.root / "moved").mkdir()
    (moved / "hooks.json").write_text("{")
    done = hub.cli("hooks", "install", check=False, env={"CODEX_HOME": str(moved)})
    assert done.returncode == 1 and f"{moved}/hooks.json" in done.stderr
    assert os.listdir(hub.claude_dir) == []
    assert "claude, codex" in hub.cli("hooks", "install", "--agent", "x", check=False).stderr


def test_git_hooks_come_only_when_asked_for_and_alone(unstarted_hub):
    hub, hook = unstarted_hub, unstarted_hub.project / ".git" / "hooks" / "post-commit"
    hub.claude_dir.mkdir()
    subprocess.run(["git", "init", "-q", hub.project], check=True)
    hub.cli("hooks", "install", "--git")
    assert hook.exists() and os.listdir(hub.claude_dir) == []
    hub.cli("hooks", "uninstall", "--git")
    hub.cli("hooks", "install")
    assert not hook.exists()


def test_the_real_claude_code_reports_through_the_hooks_with_the_daemon_down(unstarted_hub, rig):
    hub = unstarted_hub
    hub.cli("hooks", "install", "--agent", "claude")
    del rig.env["AGENT_HUB_HOME"]
    (hub.project / "json.py").write_text("raise SystemExit(1)")
    claude = rig.interactive()

    def records():
        return [json.loads(path.read_text()) for path in (hub.home / "sessions").glob("*.json")]

    def record(key):
        found = eventually(
            lambda: [r for r in records() if r.get(key)], what=lambda: (records(), claude.screen())
        )
        return found[0]

    claude.prompt('SCRIPT: tool Bash {"command": "touch x"} ;; tokens 5000 say finished')
    claude.wait_for("Do you want to proceed")
    waiting = record("waiting_for")
    assert (waiting["pid"], waiting["activity"]) == (claude.pid, "Bash: touch x")
    claude.choose("Do you want to proceed", "Enter")
    stopped = record("last_stop_at")
    assert "waiting_for" not in stopped and stopped["context_window"] >= 200_000
    claude.prompt("SCRIPT: error 401")
    assert record("error")["error"] == "authentication_failed"
    assert "hook error" not in claude.screen()
    claude.prompt("/exit")
    assert record("ended_at")["sdk_uuid"] == waiting["sdk_uuid"]

    trace = hub.home / "traces" / f"{waiting['sdk_uuid']}.jsonl"
    kinds = {"session_init", "prompt", "tool_start", "permission_request", "tool_done", "stop"}
    kinds |= {"stop_failure", "session_end"}
    eventually(lambda: {json.loads(line)["kind"] for line in trace.open()} >= kinds)
    hub.start()
    hub.wait_agent(sdk_uuid=waiting["sdk_uuid"], lifecycle="ended")
