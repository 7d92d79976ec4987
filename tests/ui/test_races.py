"""Answers that come late, and updates that come while the user is in the middle of something."""

import re

from playwright.sync_api import expect

from tests.rig.chats import run_of, script, start
from tests.rig.hub import eventually
from tests.rig.transcripts import Script
from tests.ui.browser import Delay, button, link, navigate, row


def task(hub):
    return hub.get("/api/board/task/TASK-001", project=hub.project)


def long_chat(visitor):
    transcript = Script.under(visitor.hub.claude_dir)
    for n in range(100):
        transcript.turn(f"prompt {n}.", f"reply {n}.")
    page = visitor.open(f"/chats/{transcript.sdk_uuid}")
    expect(page.get_by_text("reply 99.")).to_be_in_viewport()
    return transcript, page


def test_the_boards_project_does_not_follow_to_the_next_page(hub, board, visitor):
    page = visitor.open("/board")
    expect(page).to_have_url(re.compile("project="))
    link(page, "Chats").click()
    expect(page.get_by_label("Search all chats")).to_be_visible()
    assert page.url == f"{hub.url}/chats"


def test_news_of_projects_moves_no_card_under_the_pointer(hub, board, visitor):
    for title in ("Upper", "Lower"):
        board("create", title=title)
    page = visitor.open("/board")
    row(page, "Lower").hover()
    place = row(page, "Lower").bounding_box()
    board("move", task_id="TASK-001", to="blocked", force=True)
    expect(button(page, "Order held under your pointer")).to_be_visible()

    projects = Delay(page, "GET /api/projects")
    page.evaluate("dispatchEvent(new Event('focus'))")
    projects.wait()
    projects.release()
    assert row(page, "Lower").bounding_box() == place


def test_a_moves_late_answer_does_not_undo_a_later_change(hub, board, visitor):
    board("create", title="Before")
    page = visitor.open("/board")
    row(page, "Before").focus()
    move = Delay(page, "POST /api/board/move")
    page.keyboard.type("ml")
    page.keyboard.press("Control+Enter")
    move.wait()
    hub.patch("/api/board/task/TASK-001", {"title": "After"}, project=hub.project)
    expect(row(page, "After")).to_be_visible()
    move.release()
    expect(page.locator("#toast")).to_contain_text("Moved")
    expect(page.locator(".card-title")).to_have_text(["After"])


def test_what_is_typed_during_a_save_is_kept(hub, board, visitor):
    board("create", title="Old")
    page = visitor.open("/board/TASK-001")
    button(page, "Edit").click()
    title, save = page.get_by_label("Title", exact=True), Delay(page, "PATCH")
    title.fill("New")
    title.press("Enter")
    title.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("heading", name="New")).to_be_visible()
    assert save.asked == 1
    title.fill("Newer")
    save.wait()
    save.release()

    expect(title).to_have_value("Newer")
    expect(page.get_by_role("alert")).to_have_count(0)
    title.press("Enter")
    expect(title).to_have_count(0)
    assert task(hub)["title"] == "Newer"


def test_a_work_log_entry_is_added_once_and_the_next_is_kept(hub, board, visitor):
    board("create", title="Logged")
    page = visitor.open("/board/TASK-001")
    entry, log = page.get_by_label("Add to the work log"), Delay(page, "POST /api/board/log")
    entry.fill("First")
    entry.press("Enter")
    entry.press("Enter")
    assert log.asked == 1
    entry.fill("Second")
    log.wait()
    log.release()
    expect(entry).to_have_value("Second")
    entry.press("Enter")
    expect(entry).to_have_value("")
    assert [it["text"] for it in task(hub)["work_log"]] == ["First", "Second"]


def test_a_late_answer_does_not_take_the_user_back_to_the_board(hub, board, visitor):
    page = visitor.open("/board/new")
    create = Delay(page, "POST /api/board/create")
    page.get_by_label("Title", exact=True).fill("Slow")
    button(page, "Create task").click()
    create.wait()
    navigate(page, "/")
    create.release()
    expect(page.locator("#toast")).to_contain_text("Created TASK-001")
    assert page.evaluate("location.pathname") == "/"


def test_a_chat_opened_in_mid_reply_shows_the_reply_from_its_start(rig, hub, visitor):
    page = visitor.open()
    words = " ".join(f"w{n}" for n in range(900))
    chat = start(hub, script(f"slow 200 say Starting {words}"))
    eventually(lambda: "w1" in run_of(hub, chat)["text"], 90)
    expect(page.locator(".row")).to_have_count(1)
    run = Delay(page, "/run$")
    navigate(page, f"/chats/{chat}")
    run.wait()
    later = len(run_of(hub, chat)["text"].split())
    expect(page.locator(".reply")).to_contain_text(f"w{later}")

    run.release()
    expect(page.locator(".reply")).to_contain_text(
        f"Starting {words.partition(f' w{later} ')[0]} w{later}"
    )


def test_a_redraw_does_not_undo_a_scroll_that_has_just_begun(visitor):
    _, page = long_chat(visitor)
    # The browser tells of a scroll only at its next frame.
    page.get_by_role("region", name="Conversation").evaluate(
        """it => {
            it.scrollTop -= 300;
            history.replaceState(null, "", "?q=redraw");
            dispatchEvent(new Event("popstate"));
        }"""
    )
    expect(button(page, "Latest")).to_be_visible()


def test_text_that_shrinks_as_the_composer_grows_is_no_scroll_by_the_user(visitor):
    transcript, page = long_chat(visitor)
    page.get_by_role("region", name="Conversation").evaluate(
        """it => {
            it.querySelector(".page:last-of-type > .reply:last-child").hidden = true;
            it.scrollTop; // the browser moves the position up to the new end
            document.querySelector(".dock").style.height = "300px";
        }"""
    )
    transcript.turn("more", "an addition")
    expect(page.get_by_text("an addition")).to_be_in_viewport()


def test_a_reader_left_scrolled_up_stops_collecting_messages(visitor):
    transcript, page = long_chat(visitor)
    page.get_by_text("reply 90.").evaluate("it => it.scrollIntoView()")
    expect(button(page, "Latest")).to_be_visible()
    later = button(page, "Later messages")
    for batch in range(6):
        for n in range(35):
            transcript.turn("more", f"addition {batch}.{n}.")
        expect(page.get_by_text(f"addition {batch}.34.").or_(later).first).to_be_attached()
    expect(later).to_be_attached()
    assert page.locator(".reply", has_text="addition").count() < 150
    button(page, "Latest").click()
    expect(page.get_by_text("addition 5.34.")).to_be_in_viewport()
