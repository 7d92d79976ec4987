"""Real processes with made-up files, for cases that the real agents can't be brought to."""

import functools
import json
import os
import subprocess
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path


def start_ticks(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]


def stamp(at=None):
    moment = datetime.fromtimestamp(time.time() if at is None else at, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _own_millisecond():
    """Give the time in milliseconds, and let that one pass, so that no two statuses share it.

    Lists break a tie by the sessions' ids, which are random.
    """
    now = int(time.time() * 1000)
    while int(time.time() * 1000) == now:
        time.sleep(0.0002)
    return now


def user(content, at=None, **extra):
    """A transcript's `user` record."""
    message = {"role": "user", "content": content}
    return {"type": "user", "message": message, "timestamp": stamp(at), **extra}


def assistant(content, stop="end_turn", at=None, model="claude-opus-5-6", usage=None, **extra):
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": model}
    message |= {"content": content, "stop_reason": stop, "usage": usage or {}}
    return {"type": "assistant", "message": message, "timestamp": stamp(at), **extra}


def tool_call(name, arguments, id="call", **options):
    block = {"type": "tool_use", "id": id, "name": name, "input": arguments}
    return assistant([block], "tool_use", **options)


def tool_result(text="ok", id="call", is_error=False, **extra):
    block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}
    return user([block], **extra)


@functools.cache  # the load benchmark asks 2,000 times a second
def _transcript(claude_dir, cwd, session):
    key = "".join(c if c.isascii() and c.isalnum() else "-" for c in str(cwd))
    return claude_dir / "projects" / key / f"{session}.jsonl"


class StandIn:
    """A sleeping process that plays an agent, through the files that you have it write."""

    def __init__(self, hub, cwd=None, env=None):
        self.hub, self.cwd = hub, Path(cwd or hub.project)
        self.process = subprocess.Popen(["sleep", "7200"], cwd=self.cwd, env=env or hub.env)
        self.pid, self.uuid, self.started_at = self.process.pid, str(uuid.uuid4()), time.time()
        self.ticks = start_ticks(self.pid)
        self.pid_file = hub.claude_dir / "sessions" / f"{self.pid}.json"
        self._parent = None

    @property
    def transcript(self):
        return _transcript(self.hub.claude_dir, self.cwd, self.uuid)

    def status(self, status, waiting_for=None, **extra):
        """Rewrite Claude Code's pid file in place. A value of None leaves its key out."""
        fields = {
            "pid": self.pid,
            "sessionId": self.uuid,
            "cwd": str(self.cwd),
            "startedAt": int(self.started_at * 1000),
            "procStart": self.ticks,
            "pidDomain": f"linux::{os.readlink('/proc/self/ns/pid')}",
            "kind": "interactive",
            "status": status,
            "waitingFor": waiting_for,
            "statusUpdatedAt": _own_millisecond(),
        } | extra
        self.pid_file.parent.mkdir(parents=True, exist_ok=True)
        self.pid_file.write_text(json.dumps({k: v for k, v in fields.items() if v is not None}))
        return self

    def append(self, *records):
        """Append records to its transcript, each the child of the one before."""
        lines = []
        for record in records:
            place = {"uuid": str(uuid.uuid4()), "parentUuid": self._parent, "isSidechain": False}
            record = place | {"sessionId": self.uuid, "cwd": str(self.cwd)} | record
            self._parent = record["uuid"]
            lines.append(json.dumps(record, separators=(",", ":")) + "\n")
        if not os.path.exists(self.transcript):
            self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with open(self.transcript, "ab", buffering=0) as file:
            file.write("".join(lines).encode())
        return self

    def record(self, session_id, folder=None, **fields):
        """Write a presence record, and return its path."""
        path = Path(folder or self.hub.home / "sessions") / f"{session_id}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        known = {"agent": "aider", "session_id": session_id, "pid": self.pid}
        scratch = path.with_name(f"{path.name}.tmp.{self.pid}")
        scratch.write_text(json.dumps(known | {"started_at": int(self.started_at)} | fields))
        scratch.rename(path)
        return path

    def kill(self):
        self.process.kill()
        self.process.wait()

    def exit(self):
        """Leave as Claude Code does: the pid file goes first."""
        self.pid_file.unlink()
        self.kill()
