"""The real Claude Code edits, collides, commits and asks the graph."""

import json

from tests.rig.hub import COMMAND, eventually

ALLOW = ("--allowedTools", "Read,Edit,Write,Bash,mcp__hub")


def script(*calls):
    steps = [f"tool {name} {json.dumps(arguments)}" for name, arguments in calls]
    return "SCRIPT: " + " ;; ".join([*steps, "say done"])


def edit(file, old, new):
    change = {"file_path": str(file), "old_string": old, "new_string": new}
    return ("Read", {"file_path": str(file)}), ("Edit", change)


def write(file):
    return "Write", {"file_path": str(file), "content": "new\n"}


def bash(command):
    return "Bash", {"command": command}


def test_two_sessions_in_one_checkout(rig, repo, hub, task):
    hub.cli("hooks", "install", "--git")
    shared, where = repo.path / "shared.py", {"project": str(hub.project)}
    terminals = [rig.interactive(*ALLOW) for _ in "ab"]
    a, b = (hub.wait_agent(pid=terminal.pid)["session_id"] for terminal in terminals)
    tasks = []
    for session in (a, b):
        tasks.append(hub.post("/api/board/create", {"title": session}, **where)["id"])
        move = {"task_id": tasks[-1], "to": "in_progress", "agent_session": session}
        hub.post("/api/board/move", move, **where)

    terminals[0].prompt(script(*edit(shared, "one", "1")))
    eventually(lambda: shared.read_text() == "1\ntwo\n", 90)
    failed = edit(repo.path / "README.md", "not there", "x")
    terminals[1].prompt(script(write(repo.path / "b.py"), *failed, *edit(shared, "two", "2")))
    hub.wait_agent(90, session_id=a, collisions=[{"path": "shared.py", "session_ids": [b]}])
    hub.wait_agent(session_id=b, collisions=[{"path": "shared.py", "session_ids": [a]}])
    repo.write("README.md", "A person's edit")
    assert "README.md" not in hub.get("/api/git/edits", **where)["files"]

    # The commit follows the last edit at once, before the transcript has it.
    hub.wait_agent(session_id=a, lifecycle="idle")
    commit = bash("agent-hub commit -m Mine --mine 2> ../warned")
    terminals[0].prompt(script(write(repo.path / "a.py"), commit))
    [first] = eventually(lambda: task(tasks[0])["commits"], 90)
    assert (first["agent_session"], repo.changed_by(first["sha"])) == (a, ["a.py", "shared.py"])
    assert repo.git("show", "HEAD:shared.py") == "1\ntwo"
    said = eventually(lambda: "left out" in (text := (hub.root / "warned").read_text()) and text)
    assert f"Those of {b} remain" in said and "left out: README.md, b.py," in said
    hub.wait_agent(session_id=a, collisions=[])
    hub.wait_agent(session_id=b, collisions=[], lifecycle="idle")

    terminals[1].prompt(script(bash("git add b.py && git commit -m Plain")))
    [second] = eventually(lambda: task(tasks[1])["commits"], 90)
    assert (second["sha"], second["agent_session"], second["files"]) == (repo.head(), b, ["b.py"])
    assert [len(task(each)["commits"]) for each in tasks] == [1, 1]
    assert "[claude]: committed" in task(tasks[1])["body"]


def test_the_tools_answer_for_the_sessions_worktree(rig, repo, hub):
    side = repo.worktree("side")
    side.write("tides.md", "# Tides\nSee `shared.py`, twice a day.\n")
    rig.project = side.path
    servers = json.dumps({"mcpServers": {"hub": {"command": COMMAND, "args": ["mcp"]}}})
    prompt = script(
        ("mcp__hub__cos_doc_search", {"query": "twice"}),
        ("mcp__hub__cos_graph_query", {"q": "tides", "kinds": ["doc"]}),
        ("mcp__hub__cos_graph_context", {"uid_or_name": "shared.py"}),
    )
    stream = ("--output-format", "stream-json", "--verbose")
    output, _ = rig.headless(prompt, *stream, "--mcp-config", servers, *ALLOW).communicate()
    records = (
        record for record in map(json.loads, output.splitlines()) if record["type"] == "user"
    )
    results = [record["message"]["content"][0]["content"] for record in records]
    texts = [result if isinstance(result, str) else result[0]["text"] for result in results]
    docs, matches, context = (json.loads(text)["data"] for text in texts)
    assert [hit["source_path"] for hit in docs["hits"]] == ["tides.md"]
    assert matches["matches"] == ["doc:tides.md"]
    assert [node["title"] for node in context["nodes"]] == [None, "Tides", "Begin"]


def test_the_user_reviews_and_merges_and_the_agent_cannot(rig, repo, hub):
    side, start = repo.worktree("side"), repo.head()
    terminal = rig.interactive(*ALLOW, cwd=side.path)
    session = hub.wait_agent(pid=terminal.pid)["session_id"]
    terminal.prompt(
        script(
            *edit(side.path / "shared.py", "one", "1"),
            bash("echo tide > tides.txt && git add -A && git commit -m Tides"),
            bash(f"agent-hub merge {session} 2> ../refused"),
        )
    )
    lines = {"added": 2, "removed": 1, "files": 2}
    hub.wait_agent(90, session_id=session, last_reply="done", lines=lines)
    assert "only the user may merge" in (hub.root / "refused").read_text()
    assert repo.head() == start
    assert "+tide\n" in hub.cli("diff", session).stdout
    hub.cli("merge", session)
    assert repo.head() == side.head()
