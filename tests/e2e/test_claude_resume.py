"""The real Claude Code: what needs nobody, and resume commands that work when pasted."""

import os
import shutil
import subprocess

from tests.rig.hub import eventually
from tests.rig.real_claude import claude_binary


def paste(rig, line, cwd=None):
    env = rig.env | {"PATH": f"{claude_binary().parent}{os.pathsep}{rig.env['PATH']}"}
    options = {"stdin": subprocess.DEVNULL, "text": True, "timeout": 120}
    return subprocess.check_output(["sh", "-c", line], env=env, cwd=cwd or rig.home, **options)


def test_renaming_and_clearing_need_nobody(hub, rig):
    stream, terminal = hub.stream(), rig.interactive()
    terminal.prompt("/rename Tide tables")
    first = hub.wait_agent(title="Tide tables", lifecycle="idle", has_transcript=True)
    terminal.prompt("/clear")
    hub.wait_agent(session_id=first["session_id"], lifecycle="ended")
    hub.wait_agent(pid=terminal.pid, lifecycle="idle")
    terminal.prompt("SCRIPT: until /never slow 20 say " + "word " * 200)
    hub.wait_agent(pid=terminal.pid, lifecycle="working")
    assert "needs_you" not in {agent["group"] for agent in stream.of("agent")}


def test_a_session_of_a_second_folder_resumes_after_its_worktree_is_gone(unstarted_hub, rig):
    hub, second = unstarted_hub, rig.home / "at work"
    second.mkdir()
    shutil.copy(rig.home / ".claude.json", second)
    hub.configure(agent_dirs={"claude": [str(second)]})
    git = "git -c user.name=A -c user.email=a@example.com"
    paste(rig, f"git init -q && {git} commit -q --allow-empty -m A", rig.project)
    paste(rig, "git worktree add -q ../tree", rig.project)
    hub.start()
    gate = hub.root / "gate"
    start = f"CLAUDE_CONFIG_DIR='{second}' claude -p 'SCRIPT: until {gate} say one' >/dev/null &"
    paste(rig, start, hub.root / "tree")
    hub.wait_agent(60, lifecycle="working")
    gate.touch()
    ended = hub.wait_agent(lifecycle="ended")
    paste(rig, "git worktree remove ../tree", rig.project)

    line = hub.get(f"/api/sessions/{ended['session_id']}")["resume_command"]
    assert line.startswith(f"cd {rig.project} && CLAUDE_CONFIG_DIR='{second}' claude --resume")
    assert paste(rig, f"{line} -p 'SCRIPT: say two'") == "two\n"


def test_a_background_session_is_attached_to_while_it_runs(hub, rig):
    job = paste(rig, "claude --bg 'SCRIPT: say hello'", rig.project).split()[2]
    try:
        agent = hub.wait_agent(resume_command=f"cd {rig.project} && claude attach {job}")
    finally:
        paste(rig, f"claude stop {job}")
    path = f"/api/sessions/{agent['session_id']}"
    eventually(lambda: hub.get(path)["resume_command"].endswith(f"--resume {agent['sdk_uuid']}"))
