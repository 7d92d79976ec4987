"""Replying to, interrupting, ending and resuming a real terminal from the page."""

import pytest
from playwright.sync_api import expect

from tests.rig.controlled import ControlledClaude
from tests.rig.hub import eventually
from tests.rig.real_claude import claude_binary
from tests.ui.browser import PHONE, button, check_access, link, navigate


@pytest.fixture
def hub(unstarted_hub, rig, own_tmux):
    """A hub that finds `claude` on its PATH, and opens windows in a tmux of its own."""
    env = unstarted_hub.env
    env["PATH"] = f"{claude_binary().parent}:{env['PATH']}"
    return unstarted_hub.start()


def test_a_terminal_is_run_from_its_row_its_drawer_its_chat_and_its_card(hub, rig, board, visitor):
    claude = ControlledClaude(hub, rig)
    page = visitor.open()
    row, drawer = page.locator(f'.row[data-id="{claude.id}"]'), page.get_by_role("dialog")
    row.hover()
    expect(button(row, "Interrupt")).to_have_count(0)
    link(row, "Write to it").click()
    reply = drawer.get_by_label("Reply")
    expect(reply).to_be_focused()
    reply.fill("SCRIPT: until /never say Thinking aloud")
    reply.press("Enter")
    expect(reply).to_have_value("")
    expect(button(drawer, "Interrupt")).to_be_visible()
    reply.fill("/not a command")
    expect(button(drawer, "Run as a command")).to_be_visible()
    reply.press("Enter")
    expect(drawer.get_by_role("listitem")).to_contain_text("waits for the turn under way")
    check_access(page)
    page.keyboard.press("Escape")
    row.hover()
    expect(link(row, "1 queued")).to_be_visible()
    button(row, "Interrupt").click()
    eventually(lambda: claude.prompts()[-1] == "\\/not a command")

    claude.becomes("idle")
    navigate(page, f"/chats/{claude.id}")
    reply = page.get_by_label("Reply")
    reply.fill(claude.asks_to_touch("made"))
    reply.press("Enter")
    expect(page.get_by_text("waits until the dialog is answered")).to_be_visible()
    expect(button(page, "Interrupt")).to_have_count(0)
    expect(reply).to_have_value("")
    reply.fill("1")
    reply.press("Enter")
    expect(page.locator(".pending-prompts")).to_contain_text("waits for a permission")
    size = page.viewport_size
    page.set_viewport_size(PHONE)
    check_access(page)
    page.set_viewport_size(size)
    button(page.locator(".pending-prompts"), "Edit").click()
    expect(reply).to_have_value("1")
    assert (claude.pending(), claude.decisions()) == ([], {})

    task = board("create", title="Tide tables")["id"]
    board("move", task_id=task, to="in_progress", agent_session=claude.id)
    navigate(page, f"/board?project={hub.project}")
    card = page.locator(".card")
    card.hover()
    button(card, "End session").dblclick()
    expect(button(card, "End it?")).to_be_visible()
    assert claude.agent()["lifecycle"] == "waiting"
    button(card, "End it?").click(delay=500)
    claude.becomes("ended")
    navigate(page, f"/chats/{claude.id}")
    button(page, "Resume").click()
    expect(button(page, "Jump to terminal")).to_be_visible()
    expect(page.get_by_placeholder("Reply in its terminal")).to_have_value("1")


def test_the_drawer_says_why_nothing_can_be_sent(hub, stand_in, visitor):
    stand_in().status("idle", name="Elsewhere")
    page = visitor.open(f"/?session={hub.wait_agent(title='Elsewhere')['session_id']}")
    expect(page.get_by_role("dialog")).to_contain_text("It does not run in tmux")
    expect(page.get_by_label("Reply")).to_have_count(0)
