"""Lines of Gemini CLI's log, in the shape that 0.72.0 writes."""

import json
from datetime import UTC, datetime

SESSION = "3f2a9c1e-0000-4000-8000-00000000000a"


def stamp():
    return datetime.now(UTC).isoformat()


def message(name, kind, content, **fields):
    return {"id": name, "timestamp": stamp(), "type": kind, "content": content, **fields}


def prompt(name, text):
    return message(name, "user", [{"text": text}])


def reply(name, text, *calls):
    tokens = {"input": 100, "output": 7, "thoughts": 3}
    return message(name, "gemini", text, model="pro", tokens=tokens, toolCalls=list(calls))


def call(name, tool, arguments, status="scheduled", **response):
    result = [{"functionResponse": {"id": name, "name": tool, "response": response}}]
    fields = {"id": name, "name": tool, "args": arguments, "status": status, "timestamp": stamp()}
    return fields | ({"result": result} if response else {})


class Log:
    def __init__(self, home, project, session=SESSION):
        folder = home / ".gemini/tmp" / project.name
        (folder / "chats").mkdir(parents=True, exist_ok=True)
        (folder / ".project_root").write_text(str(project))
        self.path = folder / f"chats/session-2026-01-01T00-00-{session[:8]}.jsonl"
        context = f"<session_context>\n- **Workspace Directories:**\n  - {project}\n"
        self.add({"sessionId": session, "projectHash": "0", "kind": "main"}, prompt("0", context))

    def add(self, *records):
        with self.path.open("a") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)
