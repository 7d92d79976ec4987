"""Write Claude Code transcripts record by record, in the shapes that the real binary writes."""

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

MODEL = "claude-haiku-4-5-20251001"


class Script:
    """One transcript file. Each record hangs on the one before, unless given a `parentUuid`."""

    def __init__(self, path: Path, cwd: str = "/code/app", **every_record):
        self.path, self.cwd, self.leaf = path, cwd, None
        self.sdk_uuid = every_record.get("sessionId", path.stem)
        self._every_record, self._clock = every_record, 1_790_000_000.0
        path.parent.mkdir(parents=True, exist_ok=True)

    @classmethod
    def under(cls, config: Path, cwd: str = "/code/app") -> "Script":
        """Start a new session in a Claude config folder."""
        return cls(config / "projects" / cwd.replace("/", "-") / f"{uuid.uuid4()}.jsonl", cwd)

    def subagent(self, name: str, **meta) -> "Script":
        path = self.path.with_suffix("") / "subagents" / f"agent-{name}.jsonl"
        script = Script(path, self.cwd, isSidechain=True, agentId=name, sessionId=self.sdk_uuid)
        path.with_suffix(".meta.json").write_text(json.dumps(meta))
        return script

    def raw(self, line: bytes | dict) -> None:
        with self.path.open("ab") as file:
            file.write(line if isinstance(line, bytes) else json.dumps(line).encode() + b"\n")

    def record(self, kind: str, **fields) -> str:
        self._clock += 1
        record = {
            "parentUuid": self.leaf,
            "isSidechain": False,
            "type": kind,
            "uuid": str(uuid.uuid4()),
            "timestamp": datetime.fromtimestamp(self._clock, UTC).isoformat(),
            "cwd": self.cwd,
            "sessionId": self.sdk_uuid,
            **self._every_record,
            **fields,
        }
        self.raw(record)
        self.leaf = record["uuid"]
        return self.leaf

    def prompt(self, content, **fields) -> str:
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def reply(self, content, *, reply_id=None, used=1000, output=10, model=MODEL, **fields) -> str:
        block = {"type": "text", "text": content} if isinstance(content, str) else content
        message = {
            "id": reply_id or f"msg_{uuid.uuid4().hex}",
            "role": "assistant",
            "model": model,
            "content": [block],
            "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
            "usage": {"input_tokens": used, "output_tokens": output},
        }
        return self.record("assistant", message=message, **fields)

    def call(self, name: str, arguments: dict, call_id: str = "toolu_1", **fields) -> str:
        block = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        return self.reply(block, **fields)

    def result(self, content, call_id: str = "toolu_1", *, is_error=False, **fields) -> str:
        block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
        return self.prompt([block | {"is_error": is_error}], **fields)

    def turn(self, prompt: str, reply: str = "ok", **fields) -> str:
        self.prompt(prompt, **fields)
        return self.reply(reply)

    def answer(self, question: str, answer: str, call_id: str = "toolu_q") -> str:
        asked = {"questions": [{"question": question, "header": "Choice", "options": []}]}
        self.call("AskUserQuestion", asked, call_id)
        details = asked | {"answers": {question: answer}}
        return self.result("answered", call_id, toolUseResult=details)

    def compact(self, **sizes) -> None:
        self.record("system", subtype="compact_boundary", parentUuid=None, compactMetadata=sizes)
        self.prompt("The story so far", isCompactSummary=True)
