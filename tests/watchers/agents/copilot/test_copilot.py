"""Copilot CLI's adapter, on sessions that are written by hand in the real shape."""

import json

import pytest

from agent_hub.watchers.agents.copilot.digest import digest
from agent_hub.watchers.agents.copilot.pages import read_page
from agent_hub.watchers.agents.copilot.screen import CopilotScreen
from agent_hub.watchers.sdk import Capture, NotFound, Transcript, Window
from tests.rig.copilot_stand_in import CopilotSession
from tests.rig.hub import eventually
from tests.rig.repository import Repository
from tests.rig.searching import check_output_is_found

RULE = "─" * 40
PATCH = "*** Begin Patch\n*** Update File: a.txt\n@@\n-one\n+two\n*** End Patch\n"


def test_a_session_goes_through_every_state(hub, stand_in):
    process = stand_in()
    session = CopilotSession(hub, process.pid)
    session.becomes("idle", pid=process.pid, cwd=str(hub.project), agent="copilot")
    session.prompt("Mend the gate")
    session.call("t", "task", {"description": "Look"})
    session.write("subagent.started", "sub", toolCallId="t")
    session.ask("c", "sub")  # a subagent's request is written before its call
    session.call("c", "bash", {"command": "make"}, "sub")
    session.becomes("waiting", waiting_for="permission", activity="bash: make", subagents=1)
    session.decide("c", "approved", "sub")
    session.result("c", "sub")
    session.reply("The subagent's last word", "sub")
    session.becomes("working", activity="task: Look", last_reply=None, title="Mend the gate")
    session.write("subagent.completed", "sub", toolCallId="t")
    session.result("t")
    session.call("q", "ask_user", {"message": "Which?"})
    session.becomes("waiting", waiting_for="question", subagents=0)
    session.result("q")
    session.reply("Done")
    session.name("My gate")
    facts = {"used_tokens": 105, "context_pct": None, "model": "gpt-x"}
    session.becomes("idle", last_reply="Done", title="My gate", **facts)
    session.prompt("Again")
    session.write("session.error", message="400 no")
    assert "400 no" in session.becomes("failed")["reason"]
    session.prompt("Once more")
    session.becomes("working")
    process.kill()
    first = session.becomes("dead")

    second = stand_in()
    session.lock(second.pid)
    session.write("session.resume")
    session.becomes("idle", pid=second.pid, session_id=first["session_id"])
    session.lock_file.unlink()
    session.becomes("ended")


def test_sessions_in_one_process_and_a_clear_while_the_hub_is_down(unstarted_hub, stand_in):
    hub = unstarted_hub
    process = stand_in(env=hub.env | {"TMUX": f"{hub.root}/none,1,0", "TMUX_PANE": "%1"})
    old = CopilotSession(hub, process.pid)
    hub.start()
    assert "send" in old.becomes("idle")["can"]
    new = CopilotSession(hub, process.pid)
    for session in (old, new):  # keys could reach either, and a signal would end both
        eventually(lambda s=session: not {"send", "stop"} & set(s.becomes("idle")["can"]))
    old.lock_file.unlink()
    old.becomes("ended")
    eventually(lambda: "send" in new.becomes("idle")["can"])

    hub.stop()
    new.lock_file.unlink()
    hub.start()
    new.becomes("ended")


def test_history_search_trace_collisions_and_unknown_records(unstarted_hub, stand_in):
    hub = unstarted_hub
    Repository.create(hub.project).commit({"a.txt": "one\n"})
    session, other = (CopilotSession(hub, stand_in().pid) for _ in range(2))
    hub.start()
    (hub.project / "a.txt").write_text("two\n")
    for each in (session, other):
        each.prompt("Change it")
        each.call("p", "apply_patch", PATCH)
        each.result("p")
    eventually(lambda: session.becomes("working")["collisions"])

    session.write("session.teleported")
    with session.events.open("a") as file:
        file.write("not json\n")
    session.prompt("Find the quince", "sub")
    session.reply("Found", "sub")
    session.call("q", "ask_user", {"message": "Which?"})
    response = {"message": "Which?", "content": {"pick": "A"}}
    session.write("human_response.recorded", toolCallId="q", response=response)
    session.result("q")
    session.call("c", "bash", {"command": "rm medlar"})
    session.ask("c")
    session.decide("c", "cancelled")
    session.write("abort")
    name = session.becomes("idle")["session_id"]

    page = hub.get(f"/api/cognition/chat/{name}")
    counts = ("prompts", "tool_calls", "input_tokens", "subagent_input_tokens", "broken_lines")
    assert [page["session"][key] for key in counts] == [1, 3, 300, 100, 1]
    _, patch, _, _, answered, _, refused, stop = (m["blocks"][0] for m in page["messages"])
    assert [(edit["path"], edit["diff"]) for edit in patch["edits"]] == [
        ("a.txt", "@@\n-one\n+two\n")
    ]
    assert answered["answers"] == [{"question": "Which?", "header": "pick", "answer": "A"}]
    assert (refused["outcome"], stop["kind"]) == ("refused", "interrupt")
    [hit] = hub.get("/api/search", q="quince")["hits"]
    found = hub.get(f"/api/cognition/chat/{name}", subagent=hit["subagent"], around=hit["uuid"])
    assert [m["blocks"][0]["text"] for m in found["messages"]] == ["Find the quince", "Found"]
    check_output_is_found(hub, name)
    assert "rm medlar" in json.dumps(hub.get(f"/api/cognition/trace/{name}"))
    assert "1 record of an unknown kind" in hub.cli("doctor", check=False).stdout


def test_pages_join_up_and_a_rewind_voids_a_cursor(unstarted_hub):
    session = CopilotSession(unstarted_hub)
    transcript = Transcript(str(session.events), session.uuid)
    for number in range(7):
        session.prompt(str(number))
        session.write("assistant.turn_start")
    whole = session.events.read_bytes()
    session.events.write_bytes(whole + b'{"type": "user.mess')

    def texts(page):
        return "".join(message.blocks[0].text for message in page.messages)

    def read(**window):
        return read_page(transcript, Window(limit=3, **window))

    newest = read()
    middle = read(before=newest.before)
    oldest = read(before=middle.before)
    assert [texts(page) for page in (oldest, middle, newest)] == ["0", "123", "456"]
    assert (oldest.before, middle.has_newer, newest.has_newer) == (None, True, False)
    assert texts(read(after=oldest.after)) == texts(read(around=middle.messages[1].uuid)) == "123"
    assert texts(read(oldest=True)) == "012"
    with pytest.raises(NotFound):
        read(around="none")

    step = digest(transcript, None, 300)
    while step.more:
        step = digest(transcript, step.state, 300)
    assert step.facts.prompts == 7
    session.events.write_bytes(b"".join(whole.splitlines(keepends=True)[:3]))
    session.prompt("x" * len(whole))
    assert read(after=newest.after).reset
    step = digest(transcript, step.state, 10**6)
    assert (step.reset, step.facts.prompts) == (True, 2)


@pytest.mark.parametrize(
    ("lines", "cursor", "text"),
    [
        ([RULE, "❯", RULE, " / commands"], (2, 1), ""),
        ([RULE, "❯ one", "  two", RULE, " @ files"], (5, 2), "one\ntwo"),
        ([RULE, "! Execute shell command", RULE, " Shell"], (2, 1), None),
        ([RULE, "❯", RULE, " ctrl+c again to exit"], (2, 1), None),
        ([RULE, "❯", RULE, " ○ Cancelling"], (2, 1), None),
        ([RULE, " Copilot needs information.", " ❯ A", RULE], (3, 2), None),
        (["╭──╮", "│ ❯ 1. Yes │", "╰──╯"], (2, 1), None),
    ],
)
def test_only_the_input_box_takes_text(lines, cursor, text):
    assert CopilotScreen().input_text(Capture(lines, lines, *cursor)) == text
