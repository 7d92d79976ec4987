"""Made-up Codex rollouts, for versions and faults that the real binary can't be brought to."""

import json
from pathlib import Path

from tests.rig.stand_ins import stamp

T = 1_790_000_000


def uuid7(at, serial=0):
    digits = f"{int(at * 1000):012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-{serial:012x}"


def meta(thread, **more):
    fields = {"id": thread, "timestamp": stamp(T), "cwd": "/work/app", "source": "cli"}
    fields |= {"originator": "codex-tui", "cli_version": "0.130.0", "model_provider": "mock"}
    return {"type": "session_meta", "payload": fields | more}


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def started(at=T + 1):
    return event("task_started", turn_id=uuid7(at))


def prompt(text):
    return event("user_message", message=text)


def reply(text, phase=None):
    return event("agent_message", message=text, phase=phase)


def call(name, arguments, id="c1"):
    fields = {"name": name, "arguments": json.dumps(arguments), "call_id": id}
    return {"type": "response_item", "payload": {"type": "function_call", **fields}}


def output(text, id="c1"):
    fields = {"type": "function_call_output", "call_id": id, "output": text}
    return {"type": "response_item", "payload": fields}


def tokens(last, total):
    """Each is a pair of input and output tokens."""

    def usage(given, made):
        return {
            "input_tokens": given,
            "cached_input_tokens": given // 2,
            "output_tokens": made,
            "reasoning_output_tokens": made // 2,
            "total_tokens": given + made,
        }

    info = {"last_token_usage": usage(*last), "total_token_usage": usage(*total)}
    return event("token_count", info=info | {"model_context_window": 258_400})


class Rollout:
    """A file under a Codex folder. Each line is stamped a second after the one before."""

    def __init__(self, home, thread=None, suffix="", **head):
        self.id, self.now = thread or uuid7(T), T
        name = f"rollout-2026-09-21T14-13-2{len(suffix[:1])}-{self.id}{suffix}.jsonl"
        self.path = Path(home) / "sessions" / "2026" / "09" / "21" / name
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.append(meta(self.id, **head))

    def append(self, *records):
        with self.path.open("ab") as file:
            for record in records:
                if isinstance(record, dict):
                    record = json.dumps({"timestamp": stamp(self.now)} | record).encode() + b"\n"
                file.write(record)
                self.now += 1
        return self
