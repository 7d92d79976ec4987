import pytest

from agent_hub.daemon.notifications.rules import occasion_of, word
from agent_hub.daemon.presence.agent import Agent
from agent_hub.watchers.notifications.local import desktop_command

STARTED_AT = 100


def agent(lifecycle, since=200, **fields):
    return Agent(
        session_id="s", agent="claude", lifecycle=lifecycle, since=since, reason="why", **fields
    )


@pytest.mark.parametrize(
    ("before", "after", "occasion"),
    [
        (agent("working"), agent("waiting"), "waiting"),
        (agent("waiting"), agent("waiting", activity="Bash: ls"), None),
        (agent("waiting"), agent("waiting", since=201), "waiting"),
        (agent("idle"), agent("waiting", waiting_for="dialog"), None),
        (agent("working"), agent("idle", unseen=True), "finished"),
        (agent("working"), agent("idle"), None),
        (agent("idle", unseen=True), agent("idle", unseen=True, title="new"), None),
        (agent("working"), agent("failed"), "failed"),
        (agent("failed"), agent("failed", title="new"), None),
        (agent("idle"), agent("dead"), "dead"),
        (agent("idle"), agent("ended"), None),
        (agent("ended"), agent("ended", unseen=True), None),
        (None, agent("waiting"), "waiting"),
        (None, agent("waiting", since=50), None),
        (None, agent("dead"), None),
    ],
)
def test_which_changes_are_news(before, after, occasion):
    assert occasion_of(before, after, STARTED_AT) == occasion


def test_on_macos_the_text_is_an_argument_and_no_part_of_the_script():
    text = '" & (do shell script "x") & "'
    command = desktop_command(word("finished", agent("idle", last_reply=text)), "darwin")
    assert command[0] == "osascript" and command[-3:] == ["--", "Claude finished", text]
    assert "shell" not in command[2]
