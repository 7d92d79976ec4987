import json
import os
import time
from datetime import UTC, datetime

from tests.rig.hub import eventually

SESSION = "7b1d4e52-0000-4000-8000-00000000000b"
SECRET = "a-token-that-must-go-nowhere"


class Transcript:
    def __init__(self, hub):
        key = "".join(c if c.isalnum() else "-" for c in str(hub.project))
        self.path = hub.user_home / f".qwen/projects/{key}/chats/{SESSION}.jsonl"
        self.path.parent.mkdir(parents=True)
        self._cwd, self.last, self._count = str(hub.project), None, 0

    def add(self, kind, *parts, **fields):
        self._count += 1
        record = {
            "uuid": f"u{self._count}",
            "parentUuid": self.last,
            "timestamp": datetime.now(UTC).isoformat(),
            "type": kind,
            "cwd": self._cwd,
            "message": {"parts": parts},
        }
        with self.path.open("a") as file:
            file.write(json.dumps(record | fields) + "\n")
        self.last = record["uuid"]

    def fail(self, status, prompt_id=f"{SESSION}########1"):
        event = {"event.name": "qwen-code.api_error", "error_message": f"{status} no"}
        event |= {"status_code": status, "prompt_id": prompt_id}
        self.add("system", subtype="ui_telemetry", systemPayload={"uiEvent": event})


def test_a_session_from_its_pid_file_and_transcript(unstarted_hub):
    hub, written = unstarted_hub, Transcript(unstarted_hub)
    pid_file = hub.user_home / f".qwen/sessions/{os.getpid()}.json"
    pid_file.parent.mkdir()
    fields = {"pid": os.getpid(), "sessionId": SESSION, "cwd": str(hub.project), "ipcToken": SECRET}
    pid_file.write_text(json.dumps(fields | {"startedAt": int(time.time() * 1000)}))
    pid_file.with_name("1.json").write_text(json.dumps(fields)[:-1])
    name = hub.start().wait_agent(agent="qwen", lifecycle="idle", pid=os.getpid())["session_id"]

    written.add("user", {"text": "Chart the tides"})
    call = {"id": "c", "name": "write_file", "args": {"file_path": "/a.py", "content": "x"}}
    used = {"promptTokenCount": 100, "candidatesTokenCount": 7, "totalTokenCount": 110}
    written.add("assistant", {"functionCall": call}, usageMetadata=used, model="coder")
    hub.wait_agent(lifecycle="working", activity="write_file: /a.py", context_pct=None)
    refusal = {"status": "cancelled", "executionStatus": "not_started"}
    response = {"functionResponse": {"id": "c", "response": {"error": "Not allowed"}}}
    written.add("tool_result", response, toolCallResult=refusal)
    hub.wait_agent(lifecycle="idle", reason="You interrupted its last turn")

    kept = written.last
    written.add("user", {"text": "Taken back"})
    written.fail(400, prompt_id="side-query")
    written.fail(429)
    hub.wait_agent(lifecycle="working")
    written.fail(400)
    hub.wait_agent(lifecycle="failed", activity="400 no")
    written.add("system", subtype="rewind", parentUuid=kept)
    written.add("system", subtype="of_a_later_version")
    written.add("user", {"text": "Go on"})
    written.add("assistant", {"text": "hm", "thought": True}, {"text": "Charted"})
    written.add("system", subtype="custom_title", systemPayload={"customTitle": "Tides"})
    hub.wait_agent(lifecycle="idle", last_reply="Charted", title="Tides", model="coder")

    eventually(lambda: hub.get("/api/search", q="charted")["hits"])
    chat = hub.get(f"/api/cognition/chat/{name}")
    blocks = [block for message in chat["messages"] for block in message["blocks"]]
    kinds = ["text", "tool_use", "tool_result", "notice", "text", "thinking", "text"]
    assert [block["type"] for block in blocks] == kinds
    assert (blocks[1]["edits"][0]["new"], blocks[2]["outcome"]) == ("x", "refused")
    assert (chat["session"]["input_tokens"], chat["session"]["output_tokens"]) == (100, 10)
    doctor = hub.cli("doctor", "--json", check=False).stdout
    assert "1.json" in doctor and "1 record" in doctor and "would add" in doctor

    hub.stop()
    stored = [path.read_bytes() for path in (hub.log, *hub.home.rglob("*")) if path.is_file()]
    assert not any(SECRET.encode() in content for content in (*stored, doctor.encode()))
