"""The Changes view: reading, commenting and merging."""

from playwright.sync_api import expect

from tests.rig.controlled import ControlledClaude
from tests.rig.hub import eventually
from tests.rig.repository import Repository
from tests.rig.stand_ins import assistant, user
from tests.ui.browser import MARKUP, PHONE, button, check_access, link, navigate

TIDES = "def tide(hour):\n    return hour * 2\n"


def comment(view, line, text):
    button(view, f"Add a comment on {line}").click()
    view.page.keyboard.type(text)


def test_from_a_card_to_a_merged_commit(hub, board, stand_in, visitor):
    repo = Repository(hub.project, hub.env)
    side = repo.worktree("tides")
    side.commit({"tides.py": TIDES, "a.py": f"x = '{MARKUP}'\n", "map.png": b"\0"}, "Add tides")
    process = stand_in(cwd=side.path).append(user("Add tides"), assistant("Done")).status("idle")
    session = hub.wait_agent(pid=process.pid)["session_id"]
    task = board("create", title="Show the tides")["id"]
    board("move", task_id=task, to="in_progress", agent_session=session)

    page = visitor.open(f"/board?project={hub.project}")
    page.locator(".card").get_by_role("link", name="Changes: +3 −1").click()
    view = page.get_by_role("dialog", name="Changes of")
    expect(view).to_contain_text(MARKUP)
    comment(view, "tides.py:2", "Why twice?")
    check_access(page)
    page.reload()
    expect(view.get_by_role("textbox", name="Comment on tides.py:2")).to_have_value("Why twice?")

    visitor.excuse("409")
    expect(button(view, "Merge into main")).to_be_enabled()
    start, head = repo.head(), side.commit({"tides.py": TIDES.replace("2", "3")})
    button(view, "Merge into main").click()
    expect(view.get_by_role("alert")).to_contain_text("has moved")
    assert repo.head() == start
    button(view, "Refresh").click()
    expect(view).to_contain_text("tides.py:2 is not in this diff")
    button(view, "Discard the comment").click()

    button(view, "Merge into main").press("Enter")
    expect(page.locator("#toast")).to_contain_text("Typing decides nothing")
    button(view, "Merge into main").click()
    button(view, f"Complete {task}").click()
    expect(view).to_contain_text(f"Completed {task}")
    assert repo.head() == head
    expect(button(view, "Remove the worktree")).to_be_disabled()
    page.set_viewport_size(PHONE)
    check_access(page)
    process.exit()
    button(view, "Remove the worktree").click()
    eventually(lambda: not side.path.exists())


def test_comments_reach_the_real_agent_as_one_prompt(rig, hub, board, visitor):
    claude = ControlledClaude(hub, rig)
    claude.send('SCRIPT: tool Bash {"command": "echo y = 2 > a.py"} ;; say done')
    claude.terminal.choose(claude.DIALOG)
    claude.becomes("idle", last_reply="done")

    page = visitor.open()
    link(page, "Changes: +1 −1").click()
    view = page.get_by_role("dialog", name="Changes of")
    comment(view, "a.py:1", "Why y?\nKeep the name.")
    comment(view, "a.py, removed line 1", "This was fine.")
    page.keyboard.press("Escape")
    navigate(page, f"/chats/{claude.id}")
    link(page, "Changes +1 −1").click()
    expect(button(view, "Merge into main")).to_have_count(0)
    button(view, "Send 2 comments").click()
    expect(view).to_contain_text("The agent has your comments.")
    expect(view.get_by_role("textbox")).to_have_count(0)
    [_, prompt] = claude.prompts()
    assert "a.py:1\n> y = 2\nWhy y?\nKeep the name." in prompt
    assert "a.py, removed line 1\n> x = 1\nThis was fine." in prompt
