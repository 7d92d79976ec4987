"""Starting an agent from a card, from a task's dialog and from the form for a new chat."""

import os

import pytest
from playwright.sync_api import expect

from tests.rig.launching import Project, install_parrot, started_with
from tests.ui.browser import button, check_access, row


@pytest.fixture
def hub(unstarted_hub, own_tmux):
    install_parrot(unstarted_hub)
    return unstarted_hub.start()


def test_a_task_is_started_from_its_dialog_and_the_next_from_its_card(hub, visitor):
    project = Project(hub)
    project.git.write(".agent-hub/project.yaml", "worktree_setup: touch prepared\n")
    first, second = (project.board.create(title) for title in ("Show tides", "Export a CSV"))
    page = visitor.open(f"/board?project={hub.project}")

    # The card's button can't start yet, as it would have to decide on the set-up command.
    button(page, f"Start an agent on {first}").click()
    form = page.get_by_role("region", name="Start an agent")
    expect(form).to_contain_text("touch prepared is skipped unless")
    button(form, "trust this project").click()
    expect(form).to_contain_text("runs first")
    form.get_by_label("Agent").select_option("parrot")
    form.get_by_label("More instructions").fill("Use UTC")
    check_access(page)

    (crash := hub.user_home / "crash").touch()
    visitor.excuse("409")
    button(form, "Start agent").click()
    expect(form).to_contain_text("No seeds are left")
    expect(form.get_by_label("More instructions")).to_have_value("Use UTC")
    crash.unlink()
    button(form, "Start agent").click()
    expect(page.locator("#toast")).to_contain_text("on the branch task-001-show-tides")
    agent = hub.wait_agent(task=first, lifecycle="working")
    assert started_with(hub, agent)["arguments"][1].endswith("Use UTC")
    assert os.path.exists(f"{agent['cwd']}/prepared")

    page.keyboard.press("Escape")
    project.board.create("Warn of spring tides")
    (hub.user_home / "ask").touch()
    button(page, f"Start an agent on {second}").dblclick()
    expect(page.locator("#toast")).to_contain_text("asks whether you trust the folder")
    expect(row(page, second).get_by_role("button", name="Start an agent")).to_have_count(0)
    assert hub.wait_agent(task=second)["agent"] == "parrot"
    assert len(project.git.git("worktree", "list").splitlines()) == 3


def test_a_new_chat_starts_in_a_terminal_in_the_chosen_worktree(hub, visitor):
    worktree = Project(hub).git.worktree("side").path
    page = visitor.open("/chats/new")
    page.get_by_label("Prompt").fill("Hello")
    page.get_by_role("radio", name="Parrot").check()
    page.get_by_label("Checkout").select_option(label="side")
    expect(page.get_by_role("checkbox", name="In a terminal")).to_be_checked()
    check_access(page)
    button(page, "Start chat").click()
    page.wait_for_url(lambda url: "ses-parrot" in url)
    [agent] = hub.sessions()
    assert started_with(hub, agent) == {"arguments": ["--", "Hello"], "cwd": str(worktree)}
