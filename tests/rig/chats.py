"""Scripts for the model, and the steps of a user who chats in the hub and answers its inbox."""

import contextlib
import json

import psutil

from tests.rig import fake_anthropic
from tests.rig.hub import eventually

DATABASE = {
    "question": "Which database?",
    "header": "Storage",
    "multiSelect": False,
    "options": [
        {"label": "SQLite", "description": "One file"},
        {"label": "Postgres", "description": "A server"},
    ],
}
FOLDERS = {
    "question": "Which folders may change?",
    "header": "Scope",
    "multiSelect": True,
    "options": [{"label": name, "description": name} for name in ("src", "tests", "docs")],
}
NAME = DATABASE | {"question": "What is it called?", "header": "Name"}
HOOK = "agent_hub.watchers.agents.claude.answer_hook"


def script(*steps):
    return "SCRIPT: " + " ;; ".join(steps)


def tool(name, **arguments):
    # A script inside a call, such as a subagent's prompt, must not read as the caller's own.
    return f"tool {name} " + json.dumps(arguments).replace("SCRIPT", "\\u0053CRIPT")


def touch(name):
    return tool("Bash", command=f"touch {name}")


def write_settings(rig, **settings):
    (rig.config / "settings.json").write_text(json.dumps(settings))


def record_requests(monkeypatch):
    """Give a list that fills with what the agent sends to the model, side requests aside."""
    requests, next_step = [], fake_anthropic.next_step

    def recording(request):
        if request.get("tools"):
            requests.append(request)
        return next_step(request)

    monkeypatch.setattr(fake_anthropic, "next_step", recording)
    return requests


def tool_results(request):
    contents = (message["content"] for message in request["messages"])
    blocks = (block for content in contents if isinstance(content, list) for block in content)
    return [block for block in blocks if block["type"] == "tool_result"]


def add_project(hub):
    hub.post("/api/projects", {"path": str(hub.project)})


def start(hub, prompt, path="/api/cognition/chat", **fields):
    add_project(hub)
    return hub.post(path, {"prompt": prompt, **fields}, project=hub.project)["session_id"]


def send(hub, session_id, prompt, **fields):
    return hub.post(f"/api/cognition/chat/{session_id}/send", {"prompt": prompt, **fields})


def run_of(hub, session_id):
    return hub.get(f"/api/cognition/chat/{session_id}/run")


def outcome(hub, session_id):
    """Wait for the run to end, and return it."""
    eventually(lambda: run_of(hub, session_id)["state"] != "running", 90)
    return run_of(hub, session_id)


def questions(hub):
    return hub.get("/api/questions")["questions"]


def asking(command):
    return {"tool_input": {"command": command}, "answerable": True}


def question(hub, **fields):
    """Wait for an item with these values, and return it."""

    def find():
        return next((item for item in questions(hub) if fields.items() <= item.items()), None)

    return eventually(find, 90, lambda: f"{fields} among {questions(hub)}")


def answer(hub, item, **reply):
    return hub.post(f"/api/questions/{item['id']}", reply)


def descendants(pid):
    return psutil.Process(pid).children(recursive=True)


def running_below(pid, words):
    """List the descendants whose command line has these words. Any may exit meanwhile."""
    found = []
    for process in descendants(pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            if words in " ".join(process.cmdline()):
                found.append(process)
    return running(found)


def running(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if runs(process)]
