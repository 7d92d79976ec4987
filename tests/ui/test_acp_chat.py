"""A chat with an agent that has only an ACP manifest, from the page."""

import shutil

from playwright.sync_api import expect

from tests.manual import ROOT
from tests.rig.chats import add_project
from tests.ui.browser import button


def test_the_page_asks_for_trust_and_answers_the_agents_request(hub, visitor):
    shutil.copytree(ROOT / "tests/samples/adapters/scribe", hub.home / "adapters/scribe")
    add_project(hub.restart())
    page = visitor.open("/chats/new")
    page.locator(".choice", has_text="Scribe").click()
    button(page, "Trust this project").click()
    expect(page.get_by_role("region", name="Trust")).to_be_hidden()
    page.get_by_label("Prompt").fill("say Sweeping ;; ask allow_once,reject_once")
    button(page, "Start chat").click()
    expect(page.locator(".question-box")).to_contain_text("make clean", timeout=60_000)
    button(page, "Allow").click()
    expect(page.locator(".reply").last).to_contain_text("chose allow_once")
