"""The board does only what the user meant, keeps what they typed, and shows what happened."""

import random
import re

from playwright.sync_api import expect

from tests.rig.chats import script
from tests.rig.repository import Repository
from tests.rig.stand_ins import assistant, user
from tests.ui.browser import PHONE, button, check_access, drag, link, navigate, row
from tests.ui.test_board import column, stored

DECISION = re.compile("/api/board/(move|release)")
WORDS = ["ml", "mlm", "small", "him", "to", "be", "it", "all", "just", "a", "\n", "\n", "\t", "\t"]


def test_no_prose_moves_or_releases_a_task(hub, board, visitor, stand_in):
    agent = stand_in().status("idle")
    session = hub.wait_agent(pid=agent.pid)["session_id"]
    board("create", title="Held", status="testing", agent_session=session)
    agent.kill()
    page = visitor.open(f"/board?project={hub.project}")
    decisions = []
    visitor.context.on("request", lambda it: DECISION.search(it.url) and decisions.append(it.url))

    def in_dialog(name):
        link(page, "Held").click()
        page.get_by_label("Status").select_option("complete")
        return button(page, name) if name else page.get_by_label("Status")

    def at_refusal():
        drag(row(page, "Held"), column(page, "Icebox"))
        expect(button(page, "Move anyway")).to_be_visible()
        decisions.pop()
        return button(page, "Move anyway")

    visitor.excuse("status of 4")  # the refusal, and whatever the prose types into a form
    starts = [at_refusal, lambda: row(page, "Held")]
    starts += [
        lambda name=name: in_dialog(name) for name in ("", "Move to Complete", "Release now")
    ]
    chance = random.Random(10)
    for start in starts:
        start().focus()
        page.keyboard.type("ml\n " + " ".join(chance.choices(WORDS, k=20)))
        page.evaluate("new Promise(requestAnimationFrame)")
        page.close()
        page = visitor.open(f"/board?project={hub.project}")
    assert decisions == []
    assert (stored(hub)["status"], stored(hub)["owner"]["session_id"]) == ("testing", session)

    in_dialog("")
    expect(page.get_by_text("This takes the task from its owner.")).to_be_visible()
    page.get_by_label("Status").press("Control+Enter")
    expect(page.locator("#toast")).to_contain_text("Moved TASK-001 to Complete")


def test_a_move_yields_to_a_claim_and_the_transcript_is_the_owners(hub, board, visitor, stand_in):
    sessions = []
    for name in ("owner", "bystander"):
        stand_in().status("busy", name=name).append(user(name), assistant(f"Said by {name}"))
        sessions.append(hub.wait_agent(title=name)["session_id"])
    board("create", title="Wanted")
    page = visitor.open("/board")
    row(page, "Wanted").hover()
    page.mouse.down()
    column(page, "Archive").hover()
    board("move", task_id="1", to="in_progress", agent_session=sessions[0])
    expect(row(page, "Wanted")).to_contain_text("owner")
    column(page, "Archive").hover()
    page.mouse.up()
    expect(page.locator("#toast")).to_contain_text("not moved. It is in In progress")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert stored(hub)["owner"]["session_id"] == sessions[0]
    visitor.excuse("status of 409")

    board("log", task_id="1", summary="Saw `a.py`", agent_session=sessions[1])
    link(page, "Wanted").click()
    expect(page.get_by_role("dialog").get_by_role("code")).to_have_text("a.py")
    link(page, "Transcript").click()
    expect(page.get_by_role("dialog")).to_contain_text("Said by owner")


def test_a_draft_stays_in_its_project_and_its_card_comes_into_sight(hub, board, visitor):
    other = hub.root / "other"
    other.mkdir()
    hub.post("/api/projects", {"path": str(other)})
    (folder := hub.project / "docs/tasks").mkdir(parents=True)
    for number in range(1, 46):
        (folder / f"TASK-{number:03}-old.md").write_text("---\ntitle: Old\n---\n")
    here = f"/board/new?project={hub.project}&q=old"
    page = visitor.open(here)
    title = page.get_by_label("Title", exact=True)
    title.fill("Fresh")
    navigate(page, f"/board/new?project={other}")
    expect(title).to_have_value("")
    navigate(page, here)
    page.reload()
    expect(title).to_have_value("Fresh")
    button(page, "Create task").click()
    expect(row(page, "Fresh")).to_be_focused()
    expect(row(page, "Fresh")).to_be_in_viewport()

    Repository(hub.project, hub.env).git("stash", "-u")
    expect(page.get_by_role("status").filter(has_text="git stash")).to_contain_text("46 tasks")
    expect(page.get_by_text("No tasks yet")).to_have_count(0)
    Repository(hub.project, hub.env).git("stash", "pop")
    expect(row(page, "Fresh")).to_be_visible()
    expect(page.get_by_text("git stash")).to_have_count(0)


def test_an_edit_loses_nothing_and_its_errors_are_in_sight(hub, board, visitor):
    board("create", title="Tides", labels=["a, b"])
    board("log", task_id="1", summary="Kept")
    page = visitor.open("/board/TASK-001")
    page.set_viewport_size(PHONE | {"height": 560})
    expect(button(page, "Edit")).to_be_visible()
    page.keyboard.type("e")
    expect(page.get_by_label("Title", exact=True)).to_be_focused()
    page.keyboard.type("stray text\n")
    expect(page.locator("#toast")).to_contain_text("Enter to save")
    for name in ("Discard", "Save"):
        button(page, name).press("Space")
    expect(page.get_by_label("Title", exact=True)).to_have_value(re.compile("stray text"))
    assert stored(hub)["title"] == "Tides"
    page.get_by_label("Title", exact=True).fill("Tides")
    page.get_by_label("Labels").fill(page.get_by_label("Labels").input_value() + ", c")
    page.get_by_label("Description").fill("## Work Log\n- my plan")
    page.get_by_label("Depends on").fill("99")
    button(page, "Save").click()
    expect(page.get_by_role("alert").filter(has_text="TASK-099")).to_be_in_viewport(ratio=1)
    visitor.excuse("status of 400")

    page.get_by_label("Depends on").fill("")
    hub.patch("/api/board/task/1", {"body": "Theirs"}, project=hub.project)
    clash = page.get_by_role("alert").filter(has_text="changed the description")
    expect(clash).to_be_in_viewport(ratio=1)
    button(page, "Replace theirs with mine").click()
    expect(button(page, "Edit")).to_be_visible()
    task = stored(hub)
    assert (task["labels"], task["description"]) == (["a, b", "c"], "## Work Log\n- my plan")
    assert [entry["text"] for entry in task["work_log"]] == ["Kept"]


def test_an_agents_run_can_be_stopped_and_leaves_a_trace(rig, hub, board, visitor):
    page = visitor.open("/board/new?mode=agent")
    page.get_by_label("What should the task achieve?").fill(script("say Nothing to do"))
    button(page, "Start the agent").click()
    expect(link(page.get_by_role("dialog"), "Open its chat")).to_be_visible()
    button(page, "Close").click()
    runs = page.get_by_role("region", name="Tasks that an agent writes")
    expect(runs.get_by_role("alert")).to_contain_text("No task was written")
    page.reload()
    expect(runs.get_by_role("alert")).to_contain_text("Nothing to do")
    check_access(page)
    button(runs, "Dismiss").click()
    expect(runs).to_have_count(0)

    run = board("author", prompt=script(f"until {hub.root / 'never'} say Late"))
    button(runs, "Stop").click()
    expect(button(runs, "Stop")).to_have_count(0)
    assert hub.get(f"/api/cognition/chat/{run['session_id']}/run")["state"] == "cancelled"
