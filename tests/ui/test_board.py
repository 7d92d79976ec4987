"""The board and a task's dialog."""

import re

from playwright.sync_api import expect

from tests.rig.board import Board
from tests.rig.chats import script, tool
from tests.rig.repository import Repository
from tests.rig.stand_ins import assistant, user
from tests.ui.browser import MARKUP, button, check_access, drag, link, row


def stored(hub, task_id="TASK-001"):
    return hub.get(f"/api/board/task/{task_id}", project=hub.project)


def column(page, label):
    return page.get_by_role("region", name=re.compile(f"^{label}$", re.I))


def test_a_task_is_made_by_form_and_moved_by_pointer_and_by_keys(hub, board, visitor):
    page = visitor.open("/board")
    expect(page.get_by_text("No tasks yet")).to_be_visible()
    page.keyboard.press("c")
    page.get_by_label("Title", exact=True).fill(MARKUP)
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.keyboard.press("c")
    expect(page.get_by_label("Title", exact=True)).to_have_value(MARKUP)
    page.get_by_label("Priority").select_option("P0")
    check_access(page)
    button(page, "Create task").click()

    card = row(page, MARKUP)
    expect(card).to_contain_text("P0")
    drag(card, column(page, "In progress"))
    expect(row(column(page, "In progress"), MARKUP)).to_be_visible()
    assert stored(hub)["status"] == "in_progress"

    card.focus()
    page.keyboard.type("ml")
    page.keyboard.press("Control+Enter")
    expect(row(column(page, "Testing"), MARKUP)).to_be_focused()
    page.keyboard.type("mlll")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("dialog", name="was not moved")).to_be_visible()
    assert stored(hub)["status"] == "testing"
    button(page, "Move anyway").click()
    expect(row(column(page, "Archive"), MARKUP)).to_be_visible()
    visitor.excuse("status of 409")


def test_the_dialog_is_centred_and_never_drops_an_edit(hub, board, visitor):
    board("create", title="Old title", body="Some **body**")
    page = visitor.open("/board")
    link(page, "Old title").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("strong", has_text="body")).to_be_visible()
    box = dialog.bounding_box()
    assert (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) == (720, 450)
    expect(button(dialog, "Open originating chat")).to_be_disabled()
    expect(dialog).to_contain_text(stored(hub)["no_origin_reason"])
    page.mouse.click(10, 10)
    expect(dialog).to_have_count(0)

    page.go_forward()
    button(dialog, "Edit").click()
    page.get_by_label("Title", exact=True).fill("New title")
    for _ in range(3):
        page.keyboard.press("Escape")
    page.mouse.click(10, 10)
    expect(dialog).to_contain_text("unsaved changes")
    check_access(page)
    page.go_back()
    expect(dialog).to_have_count(0)
    page.go_forward()
    expect(page.get_by_label("Title", exact=True)).to_have_value("New title")

    change = {"title": "Their title", "priority": "P0"}
    hub.patch("/api/board/task/TASK-001", change, project=hub.project)
    expect(dialog.get_by_role("alert")).to_contain_text("Their title")
    page.get_by_label("Title", exact=True).press("Enter")
    expect(page.get_by_label("Title", exact=True)).to_have_value("New title")
    assert stored(hub)["title"] == "Their title"
    button(dialog, "Replace theirs with mine").click()
    expect(dialog.get_by_role("heading", name="New title")).to_be_visible()
    assert stored(hub)["priority"] == "P0"
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)


def test_a_task_leads_to_its_owner_commits_history_and_transcript(hub, board, visitor, stand_in):
    agent = stand_in().status("busy", name="worker").append(user("worker"), assistant("My words"))
    session = hub.wait_agent(title="worker")["session_id"]
    board("create", title="Change x", agent_session=session)
    board("move", task_id="TASK-001", to="in_progress", agent_session=session)
    repository = Repository(hub.project, hub.env)
    repository.write("a.py", "x = 2\n")
    repository.git("commit", "-m", "Set x", "a.py")
    report = {"sha": repository.head(), "agent_session": session}
    hub.post("/api/git/commit", report, project=hub.project)
    page = visitor.open("/board")
    card = row(page, "Change x")
    expect(card).to_contain_text("Working")
    agent.kill()
    expect(card).to_contain_text("Dead")
    check_access(page)

    link(card, "Change x").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".facts > div", has_text="Created by")).to_contain_text("worker")
    expect(dialog.locator(".facts > div", has_text="Contributors")).to_contain_text("worker")
    dialog.get_by_label("Add to the work log").fill("Looked at it")
    button(dialog, "Add").click()
    expect(dialog.get_by_role("listitem").last).to_contain_text("Looked at it")
    dialog.get_by_role("link", name="Commits").click()
    link(dialog, "a.py").click()
    expect(dialog.locator(".diff .added")).to_contain_text("x = 2")
    link(dialog, "History").click()
    expect(dialog.get_by_role("listitem").last).to_contain_text("created the task")
    link(dialog, "Transcript").click()
    expect(dialog.locator(".reply")).to_contain_text("My words")
    button(dialog, "Release now").click()
    expect(dialog.get_by_label("Status")).to_have_value("icebox")
    link(dialog, "Open originating chat").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("worker")


def test_a_hand_edit_shows_at_once_and_a_broken_file_names_its_line(hub, board, visitor):
    file = hub.project / board("create", title="By hand")["path"]

    def save(old, new):
        # In one step: a file caught empty would show as broken too.
        scratch = hub.root / "edited"
        scratch.write_text(file.read_text().replace(old, new))
        scratch.replace(file)

    page = visitor.open("/board")
    expect(row(page, "By hand")).to_be_visible()
    save("status: icebox", "status: blocked")
    expect(row(column(page, "Blocked"), "By hand")).to_be_visible()

    save("status: blocked", "status: [blocked")
    expect(page.locator(".card")).to_contain_text(re.compile(r"Line \d+"))
    page.locator(".card").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(file.name)
    expect(button(page, "Edit")).to_have_count(0)
    visitor.excuse("status of 404")  # of what the dialog was still fetching
    file.unlink()
    expect(page.locator(".card")).to_have_count(0)
    expect(page.get_by_text("This task's file has been removed.")).to_be_visible()


def test_an_overdue_task_says_so(hub, visitor):
    board, why = Board(hub), "It has been in icebox for over 30 days."
    board.configure("swimlanes: [core]")
    board.write("TASK-001-x.md", "---\ntitle: Forgotten\ncreated: 2020-01-01\n---\n")
    page = visitor.open("/board")
    expect(row(page, "Forgotten").get_by_text("overdue")).to_have_attribute("title", why)
    link(page, "Forgotten").click()
    expect(page.get_by_role("dialog")).to_contain_text(why)


def test_an_agent_writes_a_task_from_a_prompt(rig, hub, board, visitor):
    page = visitor.open("/board/new")
    link(page, "Agent").click()
    page.get_by_label("What should the task achieve?").fill(script("say Nothing to do"))
    button(page, "Start the agent").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("without")

    create = tool("mcp__agent-hub__cos_task_create", title="Written by an agent")
    page.get_by_label("What should the task achieve?").fill(script(create))
    button(page, "Start the agent").click()
    dialog = page.get_by_role("dialog", name="Written by an agent")
    expect(dialog.locator(".facts > div", has_text="Created by")).to_contain_text("for the user")
    expect(link(dialog, "Open originating chat")).to_be_visible()
