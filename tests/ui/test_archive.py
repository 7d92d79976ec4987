"""An archived chat in the page: its marks, its export and its way back."""

import shutil

from playwright.sync_api import expect

from tests.formats.keep import FORMATS, ROOT, relocate
from tests.rig.archives import listed
from tests.rig.hub import eventually
from tests.rig.transcripts import Script
from tests.ui.browser import button, check_access


def download(page, group, name):
    with page.expect_download() as started:
        button(page.get_by_role("group", name=group), name).click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def test_a_deleted_chat_is_marked_exported_and_restored(hub, visitor):
    script = Script.under(hub.claude_dir, str(hub.project))
    script.turn("Count the petrels", "Twelve")
    first = script.path.read_bytes()
    versions = f"/api/cognition/chat/{script.sdk_uuid}/versions"
    eventually(lambda: hub.get(versions)["versions"])
    script.path.write_bytes(second := first.replace(b"Twelve", b"Thirteen"))
    eventually(lambda: len(hub.get(versions)["versions"]) == 2)
    page = visitor.open(f"/chats/{script.sdk_uuid}")
    expect(page.get_by_label("Reply")).to_be_visible()
    # The reply box asks about trust, which is refused once the chat is archived.
    answered = "performance.getEntriesByType('resource').map((each) => each.name).join()"
    eventually(lambda: "/api/cognition/trust" in page.evaluate(answered))

    script.path.unlink()
    expect(page.locator(".chat-facts")).to_contain_text("archived")
    expect(page.locator(".chat-row")).to_contain_text("archived")
    expect(page.locator(".reply")).to_contain_text("Thirteen")
    expect(page.get_by_label("Reply")).to_have_count(0)
    button(page, "Export").click()
    name, text = download(page, "As it is now", "Markdown")
    assert name.endswith(".md") and text.startswith(b"# Count the petrels")
    assert download(page, "Version 1", "Agent's file") == (script.path.name, first)
    check_access(page)
    page.keyboard.press("Escape")

    button(page, "Restore").click()
    expect(page.get_by_label("Reply")).to_be_visible()
    expect(page.locator(".chat-row")).not_to_contain_text("archived")
    expect(page.locator(".reply")).to_have_count(1)
    assert script.path.read_bytes() == second and listed(hub) == {script.sdk_uuid: False}


def test_the_notice_after_an_upgrade_stays_until_it_is_dismissed(hub, visitor):
    hub.stop()
    for path in hub.home.glob("hub.db*"):
        path.unlink()
    shutil.copytree(FORMATS / "v1", hub.root, dirs_exist_ok=True)
    relocate(hub.root, ROOT, str(hub.root))
    hub.start()
    page = visitor.open()
    notice = page.get_by_label("New in this version")
    expect(notice).to_contain_text("archive: false")
    check_access(page)
    button(notice, "Got it").click()
    expect(notice).to_have_count(0)
    assert hub.get("/api/health")["archive"]["notice"] is None
