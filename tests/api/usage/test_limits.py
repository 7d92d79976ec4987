"""Limits: from the real agents, on the command line, and as one notification a window."""

import json
import subprocess
import time

import pytest

from tests.rig import fake_anthropic
from tests.rig.hub import eventually
from tests.rig.real_codex import CodexRig
from tests.rig.spending import report_limit, usage, wait_limits


def notifying(hub, **settings):
    log = hub.root / "notified"
    log.touch()
    hub.configure(notifications={"command": f"cat >> {log}", "events": "limit"}, **settings)

    def titles(count):
        eventually(lambda: log.read_text().count("\n") >= count, what=log.read_text)
        return [json.loads(line)["title"] for line in log.read_text().splitlines()]

    return titles


def test_each_window_of_each_account_warns_once_also_across_a_restart(unstarted_hub):
    hub, later = unstarted_hub, time.time() + 3600
    titles, stream = notifying(hub, limit_warning_pct="80%"), hub.start().stream()
    report_limit(hub, 79, resets_at=later)
    assert not stream.wait("limits")["limits"][0]["near"]
    assert hub.cli("status", "--line").stdout == "no agents\n"
    report_limit(hub, 80, resets_at=later)
    assert titles(1) == ["Claude Code 5-hour limit: 80% used"]
    assert hub.cli("status", "--line").stdout == "no agents, Claude Code 5-hour 80%\n"
    assert "Claude Code 5-hour limit: 80% used, resets " in hub.cli("status").stdout

    report_limit(hub, 95, resets_at=later + 2)
    report_limit(hub, 5, resets_at=later, file="idle", at=time.time() - 60)
    wait_limits(hub.restart(), {"Claude Code 5-hour": 95})
    report_limit(hub, 85, resets_at=later, account=hub.user_home / "work", file="b")
    assert titles(2)[1:] == ["Claude Code 5-hour (~/work) limit: 85% used"]
    report_limit(hub, 99, resets_at=later + 18_000)
    assert titles(3)[2:] == ["Claude Code 5-hour (~/.claude) limit: 99% used"]


def test_a_window_that_has_reset_is_not_shown_and_a_broken_report_harms_nothing(unstarted_hub):
    hub, old = unstarted_hub, time.time() - 3 * 3600
    report_limit(hub, 99, resets_at=time.time() - 1, file="old")
    report_limit(hub, 50, resets_at=1e300, file="endless")
    (hub.home / "limits" / "broken.json").write_bytes(b'{"agent": "\xff')
    report_limit(hub, 10, resets_at=time.time() + 3600, minutes=10_080, file="week", at=old)
    stream = hub.start().stream()
    report_limit(hub, 60, resets_at=time.time() + 3)
    stream.wait("limits", lambda it: len(it["limits"]) == 2)
    wait_limits(hub, {"Claude Code weekly": 10})
    assert "weekly limit: 10% used as of 3 h ago, resets " in hub.cli("status").stdout
    assert not (hub.home / "limits" / "old.json").exists()


def test_real_codex_gives_its_limits_and_cost_through_its_rollout(unstarted_hub):
    hub = unstarted_hub
    titles = notifying(hub)
    with CodexRig(hub.user_home, hub.project) as codex:
        codex.run("limit: 40", "--model", "gpt-5.5")
        wait_limits(hub.start(), {"Codex 5-hour": 40, "Codex weekly": 10})
        codex.run("limit: 91", "--model", "gpt-5.5")
        assert titles(1) == ["Codex 5-hour limit: 91% used"]
    wait_limits(hub.restart(), {"Codex 5-hour": 91, "Codex weekly": 10})
    assert usage(hub)["cost_usd"] == pytest.approx(2 * (1200 * 5 + 34 * 30) / 1e6)


def test_real_claude_shows_the_users_status_line_and_gives_its_limits(
    unstarted_hub, rig, monkeypatch
):
    hub, settings = unstarted_hub, rig.config / "settings.json"
    own = """grep -q '"used_percentage":42' && echo 'mine at 42' || echo "mine $((1+1))" # $x"""
    settings.write_text(json.dumps({"statusLine": {"type": "command", "command": own}}))
    hub.cli("setup", "--only", "limits", "--agent", "claude")
    del rig.env["ANTHROPIC_API_KEY"]  # only a subscription has limits
    rig.env["CLAUDE_CODE_OAUTH_TOKEN"] = "offline-test-not-a-real-token"
    rig.env |= {"HTTPS_PROXY": rig.env["ANTHROPIC_BASE_URL"], "NO_PROXY": "127.0.0.1"}
    monkeypatch.setattr(fake_anthropic.Handler, "five_hour_used", 0.42)
    terminal = rig.interactive()
    terminal.wait_for("mine 2")
    terminal.prompt("SCRIPT: say one")
    terminal.wait_for("mine at 42")

    wait_limits(hub.start(), {"Claude Code 5-hour": 42, "Claude Code weekly": 10})
    agent = hub.wait_agent(pid=terminal.pid)
    monkeypatch.setattr(fake_anthropic.Handler, "five_hour_used", 0.43)
    hub.post(f"/api/sessions/{agent['session_id']}/send", {"text": "SCRIPT: say two"})
    wait_limits(hub, {"Claude Code 5-hour": 43, "Claude Code weekly": 10})
    eventually(lambda: hub.wait_agent(pid=terminal.pid)["cost_usd"] == usage(hub)["cost_usd"] > 0)


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_the_wrapped_line_runs_as_before_without_the_hub_and_undoes_exactly(unstarted_hub, shell):
    hub, settings = unstarted_hub, unstarted_hub.claude_dir / "settings.json"
    own = "cat; printf '\\033[1m%s' \"$0\" >&2\nexit 3 # it's mine"
    before = json.dumps({"statusLine": {"type": "command", "command": own, "padding": 1}}, indent=4)
    settings.parent.mkdir()
    settings.write_text(before)
    hub.cli("setup", "--only", "limits", "--only", "hooks", "--agent", "claude")
    wrapped = settings.read_text()
    assert "up to date" in hub.cli("setup", "--only", "limits", "--agent", "claude").stdout
    assert settings.read_text() == wrapped

    def run(command):
        told = json.dumps({"rate_limits": {}, "cwd": "$(touch x) `touch x` \\ é\nAGENT_HUB\n"})
        done = subprocess.run(
            [shell, "-c", command], input=f"{told}\n", capture_output=True, text=True, cwd=hub.root
        )
        return done.returncode, done.stdout, done.stderr

    command = json.loads(wrapped)["statusLine"]["command"]
    assert run(command) == run(command.replace("/bin/python", "/gone")) == run(own)
    hub.cli("setup", "--undo", "--agent", "claude")
    assert settings.read_text() == before


def test_undo_keeps_the_users_later_edit_and_leaves_no_line_where_there_was_none(unstarted_hub):
    hub, settings = unstarted_hub, unstarted_hub.claude_dir / "settings.json"
    limits = ("setup", "--only", "limits", "--agent", "claude")
    hub.cli(*limits)
    hub.cli(*limits, "--undo")
    assert not settings.exists()
    hub.cli(*limits)
    edited = json.loads(settings.read_text())
    edited["statusLine"]["command"] += "echo later"
    settings.write_text(json.dumps(edited))
    hub.cli(*limits, "--undo")
    assert json.loads(settings.read_text())["statusLine"]["command"] == "echo later"
