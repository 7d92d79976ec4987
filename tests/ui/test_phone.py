"""Chromium as a phone, through a real TLS proxy."""

import json

import pytest
from playwright.sync_api import expect

from tests.rig.chats import outcome, question, questions, script, start, touch
from tests.rig.hub import eventually
from tests.rig.proxy import Proxy
from tests.rig.push_service import PushService
from tests.ui.asker import verdict
from tests.ui.browser import PHONE, Visitor, button, check_access, link, navigate, row
from tests.ui.phone import phone_at

THUMB_PX = 44


@pytest.fixture
def hub(proxy):
    return proxy.hub


@pytest.fixture
def phone(browser, proxy):
    with phone_at(browser, proxy) as phone:
        yield phone


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_pair_follow_a_notification_answer_claude_and_revoke(browser, unstarted_hub, rig):
    hub = unstarted_hub
    with PushService() as service, Proxy(hub) as proxy, phone_at(browser, proxy) as phone:
        pushed = {"apprise": service.ntfy, "events": "waiting", "apprise_delay_seconds": 2}
        hub.configure(public_url=proxy.url, notifications=pushed)
        hub.start().cli("hooks", "install", "--answer")
        proxy.start()
        terminal = rig.interactive()

        desk, page = Visitor(browser, hub).open(), phone.page
        button(desk, "Devices").click()
        button(desk, "Pair a device that can answer").click()
        address = desk.get_by_role("region", name="Pairing code").locator("code").inner_text()
        check_access(desk)
        for _ in range(2):  # the first time stands for an app that previews the link
            page.goto("about:blank"), page.goto(address)
            expect(page.get_by_label("Code")).to_have_value(address.partition("#")[2])
        page.get_by_label("Name of this device").fill("Pocket")
        check_access(page)
        button(page, "Pair this device").tap()
        expect(desk.get_by_role("list", name="Paired devices")).to_contain_text("Pocket")

        terminal.prompt(script(touch("made"), "say all made"))
        [told] = service.wait(1)
        assert "touch" not in json.dumps(told)
        page.goto(f"{hub.url}/static/icon.svg")
        page.evaluate("to => location.assign(to)", told["headers"]["X-Click"])  # from another site
        drawer = page.get_by_role("dialog")
        expect(drawer.get_by_label("The whole request")).to_contain_text("touch made")
        assert question(hub)["always"]
        expect(button(drawer, "Allow always")).to_have_count(0)
        button(drawer, "Allow").tap()
        hub.wait_agent(last_reply="all made")
        assert (hub.project / "made").exists()

        drawer.get_by_role("textbox", name="Reply").fill("!touch never")
        expect(drawer.locator("button.button")).to_have_text(["Send", "Copy id"])
        drawer.get_by_role("textbox", name="Reply").fill(script("say from the pocket"))
        button(drawer, "Send").tap()
        hub.wait_agent(last_reply="from the pocket", lifecycle="idle")
        reply, box = (
            drawer.get_by_text("from the pocket", exact=True),
            drawer.get_by_role("textbox"),
        )
        eventually(lambda: middle(reply)[1] < middle(box)[1])

        button(desk, "Revoke Pocket").click()
        expect(button(page, "Pair this device")).to_be_visible()
        expect(page.get_by_text("from the pocket")).to_have_count(0)
        desk.context.close()


def test_a_finished_hub_chat_takes_a_reply(rig, hub, phone):
    chat = start(hub, script("say first"))
    outcome(hub, chat)
    page = phone.pair()
    navigate(page, f"/chats/{chat}")
    page.get_by_role("textbox", name="Reply").fill(script("say second"))
    button(page, "Send").tap()
    expect(page.get_by_text("second", exact=True)).to_be_visible()


def test_a_long_request_is_read_and_answered_with_a_thumb_but_not_by_a_scroll(hub, phone, asker):
    agent, page = asker(("a long title " * 9).strip()), phone.page
    lines = "\n".join(f"line {number} " + "x" * 90 for number in range(80))
    hook = agent.ask("Edit", file_path="a.py", old_string=lines, new_string="the end")
    # An installed app has no address bar, so it takes a typed code wherever it is.
    page.goto(f"{phone.proxy.url}/?session={agent.session_id}")
    page.get_by_label("Code").fill("AAAA-AAAA")
    button(page, "Pair this device").tap()
    expect(page.get_by_role("alert")).to_contain_text("This code is wrong")
    code = hub.post("/api/devices/pairings", {"access": "reply"})["code"]
    page.get_by_label("Code").fill(code.lower().replace("-", " "))
    button(page, "Pair this device").tap()

    drawer = page.get_by_role("dialog")
    text, allow = drawer.get_by_label("The whole request"), button(drawer, "Allow")
    expect(allow).to_be_enabled()
    check_access(page)
    for box in (allow.bounding_box(), button(drawer, "Deny").bounding_box()):
        assert box["height"] >= THUMB_PX
        assert PHONE["height"] * 2 / 3 < box["y"] < PHONE["height"] - box["height"]
    assert text.evaluate("it => it.scrollWidth <= it.clientWidth")
    expect(drawer.get_by_text("Claude Code · project")).to_be_in_viewport()
    # A small phone, one with its keyboard open, and one on its side.
    for width, height in ((320, 568), (390, 420), (844, 390), PHONE.values()):
        page.set_viewport_size({"width": width, "height": height})
        expect(allow).to_be_in_viewport(ratio=1)

    # The text still glides when the finger comes down, and has long stopped when it lifts.
    glide = text.evaluate_handle("it => setInterval(() => it.scrollBy(0, 1), 20)")
    expect(allow).to_be_disabled()
    phone.touch("touchStart", *middle(allow))
    page.evaluate("it => clearInterval(it)", glide)
    phone.touch("touchEnd")
    text.evaluate("it => it.scrollTo(0, it.scrollHeight)")
    expect(text.get_by_text("the end")).to_be_in_viewport()
    expect(allow).to_be_enabled()
    assert len(questions(hub)) == 1
    allow.tap()
    assert verdict(hook)["behavior"] == "allow"


def test_a_device_that_only_reads_is_offered_nothing_that_decides(hub, phone, asker, board):
    board("create", title="A task")
    agent = asker("asking")
    agent.ask(command="touch x")
    page = phone.pair("read")
    writes = "[data-decides], textarea, [draggable=true], .button[href*='/new'], main form input"
    for path, shown in (
        ("/", "This device may only read."),
        (f"/?session={agent.session_id}", "Copy id"),
        ("/chats/new", "asking"),
        (f"/board/new?project={hub.project}", "A task"),
        (f"/board/TASK-001?project={hub.project}", "Work log"),
    ):
        navigate(page, path)
        expect(page.get_by_text(shown).locator("visible=true").first).to_be_visible()
        expect(page.locator(writes).locator("visible=true")).to_have_count(0)
    expect(button(page, "Edit")).to_have_count(0)
    expect(page.get_by_label("Status")).to_be_disabled()


def test_it_installs_caches_nothing_and_catches_up(hub, proxy, phone, asker):
    asker("first").ask(command="touch x")
    page = phone.pair()
    assert phone.devtools.send("Page.getInstallabilityErrors") == {"installabilityErrors": []}
    page.evaluate("navigator.serviceWorker.ready.then(() => {})")
    for target in (link(page, "Chats"), page.locator(".in-need"), page.locator(".find")):
        assert target.bounding_box()["height"] >= THUMB_PX

    # While a phone sleeps, its connection dies without a word.
    expect(button(page, "Allow")).to_be_enabled()
    with proxy.frozen():
        asker("second").ask(command="touch y")
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        expect(page.get_by_role("alert")).to_contain_text("Can't reach your hub", timeout=7000)
        expect(button(page, "Allow")).to_be_disabled()
    expect(button(row(page, "second"), "Allow")).to_be_enabled()

    hub.stop()
    page.reload()
    expect(page.get_by_role("heading")).to_have_text("Can't reach your hub")
    assert page.evaluate("caches.keys()") == []
    hub.start(), proxy.start()
    expect(row(page, "second")).to_be_visible()


def test_closing_the_dialog_ends_its_code(hub, proxy, visitor):
    page = visitor.open()
    button(page, "Devices").click()
    with page.expect_response("**/pairings") as made:
        button(page, "Pair one that only reads").click()
    expect(page.get_by_role("img", name="QR code")).to_be_visible()
    page.keyboard.press("Escape")
    path = f"/api/devices/pairings/{made.value.json()['id']}"
    eventually(lambda: hub.get(path)["state"] == "cancelled")
