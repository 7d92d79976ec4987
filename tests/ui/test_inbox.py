"""A request's form: what it names, what it keeps, and which clicks it takes."""

from playwright.sync_api import expect

from tests.rig.chats import questions
from tests.rig.stand_ins import tool_call, user
from tests.ui.asker import verdict
from tests.ui.browser import ask, button, link, row

QUESTIONS = [ask("Which?", "Store", "SQLite"), ask("Why?", "Reason", "Speed")]


def test_picks_and_text_outlive_navigation_and_reload_and_keep_their_lines(visitor, asker):
    hook = asker("curious").ask("AskUserQuestion", questions=QUESTIONS)
    page = visitor.open()
    page.get_by_label("SQLite").check()
    page.get_by_label("Another answer").last.press_sequentially("Small.\nSimple.")
    link(page, "Board").click()
    page.reload()
    page.get_by_role("list", name="Live agents").get_by_role("link").click()
    drawer = page.get_by_role("dialog")
    expect(drawer.get_by_label("SQLite")).to_be_checked()
    button(drawer, "Answer").click()
    answers = verdict(hook)["updatedInput"]["answers"]
    assert answers == {"Which?": "SQLite", "Why?": "Small.\nSimple."}


def test_the_headline_names_the_call_that_allow_answers(hub, visitor, asker):
    agent = asker("parallel")
    calls = [tool_call("Bash", {"command": f"touch {it}.txt"}, id=it) for it in "abc"]
    agent.agent.append(user("parallel"), *calls)
    middle = agent.ask(command="touch b.txt")
    agent.ask(command="touch c.txt")
    page = visitor.open()
    expect(row(page, "parallel")).to_contain_text("1 more request")
    expect(row(page, "parallel").locator(".sentence")).to_contain_text("b.txt")
    button(page, "Allow").click()
    assert verdict(middle)["behavior"] == "allow"
    expect(row(page, "parallel").locator(".sentence")).to_contain_text("c.txt")


def test_a_press_that_began_before_a_request_moved_does_not_answer_it(hub, visitor, asker):
    hook = asker("mover").ask(command="touch x")
    page = visitor.open()
    allow = button(page, "Allow")
    expect(allow).to_be_enabled()
    allow.hover()
    page.mouse.down()
    disabled = allow.evaluate(
        """async (it) => {
            it.closest(".rows").style.paddingTop = "6px";
            await new Promise(requestAnimationFrame);
            return it.ariaDisabled;
        }"""
    )
    assert disabled == "true"
    expect(allow).to_be_enabled()
    page.mouse.up()
    expect(allow).to_be_enabled()
    assert len(questions(hub)) == 1
    allow.click()
    assert verdict(hook)["behavior"] == "allow"


def test_without_the_hook_a_question_shows_its_choices_and_what_to_install(visitor, asker):
    agent = asker("unhooked").agent
    agent.append(user("unhooked"), tool_call("AskUserQuestion", {"questions": QUESTIONS}))
    agent.status("waiting", "input needed", name="unhooked")
    page = visitor.open()
    expect(page.get_by_label("SQLite")).to_be_disabled()
    expect(row(page, "unhooked")).to_contain_text("agent-hub hooks install --answer")
    expect(row(page, "unhooked")).not_to_contain_text("multiSelect")


def test_a_link_opens_its_request_and_allow_always_adds_the_rule_shown(hub, visitor, asker):
    agent = asker("linked")
    rules = [{"toolName": "Bash", "ruleContent": "npm test *"}]
    offers = [{"type": "addRules", "behavior": "allow", "rules": rules}]
    offers[0]["destination"] = "localSettings"
    agent.ask(command="ls")
    hook = agent.ask(command="npm test --all", offers=offers)
    page = visitor.open(f"/?session={agent.session_id}&request={questions(hub)[1]['id']}")
    drawer = page.get_by_role("dialog")
    expect(drawer).to_contain_text("Allow Bash(npm test *) in this project")
    expect(button(drawer, "Allow always")).to_be_enabled()
    button(drawer, "Allow always").click()
    assert verdict(hook) == {"behavior": "allow", "updatedPermissions": offers}
    expect(drawer).to_contain_text("no longer open. This is another one.")
    expect(button(drawer, "Allow always")).to_have_count(0)
