"""Text is never a decision, wherever it begins and whatever happens meanwhile."""

import itertools
import random
import re

import pytest
from playwright.sync_api import expect

from tests.rig import chats
from tests.ui.asker import verdict
from tests.ui.browser import ask, button, navigate, row

SENTENCE = "not run a command in a shared folder, just ask a human"
# Ordinary words, and words that spell the keys which lead to a button or pick up a card.
WORDS = [*SENTENCE.split(), "1", "2", "y", "a", "na", "nna", "ja", "jml", "mlm", "mh", "ml", "e"]
BREAKS = [" ", " ", "\n", "\n", "\t", "\t\t", ". "]
# Rendering, marking an agent as seen and showing its terminal decide nothing. A task's forms take
# text, as they are meant to.
HARMLESS = re.compile(r"/api/(render|sessions/[^/]+/(seen|jump)|board/(create|log|task))\b")
CONTROLS = ":is(button, textarea, select, input, article):visible"


def prose(chance, words):
    return "".join(chance.choice(WORDS) + chance.choice(BREAKS) for _ in range(words))


def write(page, text):
    """Type it as if with a pause around each word, so that the shortcuts are on for every one."""
    for part in re.findall(r"\w+|\W", text):
        page.keyboard.press("F9")  # a key that is not text counts as a pause
        if part == "\t":
            page.keyboard.press("Tab")
        else:
            page.keyboard.type(part)


def decisions(page, harmless=HARMLESS):
    """The list to which the page's requests are added, if they could change something."""
    sent = []

    def note(request):
        if request.method != "GET" and not harmless.search(request.url):
            sent.append(f"{request.method} {request.url} {request.post_data}")

    page.on("request", note)
    return sent


@pytest.mark.parametrize("place", ["home", "drawer", "board"])
def test_no_prose_decides_anything_while_requests_come_and_go(hub, board, visitor, asker, place):
    chance, numbers = random.Random(place), itertools.count()
    changing, steady, curious = asker("changing"), asker("steady"), asker("curious")
    changing.ask(command="touch first")
    waiting = steady.ask(command="rm -r shared")
    curious.ask("AskUserQuestion", questions=[ask("Which?", "Pick", "One", "Two")])
    for title in ("Held", "Free"):
        board("create", title=title)
    board("move", task_id="TASK-001", to="in_progress", force=True, agent_session=steady.session_id)
    addresses, area = {
        "home": (["/"], "main .rows"),
        "drawer": ([f"/?session={it.session_id}" for it in (changing, steady, curious)], "dialog"),
        "board": (["/board", "/board", "/board/TASK-001"], "main"),
    }[place]
    page = visitor.open()
    sent = decisions(page)
    visitor.excuse("/api/board/")  # a form may refuse the text

    for turn in range(9):
        page.keyboard.press("Escape")
        navigate(page, "/nowhere")
        expect(page.get_by_role("dialog")).to_have_count(0)
        address = addresses[turn % len(addresses)]
        navigate(page, address)
        within = page.locator("dialog" if "TASK" in address else area)
        ready = ".card, .facts, form" if place == "board" else "[data-decides][aria-disabled=false]"
        expect(within.locator(ready).first).to_be_visible()
        expect(within.locator("[data-decides][aria-disabled=true]")).to_have_count(0)
        starts = within.locator(CONTROLS)
        starts.nth(chance.randrange(starts.count())).focus()
        write(page, prose(chance, 4))
        if turn % 2:
            changing.withdraw()
            write(page, prose(chance, 2))
            changing.ask(command=f"touch {next(numbers)}")
        write(page, prose(chance, 4))
        assert not sent

    tasks = [hub.get(f"/api/board/task/TASK-00{n}", project=hub.project) for n in (1, 2)]
    assert [it["status"] for it in tasks] == ["in_progress", "icebox"]
    assert tasks[0]["owner"]

    # The same page does decide, and is seen to, when it is asked in earnest.
    page.keyboard.press("Escape")
    navigate(page, f"/?session={steady.session_id}")
    dialog = page.get_by_role("dialog", name="steady")
    dialog.get_by_label("Reason for denying").fill("")
    expect(button(dialog, "Allow")).to_be_enabled()
    button(dialog, "Allow").press("Control+Enter")
    assert verdict(waiting)["behavior"] == "allow"
    expect(page.locator("#toast")).to_contain_text("Allowed")
    assert len(sent) == 1


def test_the_rest_of_a_sentence_goes_nowhere_once_its_box_has_gone(hub, visitor, asker):
    first, second = asker("first"), asker("second")
    first.ask(command="touch first")
    hook = second.ask(command="rm -r shared")
    page = visitor.open()
    sent = decisions(page)
    allow, reason = button(row(page, "second"), "Allow"), "Reason for denying"
    row(page, "first").get_by_label(reason).press_sequentially("Please do ")
    first.agent.status("busy", name="first")
    first.withdraw()
    expect(row(page, "first").get_by_label(reason)).to_have_count(0)
    expect(allow).to_be_enabled()

    page.keyboard.type(f"{SENTENCE}\n")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#toast")).to_contain_text("The box that you were typing in has gone")
    expect(page.get_by_role("region", name="Text that was not sent")).to_contain_text("Please do")
    assert page.url == f"{hub.url}/"

    page.keyboard.press("Escape")
    page.keyboard.type("so c\n")
    assert page.url == f"{hub.url}/"
    page.keyboard.press("Escape")
    page.keyboard.type("na")
    expect(allow).to_be_focused()
    page.keyboard.type(" \n")
    expect(page.locator("#toast")).to_contain_text("Typing decides nothing")
    box = row(page, "second").get_by_label(reason)
    box.press("Enter")
    box.press("Control+Enter")
    box.fill("Not there.\nAsk first.")
    allow.click()
    expect(row(page, "second").get_by_role("alert")).to_contain_text("only if you deny")
    assert not sent

    box.press("Control+Enter")
    assert "Not there.\nAsk first." in verdict(hook)["message"]
    button(page, "Discard").click()
    expect(page.get_by_role("region", name="Text that was not sent")).to_have_count(0)


def test_a_sentence_that_opens_a_form_with_its_first_letter_submits_nothing(
    rig, hub, board, visitor
):
    chat = chats.start(hub, chats.script("say Ready"))
    chats.outcome(hub, chat)
    page = visitor.open(f"/chats/{chat}?project={hub.project}")
    expect(page.get_by_label("Reply")).to_be_visible()
    sent = decisions(page, harmless=re.compile("/(render|seen)"))

    for letter, label in (("r", "Reply"), ("c", "Title")):
        box = page.get_by_label(label, exact=True)
        page.keyboard.press(letter)
        expect(box).to_be_focused()
        page.keyboard.type("un it\n")
        expect(page.locator("#toast")).to_contain_text("Ctrl+Enter")
        expect(box).to_have_value("un it")
        assert not sent
        with page.expect_response(re.compile("/(send|create)")):
            page.keyboard.press("Control+Enter")
        assert "un it" in sent.pop()
        page.keyboard.press("Escape")
