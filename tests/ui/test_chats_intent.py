"""The Chats page keeps the user's words, asks before it trusts, and shows what was looked for."""

import json
import signal

from playwright.sync_api import expect

from tests.rig.chats import add_project, run_of, script, start, tool
from tests.rig.hub import eventually
from tests.rig.transcripts import Script
from tests.ui.browser import PHONE, ask, button, check_access, link, navigate
from tests.ui.test_chats import open_chat

MARKED_IN_SIGHT = """() => [...CSS.highlights.get("searched") ?? []].flatMap(range => {
    const [it, view] = [range, document.querySelector(".scroller")].map(
        each => each.getBoundingClientRect());
    return it.top >= view.top && it.bottom <= view.bottom ? [`${range}`] : [];
})"""


def test_a_stop_and_a_kill_keep_the_reply_and_the_queued_prompts(rig, hub, visitor):
    def reply(text):
        page.get_by_label("Reply").fill(text)
        page.keyboard.press("Enter")
        expect(page.get_by_label("Reply")).to_have_value("")

    words = " ".join(f"w{n}" for n in range(900))
    chat = start(hub, script(f"slow 200 say Alpha {words}"))
    page = visitor.open(f"/chats/{chat}")
    said = page.get_by_role("region", name="Conversation").locator(".reply")
    waiting = page.get_by_role("list", name="Prompts").get_by_role("listitem")
    expect(said).to_contain_text("Alpha w0 w1")
    for text in (script(f"slow 200 say Beta {words}"), "to change", "to drop"):
        reply(text)
    expect(waiting).to_contain_text(["Queued"] * 3)
    button(page, "Stop").click()
    expect(waiting).to_contain_text(["Not sent"] * 3)
    expect(said).to_contain_text(["Alpha w0 w1"])
    page.reload()
    expect(said).to_have_count(1)
    expect(said).to_contain_text("Alpha w0 w1")
    check_access(page)

    button(waiting.last, "Discard").click()
    expect(waiting).to_have_count(2)
    button(waiting.first, "Send again").click()
    expect(said.last).to_contain_text("Beta w0 w1 w2 w3")
    page.get_by_label("Reply").fill("typed")
    button(waiting, "Edit").click()
    expect(page.get_by_label("Reply")).to_have_value("typed\n\nto change")
    page.keyboard.press("Enter")
    expect(waiting).to_contain_text("Queued")

    visitor.excuse("net::ERR_")
    hub.stop(signal.SIGKILL)
    page.close()
    hub.start()
    page = visitor.open(f"/chats/{chat}")
    expect(page.get_by_role("listitem").filter(has_text="to change")).to_contain_text("Not sent")
    expect(page.locator(".reply")).to_contain_text(["Alpha w0", "Beta w0"])
    expect(page.get_by_role("alert")).to_contain_text("cut short")
    reply(script("say Gamma"))
    expect(page.locator(".reply")).to_contain_text(["Alpha w0", "Beta w0", "Gamma"])
    expect(page.locator(".reply")).to_have_count(3)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_trust_is_asked_once_and_typing_does_not_answer(rig, hub, visitor):
    record = rig.home / ".claude.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"projects": {}}))
    add_project(hub)
    page = visitor.open("/chats/new")
    page.set_viewport_size(PHONE | {"height": 500})
    question = page.get_by_role("region", name="Trust")
    expect(question).to_contain_text(str(hub.project))
    page.get_by_label("Prompt").fill(script("say Hello"))
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    check_access(page)
    button(question, "Trust this project").press("Enter")
    assert hub.get("/api/cognition/trust", project=hub.project)["trusted"] is None

    button(question, "Run without them").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    page.reload()
    expect(page.get_by_text("Chats run without the hooks")).to_be_visible()
    expect(question).to_have_count(0)
    button(page, "Start chat").click()
    expect(page.locator(".reply")).to_contain_text("Hello")
    page.get_by_label("Reply").fill("more")
    button(page, "Trust this project").click()
    eventually(lambda: hub.get("/api/cognition/trust", project=hub.project)["trusted"])


def test_drafts_outlive_navigation_and_the_ledger_overwrites_none(rig, hub, visitor):
    question = ask("Which database?", "Storage", "SQLite", "None")
    chat = start(hub, script(tool("AskUserQuestion", questions=[question])))
    page = visitor.open("/chats/new")
    page.get_by_label("Prompt").fill("My own words")
    navigate(page, f"/chats/{chat}")
    page.get_by_role("radio", name="SQLite").check()
    button(page, "Answer").click()
    page.get_by_label("Reply").fill("Half\na reply")
    link(page, "Show the outline").click()
    button(page, "Start a chat").click()

    expect(page.get_by_label("Prompt")).to_have_value("My own words")
    button(page, "Add it below").click()
    assembled = hub.get(f"/api/ledger/{chat}/assemble")["prompt"]
    expect(page.get_by_label("Prompt")).to_have_value(f"My own words\n\n{assembled}")
    page.goto(f"{hub.url}/chats/{run_of(hub, chat)['sdk_uuid']}")
    expect(page.get_by_label("Reply")).to_have_value("Half\na reply")


def test_a_hit_deep_in_a_long_message_is_in_sight_and_counts_go_on(hub, visitor):
    hay = "\n\n".join(f"Paragraph {n}" for n in range(150))
    transcript = Script.under(hub.claude_dir)
    transcript.turn("first", f"{hay}\n\nA **Needle** here\n\n{hay}\n\n{hay}")
    for n in range(149):
        transcript.turn(f"prompt {n}", "hay")
    page = open_chat(visitor, transcript)
    eventually(lambda: hub.get("/api/search", q="needle")["hits"])
    page.get_by_label("Search all chats").fill("needle")
    page.get_by_role("link", name="A Needle here").click()
    expect(page.locator(".target strong")).to_be_in_viewport()
    eventually(lambda: page.evaluate(MARKED_IN_SIGHT) == ["Needle"])

    transcript.turn("one more")
    expect(page.get_by_text("151 prompts")).to_be_visible()
    page.keyboard.press("t")
    expect(page.get_by_role("heading", name="Steps")).to_be_visible()
    transcript.turn("and another")
    expect(page.locator(".chat-facts")).to_contain_text("152 prompts")


def test_a_search_reaches_every_title(hub, visitor):
    for n in range(15):
        Script.under(hub.claude_dir).turn(f"Harbour {n}")
    eventually(lambda: hub.get("/api/cognition/chats", q="harbour")["total"] == 15)
    page = visitor.open("/chats?q=arbour")
    expect(page.locator(".chat-row:not(:has(.snippet))")).to_have_count(15)
