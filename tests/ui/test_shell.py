"""What every page shares: signing in, the connection, addresses, keys, palette and theme."""

import json
import re
import shutil
import signal
import socket
from pathlib import Path

from playwright.sync_api import expect

from tests.rig.hub import eventually
from tests.rig.transcripts import Script
from tests.ui.browser import PHONE, button, check_access, link, row

DIARY = Path(__file__).parents[1] / "samples" / "adapters" / "diary"
# Added to that adapter, it reads no long diary while a file named `gate` stands beside it.
GATE = """
import os, time

def gated(transcript, state, budget):
    gate = os.path.join(os.path.dirname(transcript.path), "gate")
    while "long" in transcript.sdk_uuid and os.path.exists(gate):
        time.sleep(0.02)
    return digest(transcript, state, budget)

DiaryChats.digest = staticmethod(gated)
"""


def test_without_the_token_the_page_says_how_to_get_a_link(hub, visitor, stand_in):
    stand_in().status("busy", name="top secret")
    page = visitor.context.new_page()
    page.goto(hub.url)
    expect(page.get_by_text("agent-hub open")).to_be_visible()
    assert "top secret" not in page.content()
    check_access(page)

    visitor.open()
    expect(row(page, "top secret")).to_be_visible()


def test_a_lost_daemon_shows_a_banner_and_the_page_recovers(hub, visitor, stand_in, request):
    agent = stand_in().status("busy", name="before")
    page = visitor.open()
    expect(row(page, "before")).to_contain_text("Working")

    visitor.excuse("net::ERR_")
    hub.stop(signal.SIGKILL)
    # Bound and not listening, it keeps the port from others and lets the daemon have it.
    keeper = socket.socket()
    request.addfinalizer(keeper.close)
    keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    keeper.bind(("127.0.0.1", hub.port))
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(page).to_have_title("(offline) Agent Hub")
    assert page.evaluate("document.getAnimations().length") == 0
    check_access(page)

    agent.kill()
    stand_in().status("idle", name="after")
    # The rig asks for any free port, and the page needs the old one.
    hub.start("sh", "-c", f'exec "$0" serve --port {hub.port}')
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator(".row .name > a")).to_have_text(["after"])


def test_many_tabs_share_one_stream(hub, visitor, stand_in):
    agent = stand_in().status("busy", name="shared")
    pages = [visitor.open() for _ in range(8)]
    pages.pop(0).close()
    agent.status("waiting", "permission prompt", name="shared")
    for page in pages:
        expect(page).to_have_title("(1) Agent Hub")
    eventually(lambda: hub.get("/api/health")["clients"] == 1)


def test_a_browser_without_shared_workers_streams_by_itself(visitor, stand_in):
    visitor.context.add_init_script("delete window.SharedWorker")
    page = visitor.open()
    expect(page.get_by_text("No agent is running")).to_be_visible()
    stand_in().status("busy", name="alone")
    expect(row(page, "alone")).to_be_visible()


def test_keys_palette_and_the_back_button(hub, visitor, stand_in):
    stand_in().status("waiting", "permission prompt", name="asker")
    hub.wait_agent(title="asker")
    hub.post("/api/board/create", {"title": "Paint the fence"}, project=hub.project)
    page = visitor.open()
    expect(row(page, "asker")).to_be_visible()
    page.keyboard.press("n")
    expect(row(page, "asker")).to_be_focused()

    page.keyboard.type("gc")
    expect(page.get_by_label("Search all chats")).to_be_visible()
    page.keyboard.type("/gb")
    expect(page).to_have_url(re.compile(r"/chats\?q=gb$"))
    page.keyboard.press("Escape")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Next chat")
    check_access(page)
    page.keyboard.press("Escape")

    page.keyboard.press("Control+k")
    page.get_by_role("combobox", name="Go to").fill("fence")
    expect(page.get_by_role("dialog").get_by_role("option").first).to_contain_text("TASK-001")
    check_access(page)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog", name="Paint the fence")).to_be_visible()
    page.reload()
    expect(page.get_by_role("dialog", name="Paint the fence")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Search all chats")).to_have_value("gb")
    page.keyboard.press("n")
    expect(page.get_by_role("dialog", name="asker")).to_be_visible()

    page.goto(f"{hub.url}/nowhere")
    link(page, "Go to Home").click()
    expect(row(page, "asker")).to_be_visible()


def test_the_theme_follows_the_system_until_it_is_switched(visitor):
    page = visitor.open()
    light, dark = "rgb(247, 247, 248)", "rgb(17, 18, 22)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    button(page, "Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_indexing_shows_its_progress(unstarted_hub, request):
    hub, folder = unstarted_hub, unstarted_hub.user_home / ".diary"
    adapter = shutil.copytree(DIARY, hub.home / "adapters" / "diary") / "chats.py"
    adapter.write_text(adapter.read_text() + GATE)
    folder.mkdir()
    (folder / "gate").touch()

    def write(name, padding=""):
        line = json.dumps({"who": "user", "said": f"A {name} chat", "at": 1e9, "cwd": "/code"})
        (hub.root / name).write_text(f"{line}{padding}\n")
        (hub.root / name).rename(folder / f"{name}.log")

    write("short")
    visitor = request.getfixturevalue("visitor")  # which starts the hub
    eventually(lambda: hub.get("/api/cognition/chats")["total"])
    write("long", " " * 3_000_000)  # enough to be left to the backlog
    eventually(lambda: hub.get("/api/health")["indexing"]["total"] > 1)
    page = visitor.open("/chats")
    progress = page.get_by_role("progressbar", name="Indexing")
    expect(progress).to_have_attribute("value", "1")
    expect(page.get_by_text("Still indexing (1 of ")).to_be_visible()
    expect(page.locator(".chat-row b")).to_have_text(["A short chat"])
    check_access(page)

    (folder / "gate").unlink()
    expect(progress).to_have_count(0)
    expect(page.get_by_role("link", name="A long chat")).to_be_visible()


def test_a_sheet_on_a_phone_does_not_hide_the_banner(hub, visitor, stand_in):
    stand_in().status("busy", name="before")
    page = visitor.open(f"/?session={hub.wait_agent(title='before')['session_id']}")
    page.set_viewport_size(PHONE)
    expect(page.get_by_role("dialog", name="before")).to_be_visible()
    visitor.excuse("net::ERR_")
    hub.stop(signal.SIGKILL)
    # A click goes only to an element that nothing covers.
    page.get_by_role("alert").get_by_text("not answering").click()


def test_the_palette_lists_more_than_a_handful_of_titles(hub, visitor):
    for n in range(12):
        Script.under(hub.claude_dir).turn(f"Harbour {n}", "Done.")
    eventually(lambda: hub.get("/api/cognition/chats")["total"] == 12)
    page = visitor.open()
    page.get_by_title("Search or jump to").click()
    page.keyboard.type("harbour")
    expect(page.get_by_role("option", name=re.compile(r"^Harbour \d"))).to_have_count(12)
