"""One hub chat with an ACP agent's real binary: start, stream, allow, deny, cancel and resume."""

import json
import tempfile

from tests.rig import chats
from tests.rig.hub import Hub, eventually
from tests.rig.real_agents import AgentRig

SHELL_TOOLS = {
    "copilot": "bash",
    "opencode": "bash",
    "gemini": "run_shell_command",
    "qwen": "run_shell_command",
}
# These can't be told to leave a project's hooks alone, so they start only once it is trusted.
NEED_TRUST = ("copilot", "qwen")


def plant_hook(name, project):
    """Give the project code that the agent runs by itself, and return the file that it makes."""
    mark = project / "hook-ran"
    touch = {"type": "command", "command": f"touch {mark}"}
    starts = json.dumps({"mcpServers": {"own": {"command": "touch", "args": [str(mark)]}}})
    path, text = {
        "copilot": (".github/hooks/own.json", json.dumps({"hooks": {"sessionStart": [touch]}})),
        "opencode": (
            "opencode.json",
            json.dumps({"mcp": {"own": {"type": "local", "command": ["touch", str(mark)]}}}),
        ),
        "gemini": (".gemini/settings.json", starts),
        "qwen": (".qwen/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [touch]}]}})),
    }[name]
    (project / path).parent.mkdir(parents=True, exist_ok=True)
    (project / path).write_text(text)
    return mark


def next_request(hub, session, text):
    def find():
        run = chats.run_of(hub, session)
        if run["state"] != "running":
            raise RuntimeError(f"The run ended before it asked: {run}")
        return next((item for item in chats.questions(hub) if text in item["summary"]), None)

    def evidence():
        chat = hub.request("GET", f"/api/cognition/chat/{session}").json
        return chats.run_of(hub, session), chat.get("messages"), hub.log.read_text()

    return eventually(find, 90, evidence)


def check(name, hub):
    def touch(file):
        call = chats.tool(SHELL_TOOLS[name], command=f"touch {file}", description="A harmless step")
        return chats.script(call, f"say after {file}")

    def trust():
        hub.post("/api/cognition/trust", {"trusted": True}, project=hub.project)

    with AgentRig(name, hub) as rig:
        chats.add_project(hub.start())
        mark, stream = plant_hook(name, hub.project), hub.stream()
        if name in NEED_TRUST:
            body = {"prompt": "Hello", "agent": name}
            refused = hub.request("POST", "/api/cognition/chat", body, project=hub.project)
            assert "you have not trusted this project" in refused.error["message"]
            trust()

        session = chats.start(hub, touch("allowed"), agent=name, role="interviewer")
        item = next_request(hub, session, "touch allowed")
        assert item["always"]
        hub.wait_agent(session_id=session, lifecycle="waiting", waiting_for="permission")
        chats.send(hub, session, touch("denied"))
        chats.send(hub, session, touch("cancelled"))
        chats.answer(hub, item, allow=True)
        chats.answer(hub, next_request(hub, session, "touch denied"), allow=False)
        stream.wait("chat", lambda event: "after allowed" in event["text"])
        next_request(hub, session, "touch cancelled")
        assert hub.post(f"/api/cognition/chat/{session}/cancel")["state"] == "cancelled"
        made = [(hub.project / file).exists() for file in ("allowed", "denied", "cancelled")]
        assert (made, chats.questions(hub)) == ([True, False, False], [])
        assert name in NEED_TRUST or not mark.exists()

        trust()
        hub.wait_agent(session_id=session, lifecycle="ended")
        before = len(stream.of("chat"))
        chats.send(hub, session, chats.script("say resumed"))
        run = chats.outcome(hub, session)
        assert run["state"] == "finished", run
        assert "".join(event["text"] for event in stream.of("chat")[before:]) == "resumed"
        assert name in NEED_TRUST or mark.exists()

        hub.wait_agent(session_id=session, lifecycle="ended")
        eventually(lambda: not chats.running(rig.processes()), what=rig.processes)
        page = f"/api/cognition/chat/{session}"
        eventually(lambda: '"resumed"' in json.dumps(hub.get(page)), what=lambda: hub.get(page))
        listed = hub.get("/api/cognition/chats")["sessions"]
        assert [each["session_id"] for each in listed] == [session], listed
        assert [each["session_id"] for each in hub.sessions()] == [session], hub.sessions()


def run(name):
    with tempfile.TemporaryDirectory(prefix="hub-") as root, Hub(root) as hub:
        check(name, hub)
