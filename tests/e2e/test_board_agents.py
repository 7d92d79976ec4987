"""The real Claude Code and the real Codex work on one board, over MCP and from their shells."""

import json
import os
import signal

import pytest

from tests.rig.board import Board
from tests.rig.hub import COMMAND, eventually
from tests.rig.real_codex import CodexRig
from tests.rig.repository import Repository

CLAUDE_MCP = (
    *("--mcp-config", json.dumps({"mcpServers": {"hub": {"command": COMMAND, "args": ["mcp"]}}})),
    *("--allowedTools", "mcp__hub", "Bash"),
)


def script(*steps):
    return "SCRIPT: " + " ;; ".join(steps)


def use(tool, **arguments):
    return f"tool mcp__hub__{tool} {json.dumps(arguments)}"


def titled(board, title):
    def find():
        return next((task for task in board.tasks().values() if task["title"] == title), None)

    return eventually(find, 120, board.tasks)


def credited(board, task_id):
    return {event["agent_session"] for event in board.history(task_id)["events"]}


@pytest.mark.parametrize("worktrees", [False, True], ids=["one folder", "two worktrees"])
def test_two_claudes_share_a_board_and_a_kill_releases_one_task(unstarted_hub, rig, worktrees):
    hub, repository = unstarted_hub, Repository.create(unstarted_hub.project)
    repository.commit({"README.md": "x"})
    hub.configure(reclaim_grace_seconds=1)
    board = Board(hub.start())
    contested = board.create("Contested")
    processes = {}
    for name in ("a", "b"):
        rig.project = repository.worktree(name).path if worktrees else hub.project
        steps = script(
            use("cos_task_move", task_id=contested, to="in_progress"),
            use("cos_task_create", title=f"Made by {name}", ready=True, swimlane=name),
            # Each waits for the other, so that both have asked for the contested task.
            f'tool Bash {{"command": "touch {hub.root}/{name}.asked; '
            f'until [ -e {hub.root}/go ]; do sleep 0.1; done"}}',
            use("cos_task_claim_next", swimlane=name),
            "slow 600 say still at work on it",
        )
        processes[name] = rig.headless(steps, *CLAUDE_MCP)
    try:
        ids = {n: hub.wait_agent(120, pid=p.pid)["session_id"] for n, p in processes.items()}
        eventually(lambda: all((hub.root / f"{name}.asked").exists() for name in ids), 120)
        [_, claim] = board.history(contested)["events"]
        assert claim["agent_session"] in ids.values()
        board.move(contested, "complete", by="human")
        (hub.root / "go").touch()

        tasks = {name: titled(board, f"Made by {name}")["id"] for name in ids}
        for name, task_id in tasks.items():
            board.wait(task_id, status="in_progress", owner={"session_id": ids[name]})
            assert credited(board, task_id) == {ids[name]}
            executor = board.history(task_id)["summary"]["executor"]
            assert (executor["agent"], executor["adapter"]) == ("claude", "Claude Code")
            assert executor["model"].startswith("claude-")
            hub.wait_agent(session_id=ids[name], task=task_id)
        assert list(hub.root.glob("*/docs/tasks")) == [board.folder]

        processes["a"].kill()
        board.wait(tasks["a"], status="icebox", labels=["ready"])
        kept = board.task(tasks["b"])
        assert (kept["status"], kept["owner"]["lifecycle"]) == ("in_progress", "working")
    finally:
        (hub.root / "go").touch()
        for process in processes.values():
            process.kill()
            process.communicate()


def test_clear_hands_over_and_the_same_server_then_speaks_for_the_new_session(hub, rig):
    board, claude = Board(hub), rig.interactive(*CLAUDE_MCP)
    create = use("cos_task_create", title="Mine", status="in_progress")
    for attempt in range(20):  # an interactive session takes prompts before its servers are up
        claude.prompt(script(create, f"say try {attempt}"))
        agent = hub.wait_agent(120, pid=claude.pid, last_reply=f"try {attempt}", lifecycle="idle")
        if board.tasks():
            break
    old, [task_id] = agent["session_id"], board.tasks()
    claude.prompt("/clear")
    eventually(lambda: board.task(task_id)["agent_session"] != old)
    new = hub.wait_agent(pid=claude.pid, lifecycle="idle", task=task_id)["session_id"]
    shell = json.dumps({"command": f"agent-hub task log {task_id} from-the-shell"})
    claude.prompt(
        script(use("cos_work_log_append", task_id="1", summary="x"), f"tool Bash {shell}")
    )
    eventually(lambda: len(board.task(task_id)["work_log"]) == 2, 120, claude.screen)
    assert [(e["agent_session"], e["source"]) for e in board.history(task_id)["events"]] == [
        (old, "mcp"),
        (new, "hub"),
        (new, "mcp"),
        (new, "cli"),
    ]
    os.kill(claude.pid, signal.SIGKILL)
    board.wait(task_id, owner={"lifecycle": "dead"})


def test_an_edit_made_in_the_shell_orphans_the_task(unstarted_hub, rig):
    Repository.create(unstarted_hub.project).commit({"a.py": "1"})
    unstarted_hub.configure(reclaim_grace_seconds=0)
    board = Board(unstarted_hub.start())
    command = json.dumps(
        {"command": "agent-hub task create Mine --status in_progress; echo 2 >a.py"}
    )
    claude = rig.headless(
        script(f"tool Bash {command}", "slow 600 say more"), "--allowedTools", "Bash"
    )
    try:
        task_id = titled(board, "Mine")["id"]
        route = f"/api/cognition/chat/{board.task(task_id)['agent_session']}"
        eventually(lambda: b'"tool_result"' in board.hub.request("GET", route).body, 120)
    finally:
        claude.kill()
        claude.communicate()
    assert "1 file" in board.wait(task_id, owner={"orphaned": True})["owner"]["note"]


def test_resume_takes_a_task_only_to_a_session_that_held_it(hub, rig):
    board, claude = Board(hub), rig.interactive()

    def talk(words):
        claude.prompt(script(f"say {words}"))
        return hub.wait_agent(120, pid=claude.pid, last_reply=words, lifecycle="idle")

    def switch(command, **expected):
        before = hub.wait_agent(pid=claude.pid, lifecycle="idle")["session_id"]
        claude.prompt(command)
        hub.wait_agent(session_id=before, lifecycle="ended")
        return hub.wait_agent(pid=claude.pid, lifecycle="idle", **expected)

    other = talk("other work")
    switch("/clear")
    first = talk("this work")
    task_id = board.create(status="in_progress", by=first["session_id"])
    switch("/clear", task=task_id)
    switch(f"/resume {first['sdk_uuid']}", session_id=first["session_id"], task=task_id)

    switch(f"/resume {other['sdk_uuid']}", session_id=other["session_id"])
    owner = eventually(lambda: (o := board.task(task_id)["owner"])["release_at"] and o)
    assert (owner["session_id"], owner["lifecycle"]) == (first["session_id"], "ended")
    switch(f"/resume {first['sdk_uuid']}", session_id=first["session_id"], task=task_id)


def test_two_codex_threads_of_one_process_are_told_apart(hub):
    board = Board(hub)
    with CodexRig(hub.user_home, hub.project, env={"PATH": hub.env["PATH"]}) as codex:
        codex.configure(
            f'[mcp_servers.hub]\ncommand = "{COMMAND}"\nargs = ["mcp"]\nrequired = true\n'
            f'env = {{AGENT_HUB_HOME = "{hub.home}"}}\nstartup_timeout_sec = 120\n'
            'default_tools_approval_mode = "approve"'
        )
        with codex.client() as client:
            options = {"cwd": str(hub.project), "sandbox": "danger-full-access"}
            threads = [client.thread_start(options).thread.id for _ in range(2)]

            def both(prompt):
                turns = [client.turn_start(thread, prompt(thread)).turn.id for thread in threads]
                for turn in turns:
                    client.wait_for_turn_completed(turn)

            both(
                lambda thread: (
                    "call: mcp__hub.cos_task_create "
                    + json.dumps({"title": thread, "status": "in_progress"})
                )
            )
            tasks = {thread: titled(board, thread)["id"] for thread in threads}
            command = f"run: AGENT_HUB_HOME={hub.home} {COMMAND} task log"
            both(lambda thread: f"{command} {tasks[thread]} from-the-shell")

            agents = [hub.wait_agent(sdk_uuid=thread, task=tasks[thread]) for thread in threads]
            assert agents[0]["pid"] == agents[1]["pid"]
            for agent in agents:
                events = board.history(agent["task"])["events"]
                assert [(e["executor"]["sdk_uuid"], e["source"]) for e in events] == [
                    (agent["sdk_uuid"], "mcp"),
                    (agent["sdk_uuid"], "cli"),
                ]

            plan = {"message": 'call: mcp__hub.cos_task_create {"title": "By a subagent"}'}
            client.turn_start(threads[1], f"call: multi_agent_v1.spawn_agent {json.dumps(plan)}")
            assert titled(board, "By a subagent")["origin_session"] == agents[1]["session_id"]
