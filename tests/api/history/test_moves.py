"""A chat stays whole and in its project while its files and folders move."""

import json

from agent_hub.watchers.formats.compressed import zstd
from tests.rig.hub import eventually
from tests.rig.rollouts import Rollout, T, prompt, reply, started, tokens, uuid7
from tests.rig.stand_ins import user
from tests.rig.transcripts import Script


def chats(hub, **query):
    return hub.get("/api/cognition/chats", **query)["sessions"]


def test_a_chat_follows_cd_and_outlives_its_worktree(unstarted_hub, new_script, found, tmp_path):
    hub, other = unstarted_hub, tmp_path.resolve() / "other"
    other.mkdir()
    script = new_script(hub.project / ".claude/worktrees/gone/src")
    script.turn("petrel counts")
    script.subagent("a1").turn("petrel helper")
    stub = hub.claude_dir / "projects/-elsewhere" / script.path.name
    stub.parent.mkdir()
    stub.write_text(json.dumps({"type": "ai-title", "aiTitle": "Stub"}) + "\n")
    hub.start().wait_indexed()
    found("petrel", 2, project=str(hub.project))

    script.raw({"type": "relocated", "relocatedCwd": str(other)})
    eventually(lambda: [(c["cwd"], c["project"]) for c in chats(hub)] == [(str(other),) * 2])
    found("petrel", 2, project=str(other))
    found("petrel", 0, project=str(hub.project))
    assert hub.get("/api/cognition/usage", project=str(other))["replies"] == 2

    moved = Script(stub, str(other))
    script.path.replace(stub)
    moved.turn("petrel again")
    found("petrel", 3, project=str(other))
    assert [chat["prompts"] for chat in chats(hub.restart())] == [2]


def test_codex_rollouts_are_counted_whole_and_read_when_compressed(unstarted_hub, found):
    hub = unstarted_hub
    home = hub.claude_dir.parent / ".codex"
    asked = "# Context from my IDE setup:\n\n## Open tabs:\n\n## My request for Codex:\navocet\n"
    rollout = Rollout(home).append(started(), prompt(asked), reply("ok"))
    for last, total in [(50, 50), (60, 110), (60, 110), (70, 70), (80, 80), (5, 85)]:
        rollout.append(tokens((last, 1), (total, 1)))
    review = Rollout(home, uuid7(T, 1), source={"subagent": {"other": "guardian"}})
    review.append(started(), prompt("avocet review"), tokens((1000, 1), (1000, 1)))
    hub.start().wait_indexed()

    def check():
        hub.wait_indexed()
        assert [(c["title"], c["input_tokens"]) for c in chats(hub)] == [("avocet", 265)]
        assert hub.get("/api/cognition/usage")["input_tokens"] == 1265
        return found("avocet")

    check()
    rollout_bytes = rollout.path.read_bytes()
    packed = rollout.path.with_suffix(".jsonl.zst")
    packed.write_bytes(zstd.compress(rollout_bytes))
    rollout.path.unlink()
    messages = hub.get(f"/api/cognition/chat/{rollout.id}")["messages"]
    assert [message["blocks"][0]["text"] for message in messages] == ["avocet", "ok"]
    eventually(check)


def test_a_live_session_is_read_from_its_transcript_and_not_a_stub(hub, stand_in):
    agent = stand_in()
    real = hub.claude_dir / "projects/-elsewhere" / agent.transcript.name
    real.parent.mkdir(parents=True)
    agent.append(user("Count the petrels"))
    agent.transcript.replace(real)
    agent.transcript.write_text(json.dumps({"type": "ai-title", "aiTitle": "Stub"}) + "\n")
    agent.status("busy")

    def titles():
        return [one["title"] for one in hub.get("/api/presence/agents")["agents"]]

    eventually(lambda: titles() == ["Count the petrels"])
