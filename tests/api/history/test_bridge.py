import json
import os
import shutil

from claude_agent_sdk import get_session_messages

from agent_hub.watchers.formats.compressed import zstd
from tests.rig.hub import eventually
from tests.rig.stand_ins import user
from tests.rig.transcripts import MODEL, Script

RECORD_ID = "ses-claude-20260914-091500-7c3e"


def chat(hub, name, **query):
    return hub.get(f"/api/cognition/chat/{name}", **query)


def test_a_session_found_only_in_history_is_an_ended_agent(hub, new_script):
    script = new_script()
    script.prompt("Fix the tides")
    script.reply("Done", used=50_000)
    facts = chat(hub, script.sdk_uuid)["session"]
    assert (facts["writable"], facts["context_pct"]) == (True, 25) and facts["cost_usd"] > 0
    agent = hub.get(f"/api/sessions/{facts['session_id']}")
    wanted = {"lifecycle": "ended", "has_transcript": True, "title": "Fix the tides"}
    wanted |= {"model": MODEL, "context_window": 200_000, "project": str(hub.project)}
    assert wanted.items() <= agent.items()
    assert agent["since"] == facts["updated_at"] and str(hub.project) in agent["resume_command"]
    assert hub.sessions() == []
    script.reply("Hm", model="unheard-of")
    assert chat(hub, script.sdk_uuid)["session"]["context_pct"] is None


def test_every_id_opens_the_chat_after_the_record_is_gone(unstarted_hub, new_script, stand_in):
    hub, script, process = unstarted_hub, new_script(), stand_in()
    hub.configure(keep_finished_seconds=0)
    script.turn("hello")
    first = chat(hub.start(), script.sdk_uuid)["session"]["session_id"]
    known = {"agent": "claude", "sdk_uuid": script.sdk_uuid, "model": MODEL}
    record = process.record(RECORD_ID, **known, context_window=500_000)
    hub.wait_agent(aliases=[RECORD_ID], context_window=500_000)
    process.kill()
    eventually(lambda: not hub.get("/api/presence/agents")["agents"])
    hub.stop()
    record.unlink(missing_ok=True)
    hub.start()
    pages = [chat(hub, name) for name in (first, RECORD_ID, script.sdk_uuid, RECORD_ID[:-2])]
    assert all(page == pages[0] for page in pages)
    assert (pages[0]["session"]["session_id"], len(pages[0]["messages"])) == (first, 2)
    assert pages[0]["session"]["context_window"] == 500_000


def test_the_route_says_why_there_is_no_transcript(hub, stand_in):
    claude, other = stand_in().status("idle"), stand_in()
    other.record("ses-aider-1")
    for pid, why in ((claude.pid, "none yet"), (other.pid, "no adapter reads the chats of aider")):
        agent = hub.wait_agent(pid=pid)
        answer = hub.request("GET", f"/api/cognition/chat/{agent['session_id']}")
        assert (agent["has_transcript"], answer.status) == (False, 404)
        assert why in answer.error["message"]


def test_a_live_session_without_messages_has_an_empty_page(hub, stand_in):
    claude = stand_in().status("idle").append({"type": "permission-mode"})
    session_id = hub.wait_agent(pid=claude.pid)["session_id"]
    page = chat(hub, session_id)
    assert page["messages"] == [] and hub.get("/api/cognition/chats")["total"] == 0
    claude.append(user("hello"))
    assert len(chat(hub, session_id, after=page["after"])["messages"]) == 1


def test_a_chat_opens_before_the_events_of_its_files_come(unstarted_hub, new_script):
    hub, first, second = unstarted_hub, new_script(), new_script()
    hub.configure(watch="polling")
    first.turn("one")
    # As when a file is made within the same tick of the file system's clock as the last listing.
    unchanged = (first.path.stat().st_mtime_ns + 3600 * 10**9,) * 2
    os.utime(first.path.parent, ns=unchanged)
    hub.start().wait_indexed()
    second.turn("two")
    os.utime(first.path.parent, ns=unchanged)
    assert len(chat(hub, second.sdk_uuid)["messages"]) == 2
    second.subagent("a1").turn("below")
    assert len(chat(hub, second.sdk_uuid, subagent="a1")["messages"]) == 2


def test_a_task_keeps_its_session_even_with_the_archive_off(unstarted_hub, new_script, found):
    unstarted_hub.configure(archive=False)
    hub = unstarted_hub.start()
    kept, unkept = new_script(), new_script()
    for script in (kept, unkept):
        script.turn("early")
    session_id = chat(hub, kept.sdk_uuid)["session"]["session_id"]
    hub.post("/api/board/create", {"title": "T", "agent_session": session_id}, project=hub.project)
    copy = hub.home / "archive" / "claude" / kept.sdk_uuid / "chat.zst"
    eventually(copy.exists)
    hub.restart()
    kept.turn("late")
    kept.subagent("a1").turn("below")
    eventually(copy.with_name("subagent-a1.zst").exists)
    hub.wait_archived()
    assert zstd.decompress(copy.read_bytes()) == kept.path.read_bytes()
    before = chat(hub, session_id)["messages"]
    shutil.rmtree(kept.path.parent)
    for _ in ("while it runs", "after a rebuild"):
        page = chat(hub, session_id)
        assert page["messages"] == before
        assert (page["session"]["source"], page["session"]["writable"]) == ("snapshot", False)
        assert chat(hub, session_id, subagent="a1")["messages"]
        assert found("early")[0]["session_id"] == session_id
        hub.stop()
        (hub.home / "index.db").unlink()
        hub.start()
    assert hub.post("/api/history/forget", {"project": str(hub.project)})["snapshots"] == 1
    assert not list(copy.parent.parent.iterdir())


def test_a_task_written_just_before_a_kill_still_gets_its_copy(unstarted_hub, stand_in):
    unstarted_hub.configure(archive=False)
    hub = unstarted_hub.start()
    agent = stand_in().status("idle").append(user("Plan it"))
    hub.wait_agent(sdk_uuid=agent.uuid)
    hub.post("/api/board/create", {"title": "A", "agent_session": agent.uuid}, project=hub.project)
    hub.kill()
    hub.start()
    eventually(lambda: (hub.home / "archive/claude" / agent.uuid / "chat.zst").exists())


def test_a_coding_os_snapshot_is_read_and_the_original_wins(unstarted_hub, new_script, found):
    unstarted_hub.configure(archive=False)
    hub = unstarted_hub.start()
    original = new_script()
    folder = hub.project / ".coding-os" / "claude" / "sessions" / "transcripts"
    copy = Script(folder / f"{RECORD_ID}.jsonl", str(hub.project), sessionId=original.sdk_uuid)
    copy.turn("copied")
    hub.post("/api/projects", {"path": str(hub.project)})
    assert found("copied")[0]["session_id"] == RECORD_ID
    assert chat(hub, original.sdk_uuid)["session"]["source"] == "snapshot"
    assert hub.get(f"/api/sessions/{RECORD_ID}")["has_transcript"]
    original.turn("original")
    found("original"), found("copied", 0)
    original.path.unlink()
    found("copied")


def test_the_real_claude_reads_as_its_sdk_reads_it(hub, rig, monkeypatch):
    task = json.dumps({"description": "Dig", "prompt": "burrow", "run_in_background": False})
    steps = f'tool Bash {{"command": "echo hi"}} ;; tool Agent {task} ;; tokens 9000 say finished'
    options = ("--output-format", "json", "--allowedTools", "Bash")
    result = json.loads(rig.headless(f"SCRIPT: {steps}", *options).communicate(timeout=120)[0])
    name = result["session_id"]
    fork = rig.headless("SCRIPT: say forked", "--resume", name, "--fork-session", *options)
    forked = json.loads(fork.communicate(timeout=120)[0])["session_id"]
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(rig.config))
    for each in (name, forked):
        read = [one["uuid"] for one in chat(hub, each)["messages"] if one["role"] != "system"]
        assert read == [message.uuid for message in get_session_messages(each)]
    page = eventually(lambda: (page := chat(hub, name))["subagents"] and page)
    calls = [b for one in page["messages"] for b in one["blocks"] if b["type"] == "tool_use"]
    assert [call["category"] for call in calls] == ["shell", "subagent"]
    below = chat(hub, name, subagent=calls[1]["subagent"])["messages"]
    assert below[0]["blocks"][0]["text"] == "burrow"
    facts = page["session"]
    said = sum(model["outputTokens"] for model in result["modelUsage"].values())
    assert facts["output_tokens"] + facts["subagent_output_tokens"] == said
