"""What a chat's Trace and Ledger tabs show, and amending a decision."""

import re

from playwright.sync_api import expect

from tests.rig.chats import add_project
from tests.rig.hub import eventually
from tests.rig.questions import answered
from tests.rig.stand_ins import tool_call, tool_result, user
from tests.ui.browser import button, check_access, link


def at(second):
    return f"2026-09-14T09:00:{second:02}.000Z"


def bash(command, start, end, **result):
    call = tool_call("Bash", {"command": command}, command, timestamp=at(start))
    return call, tool_result("", command, timestamp=at(end), **result)


def test_a_trace_shows_each_wait_once_and_what_became_of_each_call(hub, stand_in, visitor):
    push, pushed = bash(
        "git push", 10, 42, permissionDecision={"decision": "accept", "source": "user_temporary"}
    )
    agent = stand_in().status("idle").append(user("Ship it", timestamp=at(0)))
    agent.append(
        *bash("make", 0, 10),
        push,
        {"type": "call-started", "toolUseId": "git push", "timestamp": at(40)},
        pushed,
        *bash("curl x", 42, 42, is_error=True, permissionDecision={"decision": "reject"}),
        *bash("sleep 99", 44, 50, is_error=True, toolCallEnded="stopped_during_run"),
    )
    hub.wait_agent(sdk_uuid=agent.uuid, has_transcript=True)
    page = visitor.open(f"/chats/{agent.uuid}/trace")

    expect(page.get_by_role("list", name="Steps").get_by_role("link")).to_contain_text(
        ["Ship it", "Ran make", "Ran git push", "it was not allowed", "it was stopped after 6 s"]
    )
    expect(page.get_by_role("link", name=re.compile(r"^Bash, 10"))).to_be_visible()
    timeline = page.get_by_role("region", name="Timeline")
    wait, first, last = (
        timeline.get_by_role("link", name=name).bounding_box()
        for name in ("waited for you", "make: ok", "sleep 99: stopped")
    )
    whole = last["x"] + last["width"] - first["x"]
    assert round(50 * (wait["x"] - first["x"]) / whole) == 10
    assert round(50 * wait["width"] / whole) == 30
    page.get_by_role("heading", name="4 calls").click()
    expect(page.get_by_text(re.compile("waited 30.* for you"))).to_be_visible()
    check_access(page)


def test_amending_keeps_the_old_answer_and_what_was_typed(hub, stand_in, visitor):
    add_project(hub)
    agent = stand_in().status("idle").append(user("Build it"))
    agent.append(*answered(("Which database?", "Storage", "SQLite"), ("In WAL?", "Storage", "Yes")))
    path = f"/api/ledger/{agent.uuid}"
    eventually(lambda: hub.request("GET", path).json.get("entries"))
    page = visitor.open(f"/chats/{agent.uuid}/ledger")

    button(page, "Amend E1").click()
    visitor.excuse("400")
    button(page, "Save amendment").click()
    expect(page.get_by_role("alert")).to_contain_text("E1 already has this answer")
    page.get_by_label("New answer for E1").fill("Postgres")
    page.reload()
    page.get_by_label("New answer for E1").press("Control+Enter")
    expect(page.get_by_role("group", name="E1")).to_contain_text("superseded by E3")
    prompt = page.get_by_role("region", name="Assembled prompt")
    expect(prompt).to_contain_text("Postgres")
    expect(prompt).not_to_contain_text("SQLite")
    expect(button(page, "Amend E1")).to_have_count(0)

    button(page, "Amend E2").click()
    page.keyboard.type("Only on a server")
    hub.post(f"{path}/amend", {"id": "E2", "answer": "No"})
    expect(page.get_by_text("E4 has superseded this decision meanwhile")).to_be_visible()
    expect(page.get_by_label("New answer for E2")).to_have_value("Only on a server")
    expect(button(page, "Save amendment")).to_be_disabled()
    check_access(page)

    link(page, "New chat").first.click()
    page.get_by_role("textbox", name="Prompt").fill("My own words")
    page.go_back()
    button(page, "Start a chat").click()
    expect(page.get_by_role("textbox", name="Prompt")).to_have_value("My own words")
    button(page, "Add it below").click()
    both = re.compile("My own words.*Postgres", re.DOTALL)
    expect(page.get_by_role("textbox", name="Prompt")).to_have_value(both)
