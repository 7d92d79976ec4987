"""The list, the reader, the composer, the trace and the ledger."""

import re

from playwright.sync_api import expect

from tests.rig.chats import add_project, script, start, tool
from tests.rig.hub import eventually
from tests.rig.real_codex import CodexRig
from tests.rig.transcripts import Script
from tests.ui.browser import MARKUP, ask, button, check_access, copied, link


def open_chat(visitor, transcript, rest=""):
    hub, path = visitor.hub, f"/api/cognition/chat/{transcript.sdk_uuid}"
    eventually(lambda: hub.request("GET", path).status == 200)
    return visitor.open(f"/chats/{transcript.sdk_uuid}{rest}")


def test_a_new_chat_streams_can_be_stopped_and_goes_on(rig, hub, visitor):
    add_project(hub)
    page = visitor.open("/chats/new")
    roles = hub.get("/api/cognition/roles")["roles"]
    expect(page.get_by_label("Role").locator("option")).to_have_count(len(roles) + 1)
    page.get_by_label("Role").select_option(roles[0])
    page.get_by_label("Model").select_option("haiku")
    words = " ".join(f"w{n}" for n in range(600))
    page.get_by_label("Prompt").fill(script(f"slow 200 say **Starting** {words} the-end"))
    check_access(page)
    button(page, "Start chat").click()

    reply = page.locator(".reply")
    expect(reply.locator("strong")).to_have_text("Starting")
    expect(reply).to_contain_text("w3")
    button(page, "Stop").click()
    expect(page.get_by_text("You stopped the last turn.")).to_be_visible()
    expect(reply).not_to_contain_text("the-end")

    page.get_by_label("Reply").fill(script("say Second answer"))
    page.keyboard.press("Enter")
    expect(page.locator(".page .reply").last).to_contain_text("Second answer")
    expect(page.locator(".reply", has_text="Second answer")).to_have_count(1)
    expect(page.get_by_label("Reply")).to_have_value("")
    expect(page.locator(".chat-facts")).to_contain_text("haiku")
    check_access(page)


def test_a_terminals_chat_is_followed_live_with_diffs_subagents_and_a_trace(rig, hub, visitor):
    file = hub.project / "a.py"
    file.write_text("x = 1\n")
    plan = {"description": "Look around", "prompt": "Look", "run_in_background": False}
    claude = rig.interactive("--allowedTools", "Read,Edit,Agent")
    page = visitor.open(f"/chats/{hub.wait_agent(lifecycle='idle')['session_id']}")
    expect(page.get_by_text("No messages yet")).to_be_visible()
    claude.prompt(
        script(
            tool("Read", file_path=str(file)),
            tool("Edit", file_path=str(file), old_string="x = 1", new_string="x = 2"),
            tool("Agent", **plan),
            "say Finished",
        )
    )

    expect(page.locator(".reply", has_text="Finished")).to_be_visible()
    expect(page.locator(".diff")).to_have_count(0)
    page.get_by_role("button", name=re.compile("^Edit")).click()
    expect(page.locator(".diff .removed")).to_contain_text("x = 1")
    expect(page.locator(".diff .added")).to_contain_text("x = 2")
    page.get_by_role("button", name="Agent Look around").click()
    expect(page.get_by_role("group", name="Subagent").locator(".reply")).to_contain_text("ok")
    expect(button(page, "Fork and send")).to_be_visible()
    check_access(page)

    link(page, "Trace").click()
    expect(page.get_by_role("region", name="Timeline").get_by_role("link")).to_have_count(3)
    check_access(page)
    page.get_by_role("switch", name="raw events").check()
    expect(page.get_by_role("heading", name="Raw events")).to_be_visible()
    page.get_by_role("switch", name="raw events").uncheck()
    page.locator(".step-tool", has_text=re.compile("Edited.*a.py")).click()
    expect(page.locator(".target .diff")).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_role("heading", name="Steps")).to_be_visible()


def test_rounds_show_in_the_chat_and_assemble_into_a_prompt(rig, hub, visitor):
    prompt = script(
        tool("AskUserQuestion", questions=[ask("Which database?", "Storage", "SQLite", "None")]),
        tool("AskUserQuestion", questions=[ask("Which lint rules?", "Style", "All", "Few")]),
    )
    session_id = start(hub, prompt)
    page = visitor.open(f"/chats/{session_id}")
    page.get_by_role("radio", name="SQLite").check()
    button(page, "Answer").click()
    expect(page.locator(".round")).to_have_text(re.compile("E1.*Which database.*SQLite.*storage"))
    expect(page.get_by_role("radio", name="Few")).to_be_visible()
    page.get_by_label("Another answer").fill(f"All but E501 {MARKUP}")
    button(page, "Answer").click()
    expect(page.locator(".round").nth(1)).to_contain_text("E2")
    expect(page.locator(".round").nth(1)).not_to_contain_text("E1")

    link(page, "Show the outline").last.click()
    expect(page.locator(".outline h3")).to_have_text(["storage", "style"])
    expect(page.locator(".outline")).to_contain_text(MARKUP)
    expect(button(page, "Start a chat")).to_have_count(0)
    check_access(page)
    button(page, "E501 is no citation").click()
    button(page, "Copy").click()
    assembled = hub.get(f"/api/ledger/{session_id}/assemble")["prompt"]
    assert copied(page) == assembled
    button(page, "Start a chat").click()
    expect(page.get_by_label("Prompt")).to_have_value(assembled)


def test_a_codex_chat_starts_asks_and_goes_on(hub, visitor):
    add_project(hub)
    with CodexRig(hub.user_home, hub.project):
        page = visitor.open("/chats/new")
        page.get_by_role("radio", name="Codex").check()
        page.get_by_label("Prompt").fill("ask: touch made")
        button(page, "Start chat").click()
        expect(page.locator(".question-box")).to_contain_text("touch made")
        page.locator(".question-box").get_by_role("button", name="Allow").first.click()
        expect(page.locator(".reply").last).to_contain_text("done")
        assert (hub.project / "made").exists()
        page.get_by_label("Reply").fill("more")
        page.get_by_label("Reply").press("Control+Enter")
        expect(page.locator(".reply").last).to_contain_text("echo: more")


def test_markup_and_remote_images_stay_text(hub, visitor):
    transcript = Script.under(hub.claude_dir)
    transcript.prompt(MARKUP)
    transcript.call("Bash", {"command": MARKUP})
    transcript.result(MARKUP)
    transcript.raw(b"{broken\n")
    transcript.reply(f"{MARKUP} ![chart](http://images.invalid/a.png)\n\n|a|\n|--:|\n|1|")
    page = open_chat(visitor, transcript)

    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".prompt")).to_contain_text(MARKUP)
    expect(page.locator(".reply")).to_contain_text(f"{MARKUP} [image: chart]")
    expect(page.locator(".reply td")).to_have_css("text-align", "right")
    page.get_by_role("button", name="Bash").click()
    expect(page.get_by_role("group", name="Result")).to_have_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)
    expect(page.get_by_text("1 line not parsed")).to_be_visible()


def test_the_tail_is_followed_only_from_the_end(hub, visitor):
    transcript = Script.under(hub.claude_dir)
    for n in range(600):
        transcript.turn(f"prompt {n}.", f"reply {n}.")
    page = open_chat(visitor, transcript)
    expect(page.get_by_text("reply 599.")).to_be_in_viewport()
    transcript.turn("more", "first addition")
    expect(page.get_by_text("first addition")).to_be_in_viewport()

    page.get_by_text("reply 588.").evaluate("it => it.scrollIntoView()")
    expect(button(page, "Latest")).to_be_visible()
    # The earlier page and its rendering come first: each may shift the text by a part of a pixel.
    expect(page.get_by_text("reply 560.")).to_be_attached()
    expect(page.locator(".reply .plain")).to_have_count(0)
    place = page.get_by_text("reply 589.").bounding_box()
    transcript.turn("more", "second addition")
    expect(page.get_by_text("second addition")).to_be_attached()
    assert page.get_by_text("reply 589.").bounding_box() == place

    def reached_start():
        page.get_by_role("region", name="Conversation").evaluate("it => it.scrollTop = 0")
        return page.locator(".prompt", has_text="prompt 0.").count()

    eventually(reached_start, 90)
    numbers = [int(it.split()[1][:-1]) for it in page.locator(".prompt .prose").all_inner_texts()]
    assert numbers == list(range(len(numbers))) and len(numbers) < 250
    page.keyboard.press("G")
    expect(page.get_by_text("second addition")).to_be_in_viewport()


def test_search_and_filters_lead_to_the_message(hub, visitor):
    other = hub.root / "other"
    other.mkdir()
    Script.under(hub.claude_dir, str(other)).turn("Another project")
    transcript = Script.under(hub.claude_dir, str(hub.project))
    for n in range(200):
        transcript.turn(f"prompt {n}", "😀 a needle here" if n == 40 else "hay")
    eventually(lambda: hub.get("/api/search", q="needle")["hits"])
    eventually(lambda: len(hub.get("/api/projects")["projects"]) == 2)
    page = visitor.open("/chats")
    rows = page.get_by_role("navigation", name="Chats").locator(".chat-row")
    expect(rows).to_have_count(2)
    page.get_by_role("search").get_by_label("Project").select_option(str(hub.project))
    expect(rows).to_have_count(1)

    page.get_by_label("Search all chats").fill("needle")
    expect(rows.locator("mark")).to_have_text("needle")
    rows.click()
    expect(page.locator(".target")).to_contain_text("a needle here")
    expect(page.locator(".target")).to_be_in_viewport()

    transcript.subagent("a1").turn("An plan", "a thimble")
    eventually(lambda: hub.get("/api/search", q="thimble")["hits"])
    page.get_by_label("Search all chats").fill("thimble")
    rows.filter(has_text="thimble").click()
    expect(page.locator(".target")).to_contain_text("a thimble")
    page.get_by_label("Search all chats").fill("absent")
    link(page, "Clear the filters").click()
    expect(rows).to_have_count(2)


def test_a_block_that_was_cut_can_be_downloaded_whole(hub, visitor):
    transcript, log = Script.under(hub.claude_dir, str(hub.project)), "A line of a log\n" * 20_000
    transcript.prompt(log)
    transcript.call("Bash", {"command": "cat log"})
    transcript.result(log.upper())
    page = open_chat(visitor, transcript)
    page.locator(".tool").get_by_text("cat log").click()
    links = link(page, "Download all of it")
    expect(links).to_have_count(2)
    check_access(page)
    for each, text in zip(links.all(), (log, log.upper()), strict=True):
        with page.expect_download() as download:
            each.click()
        assert download.value.path().read_text() == text


def test_a_title_shows_without_its_markdown_marks(hub, visitor):
    transcript = Script.under(hub.claude_dir, str(hub.project))
    transcript.prompt("# Mend **the** `parser` in __init__.py")
    page = open_chat(visitor, transcript)
    title = "Mend the parser in __init__.py"
    expect(page.locator(".chat-row b")).to_have_text(title)
    expect(page.get_by_role("heading", name=title, exact=True).first).to_be_visible()
