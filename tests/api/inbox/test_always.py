"""Allowing always, with the real Claude Code in a terminal and in a hub chat."""

import json
import re

import pytest

from agent_hub.watchers.agents.claude.suggestions import in_words
from tests.rig.chats import answer, outcome, question, script, send, start, tool, touch
from tests.rig.controlled import ControlledClaude
from tests.rig.hub import eventually

RULE = "Allow Bash(git init *) in this project (.claude/settings.local.json)"


def init(name):
    return tool("Bash", command=f"git init -q {name}")


def stored_rules(hub):
    return json.loads((hub.project / ".claude/settings.local.json").read_text())["permissions"]


def test_a_terminal_takes_the_rule_that_it_offered_and_asks_no_more(hub, rig):
    hub.cli("hooks", "install", "--answer")
    claude = ControlledClaude(hub, rig)
    claude.terminal.prompt(script(init("a"), init("b"), init("c"), touch("x"), touch("y")))
    once = question(hub, summary="Bash: git init -q a", answerable=True)
    assert once["always"] == RULE and RULE in hub.cli("answer", once["id"]).stdout
    answer(hub, once, allow=True)

    again = question(hub, summary="Bash: git init -q b", answerable=True)
    assert RULE in hub.cli("answer", again["id"], "--always").stdout
    other = question(hub, summary="Bash: touch x", answerable=True)
    assert (hub.project / "c").is_dir()
    assert f"access to {hub.project}" in other["always"] and "all file edits" in other["always"]
    answer(hub, other, allow=True, always=True)
    eventually((hub.project / "y").exists)
    assert stored_rules(hub) == {"allow": ["Bash(git init *)"]}


def test_a_hub_chat_keeps_the_rule_for_its_later_turns(hub, rig):
    chat = start(hub, script(init("a"), init("b"), touch("x"), touch("y")))
    item = question(hub)
    assert item["always"] == RULE
    answer(hub, item, allow=True, always=True)
    other = question(hub, summary="Bash: touch x")
    assert other["always"].endswith("until this turn ends")
    answer(hub, other, allow=True, always=True)
    assert outcome(hub, chat)["state"] == "finished"
    send(hub, chat, script(init("c")))
    assert outcome(hub, chat)["state"] == "finished"
    assert all((hub.project / name).exists() for name in "abcxy")
    shown = re.findall(r"Bash\(.*?\)", item["always"] + other["always"])
    assert stored_rules(hub) == {"allow": shown}


@pytest.mark.parametrize(
    "unknown",
    [
        {"type": "setMode", "mode": "bypassPermissions", "destination": "session"},
        {"type": "removeRules", "behavior": "deny", "rules": [{}], "destination": "session"},
        {"type": "addDirectories", "directories": ["/a"], "destination": "elsewhere"},
    ],
)
def test_nothing_is_offered_if_a_part_can_not_be_shown(unknown):
    known = {"type": "addDirectories", "directories": ["/a\nb"], "destination": "session"}
    assert in_words([known]) == 'Allow access to "/a\\nb" until this session ends'
    assert in_words([known, unknown]) is None
