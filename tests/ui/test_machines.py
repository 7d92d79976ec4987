"""The page with a second machine, which a real sshd leads to."""

import pytest
from playwright.sync_api import expect

from tests.rig.launching import Project, install_parrot, started_with
from tests.rig.linked import add_machine, far_hub
from tests.rig.stand_ins import StandIn, assistant, user
from tests.ui.asker import Asker, verdict
from tests.ui.browser import button, check_access, link, navigate, row


@pytest.fixture
def far(hub):
    with far_hub(hub) as far:
        install_parrot(far)
        yield far.start()


@pytest.fixture
def far_asker(far):
    asker = Asker(far, lambda: StandIn(far), "Far work")
    yield asker
    asker.withdraw()
    asker.agent.kill()


def test_a_silent_machine_is_greyed_and_answered_once_it_is_back(
    hub, far, far_asker, visitor, stand_in
):
    stand_in().status("busy", name="Near work")
    far_asker.agent.append(user("Chart the tides"), assistant("High water is at noon"))
    hook = far_asker.ask(command="make charts")
    page = visitor.open()
    expect(row(page, "Near work")).to_be_visible()
    expect(page.locator(".machine-tag, .machines-button")).to_have_count(0)

    add_machine(hub, far)
    remote = row(page, "Far work")
    expect(remote.locator(".machine-tag")).to_have_text("devbox")
    expect(row(page, "Near work").locator(".machine-tag")).to_be_visible()
    remote.get_by_label("Reason for denying").fill("Not yet")

    far.sshd.kill()
    expect(remote).to_contain_text("unreachable for")
    expect(remote.get_by_role("button")).to_have_count(0)
    check_access(page)
    link(page, "1 unreachable").click()
    expect(page.get_by_role("dialog", name="Machines")).to_contain_text("Connection refused")
    check_access(page)
    navigate(page, "/chats?q=tides")
    expect(page.locator(".chat-list")).to_contain_text("Nothing from devbox")

    far.sshd.start()
    page.locator(".chat-row").first.click()
    expect(page.locator(".chat")).to_contain_text("High water is at noon")
    expect(page.get_by_label("Reason for denying")).to_have_value("Not yet")
    link(page, "Trace").click()
    expect(page.locator(".step-prompt")).to_contain_text("Chart the tides")
    button(page, "Deny").click()
    assert verdict(hook)["behavior"] == "deny"


def test_a_chat_starts_on_the_chosen_machine_whose_board_and_changes_open(hub, far, visitor):
    Project(hub)
    project = Project(far)
    project.board.create("Show tides")
    add_machine(hub, far)
    page = visitor.open("/chats/new")
    page.get_by_label("Prompt").fill("Hello")
    expect(page.get_by_label("Machine")).to_have_value("")
    page.get_by_label("Machine").select_option("devbox")
    page.get_by_role("radio", name="Parrot").check()  # only the other machine has it
    check_access(page)
    button(page, "Start chat").click()
    page.wait_for_url(lambda url: "ses-parrot" in url)
    [agent] = far.sessions()
    assert started_with(far, agent) == {"arguments": ["--", "Hello"], "cwd": str(far.project)}

    project.git.write("tides.py", "high = 1\n")
    navigate(page, f"/?changes={agent['session_id']}@devbox")
    expect(page.get_by_role("dialog")).to_contain_text("tides.py")

    navigate(page, "/board")
    expect(page.get_by_label("Project")).to_have_value(f"devbox:{far.project}")
    expect(page.locator(".board-page")).to_contain_text("Show tides")
    project.board.create("Export a CSV")
    expect(page.locator(".board-page")).to_contain_text("Export a CSV")

    far.sshd.kill()
    expect(page.locator(".board-page")).to_contain_text("devbox is unreachable for")
    project.board.create("Import a CSV")
    far.sshd.start()
    expect(page.locator(".board-page")).to_contain_text("Import a CSV")
    expect(page.locator(".board-page")).not_to_contain_text("unreachable")
