"""Home, the live bar and the detail."""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.rig.chats import questions as inbox
from tests.rig.chats import script, start, tool, touch
from tests.rig.hub import eventually
from tests.rig.repository import Repository
from tests.rig.stand_ins import assistant, tool_call, tool_result, user
from tests.ui.browser import MARKUP, ask, button, check_access, copied, link, row

NAMES = ".row .name > a"


def test_a_terminals_permission_and_question_are_answered_in_the_row(rig, hub, visitor):
    hub.cli("hooks", "install", "--answer")
    page = visitor.open()
    expect(page.get_by_text("No agent is running")).to_be_visible()
    command = f"echo '{MARKUP}' > made.txt"
    questions = [
        ask("Which database?", "Storage", "SQLite", "Postgres"),
        ask("Which checks?", "Checks", "Lint", "Types", several=True),
    ]
    claude = rig.interactive("--name", MARKUP)
    claude.prompt(
        script(
            tool("Bash", command=command),
            touch("refused.txt"),
            tool("AskUserQuestion", questions=questions),
            "say All done",
        )
    )

    agent = row(page, MARKUP)
    expect(agent.get_by_role("group", name="The whole request")).to_contain_text(command)
    expect(page).to_have_title("(1) Agent Hub")
    expect(page.locator("link[rel=icon]")).to_have_attribute("href", re.compile("%3E1%3C"))
    check_access(page)
    button(agent, "Allow").click()

    expect(agent.get_by_role("group")).to_contain_text("touch refused.txt")
    assert (hub.project / "made.txt").read_text() == f"{MARKUP}\n"
    expect(button(agent, "Deny")).to_be_enabled()
    agent.get_by_label("Reason for denying").fill("Not that file")
    page.keyboard.press("Control+Enter")

    agent.get_by_label("SQLite").check()
    agent.get_by_label("Another answer").first.fill("DuckDB")
    expect(agent.get_by_label("SQLite")).not_to_be_checked()
    button(agent, "Answer").click()
    expect(agent.get_by_role("alert")).to_contain_text("Which checks?")
    agent.get_by_label("Lint").check()
    agent.get_by_label("Types").check()
    button(agent, "Answer").click()

    expect(agent).to_contain_text("All done")
    expect(page).to_have_title("(1) Agent Hub")
    assert not (hub.project / "refused.txt").exists()
    session = hub.wait_agent(title=MARKUP)
    entries = eventually(lambda: hub.get(f"/api/ledger/{session['session_id']}")["entries"])
    assert [entry["answer"] for entry in entries] == ["DuckDB", "Lint, Types"]

    expect(agent.get_by_role("img", name="Unread")).to_be_visible()
    page.get_by_role("list", name="Live agents").get_by_role("link").click()
    detail = page.get_by_role("dialog")
    expect(agent.get_by_role("img", name="Unread", include_hidden=True)).to_have_count(0)
    detail.get_by_role("button", name=re.compile("^Copy .*--resume")).click()
    assert copied(page) == session["resume_command"]
    button(detail, "Jump to terminal").click()
    expect(page.locator("#toast")).to_contain_text(session["terminal"]["pane"])


def test_a_request_that_only_the_terminal_can_answer_leads_there(rig, hub, visitor):
    rig.interactive("--name", "asker").prompt(script(touch("x")))
    page = visitor.open()
    button(row(page, "asker"), "Go to its terminal").click()
    expect(page.locator("#toast")).to_contain_text("Pane %0")
    expect(row(page, "asker")).to_contain_text(inbox(hub)[0]["why_not"])


def test_a_plan_shows_all_that_it_asks_for(hub, visitor, stand_in):
    agent = stand_in().status("waiting", "permission prompt", name="planner")
    hub.wait_agent(title="planner")
    steps = "".join(f"\n{n}. Step" for n in range(1, 40))
    asked = {
        "plan": f"# Move **the tides**\n\nRun \u202egnihton {MARKUP}\n{steps}",
        "allowedPrompts": [{"tool": "Bash", "prompt": "deploy"}],
    }
    call = {"session_id": agent.uuid, "tool_name": "ExitPlanMode", "tool_input": asked}
    command = [
        sys.executable,
        "-m",
        "agent_hub.watchers.agents.claude.answer_hook",
        hub.home / "hub.sock",
    ]
    page = visitor.open()
    with ThreadPoolExecutor() as pool:
        hook = pool.submit(
            subprocess.check_output, command, input=json.dumps(call).encode(), timeout=120
        )
        request = row(page, "planner").get_by_role("group", name="The whole request")
        expect(request.get_by_role("heading")).to_have_text("Move the tides")
        expect(request).to_contain_text(f"Run \\u202egnihton {MARKUP}")
        expect(request.locator(".argument")).to_have_text(
            re.compile("^allowedPrompts.*deploy", re.S)
        )
        expect(request.locator(".argument")).to_be_in_viewport()
        expect(row(page, "planner")).to_contain_text("scroll it to read the rest")
        check_access(page)
        button(page, "Approve plan").click()
        assert json.loads(hook.result())["hookSpecificOutput"]["decision"]["behavior"] == "allow"


def test_a_click_meant_for_one_request_never_answers_the_next(rig, hub, visitor):
    page = visitor.open()
    # Click Allow in the very task in which each request appears.
    page.evaluate(
        """new MutationObserver(() => {
            for (const it of document.querySelectorAll(".question .primary:not([data-hit])")) {
                it.dataset.hit = 1;
                it.click();
            }
        }).observe(document.body, {childList: true, subtree: true})"""
    )
    start(hub, script(touch("x")))

    expect(page.locator("[data-hit]")).to_be_enabled()
    assert len(inbox(hub)) == 1
    assert not (hub.project / "x").exists()


def test_allow_stays_under_the_pointer_when_a_request_above_it_changes(rig, hub, visitor):
    page = visitor.open()
    long = tool("Bash", command="touch a\ntouch b\ntouch c")
    for prompt, shown in ((script(touch("first"), long), 1), (script(touch("second")), 2)):
        start(hub, prompt)
        # A request may come before its row has moved to those who wait.
        expect(page.locator(".row.is-waiting .question")).to_have_count(shown)
    allow = button(page.locator(".question", has_text="touch second"), "Allow")
    allow.hover()
    place = allow.bounding_box()

    first = inbox(hub)[0]
    hub.post(f"/api/questions/{first['id']}", {"allow": True})
    expect(page.locator(".sentence", has_text="touch c")).to_be_visible()
    eventually(lambda: len(inbox(hub)) == 2)
    expect(page.locator(".row.is-waiting")).to_have_count(2)
    expect(button(page, "Order held under your pointer")).to_be_visible()
    assert allow.bounding_box() == place

    page.keyboard.press("n")
    expect(page.locator(".question", has_text="touch c")).to_be_visible()


def test_an_update_moves_neither_the_row_under_the_pointer_nor_focus(hub, visitor, stand_in):
    first, _, third = (stand_in().status("busy", name=name) for name in ("one", "two", "three"))
    page = visitor.open()
    expect(page.locator(NAMES)).to_have_text(["one", "two", "three"])
    expect(page.locator(".rows")).to_have_attribute("aria-busy", "false")
    row(page, "three").focus()
    row(page, "two").hover()
    place = row(page, "two").bounding_box()

    third.status("waiting", "permission prompt", name="three")
    first.kill()
    stand_in().status("waiting", "permission prompt", name="four")
    expect(row(page, "three")).to_contain_text("Waiting")
    expect(row(page, "one")).to_contain_text("Dead")
    expect(page.locator(NAMES)).to_have_text(["one", "two", "three", "four"])
    expect(page.locator(".group")).to_have_text(["Working 3", "Just in 1"])
    assert row(page, "two").bounding_box() == place
    expect(button(page, "Order held under your pointer")).to_be_visible()

    page.mouse.move(5, 5)
    expect(page.locator(NAMES)).to_have_text(["three", "four", "two"])
    expect(row(page, "three")).to_be_focused()


def test_an_update_keeps_the_rows_on_screen_where_they_are(hub, visitor, stand_in):
    agents = [stand_in().status("busy", name=f"agent {n:02}") for n in range(24)]
    page = visitor.open()
    page.set_viewport_size({"width": 1440, "height": 420})
    expect(page.locator(NAMES)).to_have_count(24)
    row(page, "agent 12").evaluate("it => it.scrollIntoView()")
    place = row(page, "agent 13").bounding_box()

    agents[-1].status("waiting", "permission prompt", name="agent 23")
    expect(page.locator(NAMES).first).to_have_text("agent 23")
    assert row(page, "agent 13").bounding_box() == place


def test_the_detail_says_why_and_hides_what_is_empty(hub, visitor, stand_in):
    agent = stand_in().status("busy", name="builder", statusUpdatedAt=(time.time() - 600) * 1000)
    skill = tool_call("Skill", {"skill": "tidy"}, model="claude-haiku-4-5")
    usage = {"input_tokens": 184_000}
    agent.append(user("builder"), skill, tool_result())
    agent.append(tool_call("Bash", {"command": "make"}, "2", model="claude-haiku-4-5", usage=usage))
    state = hub.project / ".coding-os" / "aider"
    markers = {"session-id": "ses-a", ".thinking_os-gate": "ses-a COMPLEX 3", ".role": "analyst"}
    (state / "panels" / "1").mkdir(parents=True)
    for name, text in (markers | {".roles": "analyst, reviewer"}).items():
        (state / "panels" / "1" / name).write_text(text)
    stand_in().record("ses-a", state / "sessions")
    page = visitor.open()

    for text in ("Bash: make", "haiku-4-5", "92%", "Working", "10 min"):
        expect(row(page, "builder")).to_contain_text(text)
    expect(row(page, "builder").get_by_role("img", name="working 10 min")).to_be_visible()
    expect(row(page, "aider")).to_contain_text("N/A")

    page.keyboard.press("j")
    page.keyboard.press("Space")
    detail = page.get_by_role("dialog", name="builder")
    expect(detail).to_contain_text(hub.wait_agent(title="builder")["reason"])
    expect(detail.get_by_text("tidy", exact=True)).to_be_visible()
    assert not {"Gate", "Role", "Chain"} & set(detail.get_by_role("term").all_inner_texts())
    expect(button(detail, "Jump to terminal")).to_have_count(0)
    check_access(page)

    page.keyboard.press("ArrowDown")
    expect(detail.locator(".sheet-body")).to_be_focused()
    page.keyboard.press("j")
    for text in ("GateCOMPLEX 3", "Roleanalyst", "Chainanalyst → reviewer"):
        expect(page.get_by_role("dialog", name="aider")).to_contain_text(text)
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(row(page, "builder")).to_be_focused()


def test_finished_sessions_fold_away_and_never_look_live(hub, visitor, stand_in):
    killed, closed = (
        stand_in().status("busy", name="killed"),
        stand_in().status("idle", name="left"),
    )
    page = visitor.open()
    chips = page.get_by_role("list", name="Live agents").get_by_role("link")
    expect(chips).to_have_count(2)
    killed.kill()
    closed.exit()

    expect(chips).to_have_count(0)
    page.reload()
    button(page, "Finished 2").click()
    expect(row(page, "killed")).to_contain_text("Dead")
    expect(row(page, "left")).to_contain_text("Ended")
    assert page.evaluate("document.getAnimations().length") == 0


def test_filter_regroup_and_collisions(hub, visitor, stand_in):
    repository = Repository.create(hub.root / "shop", hub.env)
    repository.commit({"cart.py": "a\n"})
    edit = {"file_path": str(repository.write("cart.py", "b\n")), "old_string": "a"}
    for name in ("left", "right"):
        agent = stand_in(cwd=repository.path).status("idle", name=name)
        agent.append(user(name), tool_call("Edit", edit), tool_result(), assistant("Edited"))
    stand_in().status("busy", name="elsewhere")
    eventually(lambda: sum(bool(agent["collisions"]) for agent in hub.sessions()) == 2)
    page = visitor.open()

    expect(row(page, "left")).to_contain_text("1 collision")
    page.keyboard.press("p")
    expect(page.locator(".group")).to_have_text(["shop 2", "project 1"])
    page.keyboard.press("/")
    page.keyboard.type("shop left")
    expect(page.locator(NAMES)).to_have_text(["left"])
    page.reload()
    expect(page.locator(NAMES)).to_have_text(["left"])
    row(page, "left").get_by_text("Edited").click()
    expect(page.get_by_role("dialog")).to_contain_text("cart.py also has uncommitted edits by")
    expect(link(page.get_by_role("dialog"), "right")).to_be_visible()


def test_a_resting_pointer_lets_the_order_go(hub, visitor, stand_in):
    _, second = (stand_in().status("busy", name=name) for name in ("one", "two"))
    page = visitor.open()
    expect(page.locator(".rows")).to_have_attribute("aria-busy", "false")
    row(page, "one").hover()
    second.status("waiting", "permission prompt", name="two")
    expect(page.locator(NAMES)).to_have_text(["two", "one"])
    expect(button(page, "Order held under your pointer")).to_have_count(0)


def test_every_count_agrees_and_a_reply_reads_as_words(hub, visitor, stand_in):
    stand_in().status("waiting", "permission prompt", name="asker")
    done = stand_in().status("busy", name="done")
    hub.wait_agent(title="done")
    reply = "## Done\n\n- See [the *notes*](https://example.org) on **`a_b_c`** and 2 * 3 * 4"
    done.append(user("done"), assistant(reply)).status("idle", name="done")
    page = visitor.open()
    said = "Done - See the notes on a_b_c and 2 * 3 * 4"
    expect(row(page, "done").locator(".sentence")).to_have_text(said)
    expect(page.get_by_text("2 need you")).to_be_visible()
    expect(page.get_by_title("Go to the next one")).to_contain_text("2")
    expect(page).to_have_title("(2) Agent Hub")


def test_a_session_that_cannot_be_checked_is_dismissed(hub, visitor, stand_in):
    at = int(time.time() - 600)
    stand_in().record("ses-aider-1", pid=None, started_at=at - 1, last_prompt_at=at)
    page = visitor.open()
    expect(page.get_by_role("article")).to_contain_text("Unknown")
    button(page, "Dismiss").click()
    expect(page.get_by_role("list", name="Live agents")).to_have_count(0)
    assert hub.get("/api/sessions/ses-aider-1")["lifecycle"] == "ended"
