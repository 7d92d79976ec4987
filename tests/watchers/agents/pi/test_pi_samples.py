"""pi with nothing installed, on session files that the test writes, and its setup."""

import json
from datetime import UTC, datetime

from agent_hub.daemon.history.chat import Window
from agent_hub.daemon.history.digest import Transcript
from agent_hub.watchers.agents.pi.chats import read_page
from agent_hub.watchers.agents.pi.digest import digest
from tests.rig.board import Board
from tests.rig.hub import eventually
from tests.rig.opencode_database import Database, tool
from tests.rig.repository import Repository

USAGE = {"input": 100, "cacheRead": 900, "output": 20, "cost": {"total": 0.25}}


class SessionFile:
    def __init__(self, hub, name):
        folder = "--" + str(hub.project)[1:].replace("/", "-") + "--"
        self.path = hub.user_home / ".pi/agent/sessions" / folder / f"2026-01-01_{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.leaf, self._count = None, 0
        self._append({"type": "session", "version": 3, "id": name, "cwd": str(hub.project)})

    def _append(self, entry):
        with self.path.open("a") as file:
            print(json.dumps({"timestamp": datetime.now(UTC).isoformat(), **entry}), file=file)

    def add(self, kind, **fields):
        self._count += 1
        self._append({"type": kind, "id": f"e{self._count}", "parentId": self.leaf, **fields})
        self.leaf = f"e{self._count}"
        return self.leaf

    def prompt(self, text):
        return self.add("message", message={"role": "user", "content": text})

    def reply(self, part, stop="stop"):
        content = [{"type": "text", "text": part} if isinstance(part, str) else part]
        fields = {"content": content, "stopReason": stop, "usage": USAGE, "model": "mock-model"}
        return self.add("message", message={"role": "assistant", **fields})

    def write_file(self, path):
        arguments = {"path": path, "content": "new"}
        self.reply(
            {"type": "toolCall", "id": "c", "name": "write", "arguments": arguments}, "toolUse"
        )
        self.add("message", message={"role": "toolResult", "toolCallId": "c", "content": []})


def test_a_page_follows_the_current_branch_and_odd_lines_are_counted(unstarted_hub):
    file = SessionFile(unstarted_hub, "one")
    file.prompt("first")
    fork = file.reply("a")
    file.prompt("left behind")
    file.reply("b")
    before = read_page(str(file.path), Window())
    file.leaf = fork
    file.add("hologram")
    with file.path.open("a") as raw:
        raw.write("{broken\n")
    file.prompt("instead")
    file.write_file("a.txt")
    file.add("session_info", name="Named")

    page = read_page(str(file.path), Window(after=before.after))
    *said, call, result = (message.blocks[0] for message in page.messages)
    assert page.reset and [each.text for each in said] == ["first", "a", "instead"]
    assert (call.category, call.edits[0].new, result.tool_use_id) == ("edit", "new", "c")
    whole = read_page(str(file.path), Window(rewound=True)).messages
    assert [each.blocks[0].text for each in whole if each.rewound] == ["left behind", "b"]

    found, passages = None, []
    while found is None or found.more:
        found = digest(Transcript(str(file.path), "one"), found and found.state, 300)
        passages += [passage.text for passage in found.passages if passage.text]
    facts = found.facts
    assert passages == ["first", "a", "left behind", "b", "instead", "a.txt\nnew"]
    assert (facts.title, facts.used_tokens, facts.cost_usd) == ("Named", 1000, 0.75)
    assert (facts.unknown_records, facts.broken_lines) == (1, 1)


def test_two_in_one_folder_are_never_told_apart_by_a_guess(unstarted_hub, named_process):
    hub = unstarted_hub
    hub.configure(reclaim_grace_seconds=0, reclaim_ended_seconds=0)
    SessionFile(hub, "old").prompt("no process ran for this")
    hub.start()
    first, second = (named_process("pi", hub.project) for _ in range(2))
    named_process("pi", hub.root)
    files = [SessionFile(hub, name) for name in ("one", "two")]
    for file in files:
        file.prompt("go")
    agent = hub.wait_agent(sdk_uuid="one", lifecycle="working", pid=None, can=[])
    assert f"which of the processes {first.pid}, {second.pid} holds it" in agent["reason"]
    hub.wait_agent(sdk_uuid="two", lifecycle="working", pid=None)
    board = Board(hub)
    task = board.create(ready=True)
    board.move(task, "in_progress", by=agent["session_id"], force=True, reason="To hold it")

    first.kill()
    for name in ("one", "two"):
        hub.wait_agent(sdk_uuid=name, lifecycle="unknown")
    assert board.task(task)["status"] == "in_progress"
    first.wait()

    def only_the_second_can_have_written():
        files[1].reply("still here")
        return any(each["pid"] == second.pid for each in hub.sessions())

    eventually(only_the_second_can_have_written)
    hub.wait_agent(sdk_uuid="two", lifecycle="idle", pid=second.pid)
    eventually(lambda: board.task(task)["status"] == "icebox", what=hub.sessions)
    second.kill()
    hub.wait_agent(sdk_uuid="two", lifecycle="ended")
    assert {each["sdk_uuid"] for each in hub.sessions()} == {"one", "two"}


def test_an_inferred_session_outlasts_a_restart_and_ends_at_the_next_one(
    unstarted_hub, named_process
):
    hub = unstarted_hub
    process = named_process("pi", hub.project)
    file = SessionFile(hub, "one")
    file.prompt("go")
    file.reply("done")
    agent = hub.start().wait_agent(lifecycle="idle", pid=process.pid, last_reply="done")
    hub.restart().wait_agent(session_id=agent["session_id"], lifecycle="idle", doubt=agent["doubt"])
    SessionFile(hub, "two").prompt("after /new")
    hub.wait_agent(sdk_uuid="two", lifecycle="working", pid=process.pid)
    hub.wait_agent(sdk_uuid="one", lifecycle="ended")


def test_its_edit_collides_with_that_of_a_subagent_of_opencode(unstarted_hub, named_process):
    hub = unstarted_hub
    repository = Repository.create(hub.project)
    repository.commit({"a.txt": "old"})
    repository.write("a.txt", "new")
    named_process("pi", hub.project)
    named_process("opencode", hub.project)
    SessionFile(hub, "one").write_file("a.txt")
    store = Database(hub.user_home)
    store.session("ses_a", hub.project)
    store.prompt("ses_a", "delegate")
    store.session("ses_child", hub.project, parent="ses_a")
    store.reply("ses_child", tool("write", {"filePath": "a.txt", "content": "new"}))
    store.db.close()
    other = hub.start().wait_agent(agent="opencode")["session_id"]
    [collision] = eventually(lambda: hub.wait_agent(agent="pi")["collisions"])
    assert collision["path"].endswith("a.txt") and collision["session_ids"] == [other]


def test_setup_merges_and_undo_takes_exactly_that_out(unstarted_hub):
    hub, folder = unstarted_hub, unstarted_hub.user_home / ".pi/agent"
    folder.mkdir(parents=True)
    before = '{"mcpServers": {"mine": {"command": "x"}}}'
    (folder / "mcp.json").write_text(before)
    hub.cli("setup", "--yes", "--agent", "pi")
    assert list(json.loads((folder / "mcp.json").read_text())["mcpServers"]) == [
        "mine",
        "agent-hub",
    ]
    assert (folder / "extensions/agent-hub.ts").exists()
    hub.cli("setup", "--undo", "--yes", "--agent", "pi")
    assert [path.read_text() for path in folder.rglob("*") if path.is_file()] == [before]
