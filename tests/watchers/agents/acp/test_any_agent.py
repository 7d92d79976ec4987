"""Hub chats with an ACP agent of which the hub has only a manifest with its command."""

import json
import shutil
import signal
import subprocess
import sys

import pytest

from tests.manual import ROOT
from tests.rig import chats
from tests.rig.hub import eventually
from tests.rig.searching import check_output_is_found

USUAL = "allow_always,reject_always,reject_once,allow_once"


@pytest.fixture
def hub(unstarted_hub):
    hub = unstarted_hub
    shutil.copytree(ROOT / "tests/samples/adapters/scribe", hub.home / "adapters/scribe")
    (hub.user_home / ".scribe").mkdir()
    chats.add_project(hub.start())
    trust(hub, True)
    return hub


def trust(hub, trusted):
    hub.post("/api/cognition/trust", {"trusted": trusted}, project=hub.project)


def start(hub, prompt, **fields):
    return chats.start(hub, prompt, agent="scribe", **fields)


def refusal(hub, agent="scribe"):
    body = {"prompt": "say hi", "agent": agent}
    return hub.request("POST", "/api/cognition/chat", body, project=hub.project).error["message"]


def blocks(hub, session_id):
    page = hub.get(f"/api/cognition/chat/{session_id}")
    return [block for message in page["messages"] for block in message["blocks"]]


def chosen(hub):
    return (hub.user_home / ".scribe/chosen").read_text().split()


def test_a_chat_streams_shows_in_presence_is_kept_and_resumes(hub):
    stream = hub.stream()
    session = start(hub, f"say first words ;; ask {USUAL}", role="reviewer", model="large")
    item = chats.question(hub, session_id=session, summary="make clean", always="Option 0")
    stream.wait("chat", lambda event: event["text"] == "first words" and event["opens"])
    agent = hub.wait_agent(session_id=session, lifecycle="waiting", waiting_for="permission")
    assert agent["agent"] == "scribe" and agent["sdk_uuid"].startswith("s-")
    chats.answer(hub, item, allow=True)
    assert chats.outcome(hub, session)["state"] == "finished"
    hub.wait_agent(session_id=session, lifecycle="ended", last_reply="chose allow_once")

    stream = hub.restart().stream()
    chats.send(hub, session, "describe")
    assert chats.outcome(hub, session)["state"] == "finished"
    stream.wait("chat", lambda event: event["type"] == "end")
    said = json.loads("".join(event["text"] for event in stream.of("chat")))  # and no replay
    assert said["model"] == "large"
    assert [(each["name"], each["args"][-1]) for each in said["servers"]] == [("agent-hub", "mcp")]
    received = (hub.user_home / ".scribe" / agent["sdk_uuid"]).read_text()
    assert received.count("Your role in this whole session") == 1

    kinds = ["text", "text", "tool_use", "tool_result", "text", "text", "text"]
    eventually(lambda: [block["type"] for block in blocks(hub, session)] == kinds)
    (chat,) = hub.get("/api/cognition/chats")["sessions"]
    assert (chat["session_id"], chat["prompts"], chat["tool_calls"]) == (session, 2, 1)
    assert chat["title"].startswith("say first words") and chat["cwd"] == str(hub.project)
    assert [each["session_id"] for each in hub.sessions()] == [session]
    assert [hit["kind"] for hit in hub.get("/api/search", q="clean")["hits"]] == ["tool"]
    check_output_is_found(hub, session)

    hub.wait_agent(session_id=session, lifecycle="ended")
    hub.cli("forget", "--yes", session)
    assert list((hub.home / "chats/scribe").iterdir()) == []


def test_an_answer_picks_the_option_of_its_kind_and_never_a_wider_one(hub):
    steps = [USUAL, USUAL, "allow_once,reject_always", "allow_always,reject_once", "reject_once"]
    too_large = f"ask {USUAL} {17 * 2**20}"
    session = start(hub, " ;; ".join([*(f"ask {step}" for step in steps), too_large]))
    replies = [
        {"allow": True, "always": True},
        {"allow": False, "message": "Keep the build."},
        {"allow": False},
        {"allow": True, "answers": {"make clean": "Option 0 (always)"}},
    ]
    for reply in replies:
        item = chats.question(hub, session_id=session)
        assert item["kind"] == ("question" if "answers" in reply else "permission")
        chats.answer(hub, item, **reply)
    run = chats.outcome(hub, session)
    assert run["state"] == "finished"
    nobody_was_asked = ["reject_once", "reject_once"]
    answered = ["allow_always", "reject_once", "nothing", "allow_always"]
    assert chosen(hub) == answered + nobody_was_asked
    received = (hub.user_home / ".scribe" / run["sdk_uuid"]).read_text()
    assert received.endswith("I refused `make clean`: Keep the build.\n")


def test_a_cancel_withdraws_the_request_and_an_error_names_its_cause(hub):
    session = start(hub, f"ask {USUAL}")
    chats.question(hub, session_id=session)
    assert hub.post(f"/api/cognition/chat/{session}/cancel")["state"] == "cancelled"
    assert (chats.questions(hub), chosen(hub)) == ([], ["nothing"])

    chats.send(hub, session, "fail")
    assert "the model is overloaded" in chats.outcome(hub, session)["error"]

    chats.send(hub, session, f"spawn ;; ask {USUAL} ;; crash")
    item = chats.question(hub, session_id=session)
    (tool,) = chats.running_below(hub.process.pid, "sleep 600")
    chats.answer(hub, item, allow=True)
    run = chats.outcome(hub, session)
    assert run["error"] == "Scribe stopped unexpectedly: it exited with 3. It said: out of ink"
    hub.wait_agent(session_id=session, lifecycle="dead")
    eventually(lambda: not chats.running([tool]))

    (hub.user_home / ".scribe" / run["sdk_uuid"]).unlink()
    answer = hub.request("POST", f"/api/cognition/chat/{session}/send", {"prompt": "say hi"})
    assert answer.error["message"].startswith("Scribe could not resume this chat.")


def test_a_failed_start_says_why_and_leaves_nothing(hub):
    causes = {"login": "is not logged in", "crash": "out of ink", "id": "an id that the hub can't"}
    for fault, cause in causes.items():
        (hub.user_home / ".scribe/fault").write_text(fault)
        assert cause in refusal(hub)
    trust(hub, None)
    assert hub.get("/api/cognition/trust", project=hub.project, agent="scribe")["trusted"] is None
    assert "you have not trusted this project" in refusal(hub)
    (hub.home / "adapters/scribe/agent.py").unlink()
    assert "Scribe is not installed" in refusal(hub)
    assert hub.sessions() == chats.running_below(hub.process.pid, "acp.worker") == []


def test_a_manifest_says_how_to_run_in_a_project_that_is_not_trusted(hub):
    with (hub.home / "adapters/scribe/adapter.yaml").open("a") as manifest:
        manifest.write("  untrusted: {arguments: [--no-hooks], refuse_with: [.scribe/plugins]}\n")
    trust(hub.restart(), False)
    run = chats.outcome(hub, start(hub, "describe"))
    assert "--no-hooks" in eventually(lambda: blocks(hub, run["session_id"])[1:])[0]["text"]
    (hub.project / ".scribe/plugins").mkdir(parents=True)
    assert ".scribe/plugins could make it run commands" in refusal(hub)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_hub_and_nothing_is_allowed(hub, number):
    session = start(hub, f"spawn ;; ask {USUAL}")
    chats.question(hub, session_id=session)
    processes = chats.descendants(hub.process.pid)
    assert chats.running_below(hub.process.pid, "sleep 600")
    hub.stop(number)
    eventually(lambda: not chats.running(processes))
    assert not (hub.user_home / ".scribe/chosen").exists() or chosen(hub) == ["nothing"]
    assert chats.run_of(hub.start(), session)["state"] == "cut_short"


def test_the_daemons_half_does_not_import_the_library():
    program = "import sys, agent_hub.watchers.agents.acp.runtime; sys.exit('acp' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", program]).returncode == 0


def test_a_text_stays_text_and_a_command_a_command_also_when_sent_again(hub):
    session = start(hub, "hang")
    address = f"/api/sessions/{session}"
    hub.post(f"{address}/send", {"text": "/text"})
    hub.post(f"{address}/send", {"text": "/command", "command": True})
    chats.send(hub, session, "/chat-command")
    hub.post(f"/api/cognition/chat/{session}/cancel")
    for prompt in chats.run_of(hub, session)["prompts"][-3:]:
        hub.post(f"{address}/prompts/{prompt['id']}/send")
        run = chats.outcome(hub, session)
    received = (hub.user_home / ".scribe" / run["sdk_uuid"]).read_text().splitlines()
    assert received[-3:] == ["\\/text", "/command", "/chat-command"]
