"""The manual names all that users can call or set."""

import re

import pytest

from agent_hub.api.http.features import all_events
from agent_hub.api.mcp.toolset import all_tools
from agent_hub.daemon.core.settings import Notifications, Settings
from agent_hub.daemon.history.model import Chat
from agent_hub.daemon.inbox.questions import Question
from agent_hub.daemon.presence.agent import Agent
from tests.manual import DOCS, ROOT, TABLES, refreshed

README = ROOT / "README.md"
SETTINGS = {*Settings.model_fields, *(f"notifications.{n}" for n in Notifications.model_fields)}


@pytest.mark.parametrize("page", TABLES)
def test_the_rules_routes_and_commands_are_the_codes(page):
    assert (DOCS / page).read_text() == refreshed(page), "Run `make docs`"


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("reference/api.md", Agent.model_fields),
        ("reference/transcripts.md", Chat.model_fields),
        ("reference/control-api.md", Question.model_fields),
        ("reference/api.md", [event.event_name for event in all_events()]),
        ("reference/configuration.md", SETTINGS - {"notifications"}),
        ("reference/mcp.md", [tool.name for tool in all_tools()]),
    ],
    ids=["agent", "chat", "question", "events", "settings", "tools"],
)
def test_every_name_is_on_its_page(page, names):
    assert [name for name in names if f"`{name}`" not in (DOCS / page).read_text()] == []


@pytest.mark.parametrize("path", [README, *sorted(DOCS.rglob("*.md"))], ids=lambda path: path.name)
def test_links_lead_somewhere_and_the_readme_leads_to_each_page(path):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", path.read_text(), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
    assert path == README or f"({path.relative_to(ROOT)})" in README.read_text()
