"""The ledger's tools and the interviewer role, on the real Claude Code."""

import json
import re
from importlib.resources import files

from agent_hub.api.mcp.tools.ledger import tools
from tests.rig import chats
from tests.rig.board import mcp_client
from tests.rig.hub import COMMAND, eventually
from tests.rig.questions import answered, question
from tests.rig.stand_ins import user

FIRST = [
    question("Which database?", "DB", "SQLite", "Postgres"),
    question("Which folders may change?", "Scope", "src/", "tests/", several=True),
]
SECOND = [question("Anything about lint?", "Lint rules")]
TYPED = "Ask Dr. Ada. Skip E501 & <all>."
NOTES = [{"id": "E1", "section": "storage"}, {"id": "E3", "section": "scope", "parent": "E2"}]
PROMPT = """\
<storage>
    <!-- E1: Which database? -->
    SQLite
</storage>

<scope>
    <!-- E2: Which folders may change? -->
    src/, tests/
    <!-- E3.1: Anything about lint? -->
    Ask Dr. Ada.
    <!-- E3.2 -->
    Skip E501 &amp; &lt;all&gt;.
</scope>
"""


def use(name, **arguments):
    return chats.tool(f"mcp__agent-hub__ledger_{name}", **arguments)


# The scripted model calls a tool within milliseconds of an answer, before the transcript has it.
INTERVIEW = chats.script(
    chats.tool("AskUserQuestion", questions=FIRST),
    use("show", new=True),
    chats.tool("AskUserQuestion", questions=SECOND),
    use("annotate", entries=NOTES),
    use("validate"),
    use("dismiss", cited="E501"),
    use("assemble"),
    "say Interview over",
    "say",  # takes the closing tag that a terminal puts after a long paste
)


def check_interview(hub, session_id):
    hub.wait_agent(60, session_id=session_id, last_reply="Interview over")
    messages = hub.get(f"/api/cognition/chat/{session_id}")["messages"]
    texts = [b["text"] for m in messages for b in m["blocks"] if b["type"] == "tool_result"]
    shown, annotated, validated, dismissed, assembled = (
        json.loads(text)["data"] for text in texts if text.startswith('{"ok"')
    )
    assert shown["text"] == (
        "New:\nE1 [db] Which database? = SQLite\n"
        "E2 [scope] Which folders may change? = src/, tests/\n"
    )
    assert annotated["text"].endswith(f"E3 [scope] Anything about lint? = {TYPED}\n")
    assert [failure["cited"] for failure in validated["failures"]] == ["E501"]
    assert dismissed == {"valid": True, "failures": []}
    assert assembled["prompt"] == PROMPT == hub.cli("ledger", "assemble", session_id).stdout


def test_an_interview_in_a_terminal(hub, rig):
    servers = {"mcpServers": {"agent-hub": {"command": COMMAND, "args": ["mcp"]}}}
    claude = rig.interactive(
        "--mcp-config", json.dumps(servers), "--allowedTools", "mcp__agent-hub"
    )
    claude.prompt(INTERVIEW)
    for shown, key in [
        ("1. SQLite", "Enter"),
        ("1. [ ] src/", "Space"),
        ("❯ 1. [", "Down"),
        ("2. [ ] tests/", "Space"),
        ("❯ 2. [", "Right"),
        ("Submit answers", "Enter"),
        ("❯ 1. Yes", "Down"),
        ("❯ 2. No", "Down"),
    ]:
        claude.choose(shown, key)
    claude.wait_for("❯ 3.")
    claude.prompt(TYPED)
    check_interview(hub, hub.wait_agent(pid=claude.pid)["session_id"])


def asking(hub, questions):
    [item] = hub.get("/api/questions")["questions"] or [None]
    assert item and item["tool_name"] == "AskUserQuestion", item
    assert [each["question"] for each in item["tool_input"]["questions"]] == questions
    return item


def test_the_interviewer_in_a_hub_chat_needs_no_permission_for_its_tools(hub, rig, monkeypatch):
    requests = chats.record_requests(monkeypatch)
    session_id = chats.start(hub, INTERVIEW, role="interviewer")
    for answers in (
        {"Which database?": "SQLite", "Which folders may change?": "src/, tests/"},
        {"Anything about lint?": TYPED},
    ):
        item = eventually(lambda answers=answers: asking(hub, list(answers)), 60)
        hub.post(f"/api/questions/{item['id']}", {"allow": True, "answers": answers})
    check_interview(hub, session_id)
    assert "You interview the user" in json.dumps(requests[0]["system"])


def test_the_interviewer_is_allowed_and_told_of_every_ledger_tool():
    role = files("agent_hub.daemon").joinpath("control/roles/interviewer.md").read_text()
    _, frontmatter, body = role.split("---", 2)
    for part in (frontmatter, body):
        assert set(re.findall(r"ledger_\w+", part)) == {tool.name for tool in tools}


async def test_a_caller_that_is_no_session_can_only_read_another_ledger(hub, stand_in):
    agent = stand_in().status("idle").append(user("Go"), *answered(("Why?", "Goal", "Tides")))
    hub.wait_agent(sdk_uuid=agent.uuid, has_transcript=True)
    async with mcp_client(hub) as client:
        shown = await client.use("ledger_show", session_id=agent.uuid)
        refused = await client.use("ledger_annotate", entries=[{"id": "E1", "section": "x"}])
    assert "- Why? Tides (E1)" in shown["data"]["text"]
    assert "can't tell which session" in refused["error"]["message"]
