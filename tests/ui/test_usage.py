"""The usage page, and costs and limits on the other pages."""

import time

from playwright.sync_api import expect

from tests.rig.board import Board
from tests.rig.hub import eventually
from tests.rig.spending import report_limit, spend
from tests.rig.stand_ins import user
from tests.rig.transcripts import Script
from tests.ui.browser import MARKUP, check_access, link, navigate

# It costs $5 for a million input tokens, so `spend(200, OPUS)` is a dollar.
OPUS = "claude-opus-4-7"


def test_the_page_follows_spending_and_filters_it_by_time_and_project(hub, stand_in, visitor):
    old, long_ago = Script.under(hub.claude_dir, "/code/old"), time.time() - 40 * 86_400
    for record in (user("go", at=long_ago), spend(2000, OPUS, at=long_ago)):
        old.record(record["type"], **record)
    board, agent = Board(hub), stand_in().status("busy")
    name, task = hub.wait_agent(pid=agent.pid)["session_id"], board.create("Mend the table")
    board.move(task, "in_progress", by=name)
    moved = time.time()
    eventually(lambda: time.time() > moved + 0.002)
    agent.append(user("go"), spend(200, OPUS))

    page = visitor.open("/usage")
    total = page.locator(".usage-figures b").first

    def line(table, text):
        return page.get_by_role("region", name=table).get_by_role("row").filter(has_text=text)

    expect(total).to_have_text("$1.00")
    expect(page.locator(".usage-figures")).to_contain_text("estimate at list prices")
    agent.append(spend(400, OPUS), spend(1, MARKUP))
    expect(total).to_have_text("$3.00+")
    expect(page.locator(".notice.warn")).to_contain_text(f"No price is known for {MARKUP}")
    expect(line("By model", MARKUP)).to_contain_text("N/A")
    expect(line("By agent", "Claude")).to_contain_text("$3.00+")
    check_access(page)

    link(page, "90 days").click()
    expect(total).to_have_text("$13.00+")
    expect(page.locator(".plot .usage-bar")).to_have_count(2)
    expect(line("By task", "Outside any task")).to_contain_text("$10.00")
    link(line("By project", "$3.00+"), "project").click()
    expect(total).to_have_text("$3.00+")
    line("By task", "Mend the table").get_by_role("link").click()
    expect(page.get_by_role("dialog")).to_contain_text("$3.00+ estimate at list prices")
    navigate(page, f"/chats/{name}")
    expect(page.locator(".cost")).to_have_text("$3.00+ est.")


def test_home_shows_a_limit_as_it_rises(hub, visitor):
    page, later = visitor.open(), time.time() + 3 * 3600 + 600
    limits = page.get_by_role("list", name="Limits")
    report_limit(hub, 42, resets_at=later)
    expect(limits).to_contain_text("Claude Code 5-hour42% used")
    expect(limits).to_contain_text("in 3 h")
    report_limit(hub, 93, resets_at=later)
    expect(limits).to_contain_text("93% used, near the limit")
    check_access(page)
