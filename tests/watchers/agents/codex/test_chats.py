"""Chats that the hub runs with the real Codex."""

import json
import signal
import subprocess

import psutil
import pytest

from tests.rig.controlled_codex import request_of
from tests.rig.hub import eventually
from tests.watchers.agents.codex.test_presence import ASK

# By itself, Codex asks only before a tool that says it may destroy something.
ALWAYS_ASK = '[mcp_servers.agent-hub]\ncommand = "false"\ndefault_tools_approval_mode = "prompt"'


class Chat:
    def __init__(self, hub, prompt, project=None, **options):
        project = project or hub.project
        hub.cli("project", "add", str(project))
        body = {"prompt": prompt, "agent": "codex", **options}
        run = hub.post("/api/cognition/chat", body, project=project)
        self.hub, self.id, self.thread = hub, run["session_id"], run["sdk_uuid"]

    def post(self, verb, **body):
        return self.hub.post(f"/api/cognition/chat/{self.id}/{verb}", body or None)

    def run(self):
        return self.hub.get(f"/api/cognition/chat/{self.id}/run")

    def ends(self, state="finished"):
        eventually(lambda: self.run()["state"] != "running", 60)
        run = self.run()
        assert run["state"] == state, run
        return run

    def answer(self, **reply):
        request = request_of(self.hub, self.id)
        self.hub.post(f"/api/questions/{request['id']}", reply)
        self.ends()
        return request


def test_a_chat_streams_is_steered_resumed_and_forked_with_its_role(hub, codex):
    codex.configure(ALWAYS_ASK)
    config = codex.folder / "config.toml"
    config.write_text('developer_instructions = "Always use tabs."\n' + config.read_text())
    stream, go = hub.stream(), hub.root / "go"
    chat = Chat(hub, f"stream: {go}", role="interviewer")
    stream.wait("chat", lambda event: event["text"] == "echo: ")
    agent = hub.wait_agent(session_id=chat.id, lifecycle="working", sdk_uuid=chat.thread)
    assert (agent["context_pct"], agent["terminal"]) == (None, None)
    chat.post("send", prompt=f"until: {go}2")
    go.touch()
    eventually(lambda: len(codex.prompts(chat.thread)) == 2)
    chat.post("send", prompt="steered", steer=True)
    (hub.root / "go2").touch()
    chat.ends()
    said = [event["text"] for event in stream.of("chat") if event["type"] == "text"]
    assert said[:2] == ["echo: ", f"stream: {go}"] and said[-1] == "echo: steered"
    assert sum(record.get("type") == "task_started" for record in codex.records(chat.thread)) == 2
    hub.wait_agent(session_id=chat.id, lifecycle="ended", unseen=True)

    # The role's tools need no approval, and the ledger is that of the calling session.
    chat.post("send", prompt="call: mcp__agent_hub.ledger_show {}")
    chat.ends()
    assert "No decisions yet" in codex.outputs(chat.thread)[-1]
    written = json.dumps(codex.records(chat.thread))
    assert "You interview the user" in written and "Always use tabs." in written

    sent = hub.post(f"/api/sessions/{chat.id}/send", {"text": "/status\n!ls"})
    assert sent["delivery"] == "delivered" and codex.prompts(chat.thread)[-1] == "/status\n!ls"
    chat.ends()
    fork = chat.post("send", prompt="apart", fork=True)
    hub.wait_agent(session_id=fork["session_id"], lifecycle="ended", last_reply="echo: apart")
    assert fork["sdk_uuid"] != chat.thread and "apart" not in codex.prompts(chat.thread)
    chat.post("send", prompt="fail: now")
    assert "scripted failure" in chat.ends("failed")["error"]
    assert hub.get("/api/health")["problems"] == {}


def test_every_kind_of_request_goes_to_the_inbox(hub, codex):
    def last_output():
        return codex.outputs(chat.thread)[-1]

    codex.configure(ALWAYS_ASK)
    chat = Chat(hub, "ask: touch no")
    hub.wait_agent(session_id=chat.id, waiting_for="permission")
    asked = chat.answer(allow=False, message="Use a folder.")
    assert (asked["summary"], asked["tool_input"]["reason"]) == ("Bash: touch no", "May I?")
    assert not (hub.project / "no").exists() and codex.prompts(chat.thread)[-1] == "Use a folder."

    chat.post("send", prompt="ask: touch yes")
    rule = chat.answer(allow=True, always=True)["always"]
    assert (codex.folder / "rules" / "default.rules").read_text().strip() == rule
    (hub.project / "yes").unlink()
    chat.post("send", prompt="ask: touch yes")
    chat.ends()
    assert (hub.project / "yes").exists()

    protected = hub.project / ".codex" / "note"
    chat.post("send", prompt=f"add: {protected} hello")
    patch = request_of(hub, chat.id)
    assert (patch["tool_input"], patch["always"]) == ({f"add {protected}": "hello\n"}, None)
    refused = hub.request("POST", f"/api/questions/{patch['id']}", {"allow": True, "always": True})
    assert refused.status == 400 and "no rule" in refused.error["message"]
    chat.answer(allow=True)
    assert protected.read_text() == "hello\n"

    for allow in (False, True):
        chat.post(
            "send", prompt='call: request_permissions {"permissions":{"network":{"enabled":true}}}'
        )
        assert "network" in chat.answer(allow=allow)["summary"]
        assert ('"enabled":true' in last_output()) is allow

    chat.post("send", prompt=ASK)
    assert chat.answer(allow=True, answers={"Which database?": "Redis"})["kind"] == "question"
    assert "Redis" in last_output()

    for allow in (False, True):
        chat.post("send", prompt='call: mcp__agent_hub.cos_task_create {"title": "Tides"}')
        assert chat.answer(allow=allow)["tool_input"] == {"title": "Tides"}
        assert ("rejected" in last_output()) is not allow, last_output()


def test_a_request_that_the_inbox_can_not_show_is_refused(hub, codex):
    codex.add_form_server()
    chat = Chat(hub, "call: mcp__forms.sign {}")
    chat.ends()
    assert "the form got decline" in codex.outputs(chat.thread)[-1]


@pytest.mark.parametrize("how", ["cancel", signal.SIGTERM, signal.SIGKILL, "crash"])
def test_an_approval_that_nobody_answers_runs_nothing(hub, codex, how):
    chat = Chat(hub, "ask: touch made")
    request = request_of(hub, chat.id)
    server = psutil.Process(hub.wait_agent(session_id=chat.id, lifecycle="waiting")["pid"])
    if how == "cancel":
        assert chat.post("cancel")["state"] == "cancelled"
    elif how == "crash":
        server.kill()
        assert "Codex stopped unexpectedly" in chat.ends("failed")["error"]
    else:
        hub.stop(how)
        eventually(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)
        hub.start()
        chat.ends("cut_short")
    assert hub.get("/api/questions")["questions"] == []
    assert hub.request("POST", f"/api/questions/{request['id']}", {"allow": True}).status > 400
    chat.post("send", prompt="again")
    chat.ends()
    hub.wait_agent(session_id=chat.id, last_reply="echo: again")
    assert not (hub.project / "made").exists()


def test_a_projects_settings_run_only_once_it_is_trusted(hub, codex):
    project = hub.root / "cloned"
    (project / ".codex").mkdir(parents=True)
    subprocess.run(["git", "init", "-q", project], check=True)
    server = f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{project}/ran"]\n'
    (project / ".codex" / "config.toml").write_text(server)
    config = (codex.folder / "config.toml").read_text()

    chat = Chat(hub, "hello", project)
    chat.ends()
    assert not (project / "ran").exists()
    assert hub.get("/api/cognition/trust", session=chat.id)["trusted"] is None
    hub.post("/api/cognition/trust", {"trusted": True}, session=chat.id)
    chat.post("send", prompt="again")
    chat.ends()
    assert (project / "ran").exists() and (codex.folder / "config.toml").read_text() == config

    hub.cli("project", "add", str(hub.project))  # this one is trusted in Codex itself
    assert hub.get("/api/cognition/trust", project=hub.project, agent="codex")["trusted"] is True
