import json
import shutil
import time
from pathlib import Path

import pytest

from tests.rig.hub import eventually

SAMPLE = Path(__file__).parents[2] / "samples" / "adapters" / "diary"
# Enough for the child process to take the file.
LONG = "padding " * 400_000


@pytest.fixture
def adapter(unstarted_hub):
    return shutil.copytree(SAMPLE, unstarted_hub.home / "adapters" / "diary") / "chats.py"


def write(hub, name, *said):
    path = hub.user_home / ".diary" / f"{name}.log"
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        for text, who in zip(said, ("user", "assistant"), strict=False):
            file.write(json.dumps({"who": who, "said": text, "at": 1e9, "cwd": "/code"}) + "\n")


def test_a_new_agent_is_one_new_folder(unstarted_hub, adapter, stand_in, found):
    hub = unstarted_hub
    hub.configure(archive=False)  # so that a deleted chat is gone
    write(hub, "monday", "walrus", LONG)
    hub.start()
    assert found("walrus")[0]["session_id"].startswith("ses-diary-")
    write(hub, "monday", "penguin")
    [hit] = found("penguin")
    page = hub.get("/api/cognition/chat/monday", around=hit["uuid"], limit=1)
    assert page["messages"][0]["blocks"] == [{"type": "text", "text": "penguin"}]
    [chat] = hub.get("/api/cognition/chats", agent="diary")["sessions"]
    assert (chat["title"], chat["prompts"], chat["writable"]) == ("walrus", 2, False)
    assert (chat["output_tokens"], chat["context_pct"]) == (None, None)
    process = stand_in()
    status = {"pid": process.pid, "busy": True, "at": time.time(), "cwd": "/code"}
    (hub.user_home / ".diary" / "monday.pid").write_text(json.dumps(status))
    hub.wait_agent(session_id=chat["session_id"], lifecycle="working", has_transcript=True)
    (hub.user_home / ".diary" / "monday.log").unlink()
    hub.wait_agent(session_id=chat["session_id"], has_transcript=False)
    process.kill()
    hub.wait_agent(session_id=chat["session_id"], lifecycle="dead")
    assert hub.get("/api/health")["problems"] == {}


# Its digest says that it has begun, and then waits to be let go.
HELD = """
import os, time
plain = digest
def digest(transcript, state, budget):
    open(transcript.path + ".begun", "w").close()
    while not os.path.exists(transcript.path + ".go"):
        time.sleep(0.01)
    return plain(transcript, state, budget)
DiaryChats.digest = staticmethod(digest)
"""


def test_a_file_that_grows_while_it_is_read_counts_once(unstarted_hub, adapter, new_script, found):
    hub, diary = unstarted_hub, unstarted_hub.user_home / ".diary"
    adapter.write_text(adapter.read_text() + HELD)
    write(hub, "monday", "walrus", LONG)
    hub.start()
    try:
        eventually((diary / "monday.log.begun").exists)
        write(hub, "monday", "penguin")
        new_script().turn("later")
        found("later")
        assert hub.get("/api/health")["indexing"]["total"] == 2
    finally:
        (diary / "monday.log.go").touch()
    found("walrus"), found("penguin")


BREAKAGES = {
    "import": "import no_such_module",
    "no provider": "DiaryChats = lambda context: 5",
    "roots": "DiaryChats.roots = lambda self: 1 / 0",
    "identify": "DiaryChats.identify = lambda self, path: 1 / 0",
    "digest": "def digest(*_): return Digest(b'', Facts(cwd=5))",
    "crash": "def digest(*_): __import__('os')._exit(1)",
    "read": "DiaryChats.read = lambda *_: 1 / 0",
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_broken_provider_is_reported_and_takes_no_other_down(
    unstarted_hub, adapter, new_script, found, breakage
):
    hub, script = unstarted_hub, new_script()
    lines = (adapter.read_text(), BREAKAGES[breakage], "DiaryChats.digest = staticmethod(digest)")
    adapter.write_text("\n".join(lines))
    write(hub, "monday", "walrus", LONG)
    script.turn("healthy", LONG)
    hub.start().wait_indexed()
    found("healthy")
    assert hub.get(f"/api/cognition/chat/{script.sdk_uuid}")["messages"]
    if breakage == "read":
        answer = hub.request("GET", "/api/cognition/chat/monday")
        assert answer.status == 503 and "ZeroDivisionError" in answer.error["message"]
    elif breakage in ("identify", "digest", "crash"):
        [(path, why)] = eventually(lambda: hub.get("/api/doctor")["skipped"]).items()
        assert path.endswith("monday.log") and "adapter" in why
    else:
        assert "diary chat_provider" in hub.get("/api/health")["problems"]
        assert "diary" in hub.get("/api/cognition/chats")["problems"]
