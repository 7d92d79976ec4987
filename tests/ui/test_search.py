"""The search on the Chats page."""

from playwright.sync_api import expect

from tests.rig.hub import eventually
from tests.rig.transcripts import Script
from tests.ui.browser import button, check_access, link

# The marked texts that lie inside both the output's box and the conversation's.
MARKED_IN_OUTPUT = """() => [...CSS.highlights.get("searched") ?? []].flatMap(range => {
    const it = range.getBoundingClientRect();
    const boxes = [".output.found", ".scroller"].map(
        each => document.querySelector(each).getBoundingClientRect());
    return boxes.every(box => it.top >= box.top && it.bottom <= box.bottom) ? [`${range}`] : [];
})"""


def wait_found(hub, word, count):
    query = {"q": word, "in": "output", "limit": 500}
    eventually(lambda: len(hub.get("/api/search", **query)["hits"]) == count)


def test_hits_are_grouped_and_filtered(hub, visitor):
    loud = Script.under(hub.claude_dir, str(hub.project))
    for number in range(50):
        loud.turn(f"step {number}", "the gasket again")
    for number in range(21):
        Script.under(hub.claude_dir).turn(f"Chat {number}", f"one gasket among {'words ' * 20}")
    printed = Script.under(hub.claude_dir)
    printed.prompt("Build it")
    printed.call("Bash", {"command": "make"})
    printed.result(f"{'log ' * 300} <b>gasket</b> is missing")
    wait_found(hub, "gasket", 72)
    page = visitor.open("/chats?q=gasket")
    groups = page.locator(".hit-group")
    expect(groups).to_have_count(20)
    expect(groups.first.locator(".snippet")).to_have_count(3)
    check_access(page)
    button(page, "Show more").click()
    expect(groups).to_have_count(23)
    expect(groups.last).to_contain_text("<b>gasket</b> is missing")

    link(page, "47 more in this chat").click()
    expect(page.locator(".snippet")).to_have_count(40)
    link(page, "Back to all chats").click()
    page.get_by_label("Kind").select_option("Tool output")
    expect(groups).to_have_count(1)
    page.get_by_label("Time").select_option("Dates…")
    page.get_by_label("To", exact=True).fill("2001-01-01")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.reload()
    expect(page.get_by_label("To", exact=True)).to_have_value("2001-01-01")
    link(page, "Clear the filters").click()
    expect(page.get_by_text("23 chats")).to_be_visible()


def test_a_hit_in_tool_output_opens_that_output_at_the_match(hub, visitor):
    script = Script.under(hub.claude_dir)
    script.prompt("Go")
    for call_id in "abcdef":
        script.call("Bash", {"command": "ls"}, call_id)
        script.result("nothing", call_id)
    script.call("Edit", {"file_path": "/user_id.py", "old_string": "user_id", "new_string": "b"})
    log = "\n".join(f"user {number} has no id" for number in range(900))
    script.result(f"{log}\nKeyError: user_id\n{log}")
    for number in range(30):
        script.turn(f"later {number}")
    wait_found(hub, "keyerror", 1)
    page = visitor.open("/chats?q=user_id&kind=output")
    page.get_by_role("link", name="KeyError").click()
    expect(page.locator(".output.found")).to_be_visible()
    eventually(lambda: "user_id" in page.evaluate(MARKED_IN_OUTPUT))
    page.goto(f"{page.url}&focus=1")
    expect(page.locator(".output.found")).to_be_visible()

    page.goto(page.url.replace("q=user_id", "q=keyerrors"))
    page.get_by_role("link", name="KeyError: user_id").click()
    eventually(lambda: page.evaluate(MARKED_IN_OUTPUT) == ["KeyError"])
