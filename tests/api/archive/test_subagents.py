"""Subagents outlive their files, wherever their agent keeps them."""

import json
import shutil

from tests.rig import gemini_logs, rollouts
from tests.rig.archives import chat, listed, rebuild
from tests.rig.opencode_database import Database
from tests.watchers.agents.qwen import test_transcripts as qwen


def write_codex(hub):
    home = hub.user_home / ".codex"
    parent = rollouts.Rollout(home).append(rollouts.started(), rollouts.prompt("above"))
    child = rollouts.Rollout(home, rollouts.uuid7(rollouts.T, 1), parent_thread_id=parent.id)
    child.append(rollouts.started(), rollouts.prompt("petrel codex"))


def write_gemini(hub):
    log = gemini_logs.Log(hub.user_home, hub.project)
    log.add(gemini_logs.prompt("1", "above"))
    log.path = log.path.parent / gemini_logs.SESSION / "child.jsonl"
    log.path.parent.mkdir()
    log.add({"sessionId": "child", "kind": "subagent"}, gemini_logs.prompt("2", "petrel gemini"))


def write_opencode(hub):
    store = Database(hub.user_home)
    store.session("ses_parent", hub.project)
    store.prompt("ses_parent", "above")
    store.session("ses_child", hub.project, "ses_parent")
    store.prompt("ses_child", "petrel opencode")
    store.db.close()


def write_qwen(hub):
    log = qwen.Transcript(hub)
    log.add("user", {"text": "above"})
    log.path, log.last = log.path.parents[1] / f"subagents/{qwen.SESSION}/agent-child.jsonl", None
    log.path.parent.mkdir(parents=True)
    log.path.with_suffix(".meta.json").write_text(json.dumps({"description": "Dig deep"}))
    log.add("user", {"text": "petrel qwen"})


def test_each_agents_subagents_are_listed_read_and_searched_as_before(unstarted_hub, found):
    hub = unstarted_hub

    def subagents():
        read = {}
        for hit in found("petrel", 4, kind="prompt"):
            name, child = hit["sdk_uuid"], hit["subagent"]
            [listing] = chat(hub, name)["subagents"]
            [message] = chat(hub, name, subagent=child)["messages"]
            assert message["blocks"][0]["text"] == f"petrel {hit['agent']}"
            read[hit["agent"]] = listing, message
        return read

    for write in (write_codex, write_gemini, write_opencode, write_qwen):
        write(hub)
    hub.start().wait_archived()
    before = subagents()
    hub.stop()
    shutil.rmtree(hub.user_home)
    hub.user_home.mkdir()
    for start in (hub.start, lambda: rebuild(hub)):
        start().wait_archived()
        assert list(listed(hub).values()) == [True] * 4
        assert subagents() == before
