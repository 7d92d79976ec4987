"""What users installed with the last release goes on working: its adapters, hooks and unit.

`diary/` is that release's sample adapter. It never changes.
"""

import json
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.rig.hub import eventually

EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "Stop")


def released_command(module, argument, quiet=">/dev/null 2>&1"):
    return f"{shlex.join([sys.executable, '-EP', '-m', module, str(argument)])} {quiet} || true"


def test_the_released_sample_adapter_gives_presence_chats_and_search(unstarted_hub, stand_in):
    hub, diary = unstarted_hub, unstarted_hub.user_home / ".diary"
    shutil.copytree(Path(__file__).with_name("diary"), hub.home / "adapters" / "diary")
    diary.mkdir()
    # The second line is long enough for the child process to read the file.
    lines = [("user", "walrus"), ("assistant", "padding " * 400_000)]
    (diary / "monday.log").write_text(
        "".join(json.dumps({"who": w, "said": s, "at": 1e9, "cwd": "/c"}) + "\n" for w, s in lines)
    )
    hub.start()
    [hit] = eventually(lambda: hub.get("/api/search", q="walrus")["hits"])
    page = hub.get("/api/cognition/chat/monday", around=hit["uuid"], limit=1)
    assert page["messages"][0]["blocks"][0]["text"] == "walrus"
    process = stand_in()
    status = {"pid": process.pid, "busy": True, "at": time.time(), "cwd": "/c"}
    (diary / "monday.pid").write_text(json.dumps(status))
    hub.wait_agent(session_id=hit["session_id"], lifecycle="working")
    process.kill()
    hub.wait_agent(session_id=hit["session_id"], lifecycle="dead")
    assert hub.get("/api/health")["problems"] == {}


def test_the_released_claude_hooks_report_and_answer_and_can_be_removed(hub, rig):
    command = released_command("agent_hub.watchers.claude.hook", hub.home)
    report = {"type": "command", "command": command, "timeout": 10, "async": True}
    command = released_command(
        "agent_hub.watchers.claude.answer_hook", hub.home / "hub.sock", "2>/dev/null"
    )
    hooks = {event: [{"hooks": [report]}] for event in EVENTS}
    hooks["PermissionRequest"].append({"hooks": [{"type": "command", "command": command}]})
    settings = hub.claude_dir / "settings.json"
    settings.write_text(json.dumps({"hooks": hooks}))

    rig.interactive().prompt('SCRIPT: tool Bash {"command": "touch x"} ;; say done')
    [question] = eventually(
        lambda: [each for each in hub.get("/api/questions")["questions"] if each["answerable"]]
    )
    hub.post(f"/api/questions/{question['id']}", {"allow": True})
    eventually((hub.project / "x").exists)
    eventually(lambda: list(hub.home.glob("sessions/*.json")))

    hub.cli("hooks", "uninstall", "--agent", "claude")
    assert not settings.exists()  # it held nothing else


def test_the_released_codex_hook_reports_and_keeps_its_trusted_text(hub):
    command = released_command("agent_hub.watchers.codex.hook", hub.home)
    payload = {"hook_event_name": "SessionStart", "session_id": "thread-1", "cwd": str(hub.project)}
    subprocess.run(command, shell=True, input=json.dumps(payload), text=True, env=hub.env)
    hub.wait_agent(agent="codex", sdk_uuid="thread-1")

    hub.cli("hooks", "install", "--agent", "codex")
    path = hub.user_home / ".codex" / "hooks.json"
    released = path.read_text().replace("watchers.agents.codex.hook", "watchers.codex.hook")
    assert released != path.read_text()
    path.write_text(released)
    hub.cli("hooks", "install", "--agent", "codex")
    assert path.read_text() == released


def test_the_released_unit_finds_its_command():
    command = [sys.executable, "-P", "-m", "agent_hub.api", "serve", "--help"]
    assert "--port" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
