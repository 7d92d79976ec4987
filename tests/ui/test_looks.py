"""Every page with a dozen agents and with none, in both themes and at both widths."""

import pytest
from playwright.sync_api import expect

from tests.ui.browser import DESKTOP, PHONE, Visitor, check_access, navigate
from tests.ui.demo import demo

# Colour depends only on the theme and layout only on the width, so two pairs cover the four.
LOOKS = pytest.mark.parametrize(("theme", "size"), [("light", PHONE), ("dark", DESKTOP)])


def visit(visitor, pages):
    page = visitor.open()
    for path, sign in pages.items():
        navigate(page, path)
        expect(page.locator(sign).first).to_be_visible()
        check_access(page)
    visitor.context.close()
    assert not visitor.complaints


@pytest.fixture(scope="module")
def busy():
    with demo() as made:
        yield made


@LOOKS
def test_with_no_agent(browser, hub, theme, size):
    pages = {
        "/": "text=No agent is running",
        "/chats": "text=No chats yet",
        "/chats/new": "text=A chat needs a project",
        "/board": "text=No project yet",
        "/usage": "text=Nothing was used",
    }
    visit(Visitor(browser, hub, size, color_scheme=theme), pages)


@LOOKS
def test_with_a_dozen_agents(browser, busy, theme, size):
    chat, task = f"/chats/{busy.featured.id}", f"/board/TASK-001?project={busy.project}"
    sha = busy.repositories["tides"].head()
    pages = {
        "/?finished=1": ".question .primary[aria-disabled=false]",
        f"/?session={busy.rival.id}": "dialog >> text=Last reply",
        "/chats?q=harbour": "mark",
        chat: ".round .tag",
        f"{chat}/trace": ".timeline",
        f"{chat}/ledger": "pre span",
        f"/board?project={busy.project}": ".owner",
        task: "dialog .prose:not(.plain)",
        f"{task}&tab=commits&sha={sha}&file=tides/table.py": ".diff",
        f"{task}&tab=decisions": ".outline",
        "/usage": ".plot .usage-bar",
    }
    visit(Visitor(browser, busy.hub, size, color_scheme=theme), pages)
