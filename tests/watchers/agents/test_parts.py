"""What Gemini CLI and Qwen Code share: their settings, their hooks and their input box."""

import json
import subprocess

import pytest

from agent_hub.daemon.control.screen import Capture
from agent_hub.watchers.agents.gemini.screen import GeminiScreen
from agent_hub.watchers.agents.qwen.screen import QwenScreen
from agent_hub.watchers.formats.commented_json import without_comments

THEIRS = """\
// My settings.
{
    "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}, /* mine */
    "ui": {"theme": "http://dark"} // Last.
}
"""


@pytest.mark.parametrize("agent", ["gemini", "qwen"])
def test_setup_keeps_comments_and_its_hooks_need_no_hub(unstarted_hub, agent):
    hub, file = unstarted_hub, unstarted_hub.user_home / f".{agent}/settings.json"
    parts = ("--agent", agent, "--only=hooks", "--only=mcp", "--only=tools")
    file.parent.mkdir()
    file.write_text(THEIRS)
    hub.cli("setup", *parts)
    assert all(comment in file.read_text() for comment in ("// My", "/* mine */", "// Last."))
    settings = json.loads(without_comments(file.read_text()))
    assert settings["mcpServers"]["agent-hub"]["args"] == ["mcp"]

    theirs, ours = (group["hooks"][0]["command"] for group in settings["hooks"]["SessionStart"])
    for payload in ('{"session_id": "s1", "hook_event_name": "SessionStart"}', "[", ""):
        done = subprocess.run(ours, shell=True, input=payload, capture_output=True, text=True)
        assert (theirs, done.returncode, done.stdout, done.stderr) == ("true", 0, "", "")
    assert json.loads((hub.home / "sessions/s1.json").read_text())["agent"] == agent

    hub.cli("setup", *parts, "--undo")
    assert (file.read_text(), list(file.parent.iterdir())) == (THEIRS, [file])

    hub.cli("setup", *parts)
    file.write_text(file.read_text().replace("// Last.", "// Edited."))
    hub.cli("setup", *parts, "--undo")
    assert "".join(file.read_text().split()) == "".join(THEIRS.replace("Last", "Edited").split())


@pytest.mark.parametrize(
    ("screen", "rows", "cursor", "held"),
    [
        (GeminiScreen, "▄▄▄| >   Type your message or @file|▀▀▀", (3, 1), ""),
        (GeminiScreen, "▄▄▄| * one|   two|▀▀▀", (6, 2), "one\ntwo"),
        (
            GeminiScreen,
            "▄▄▄| !   Type your shell command|▀▀▀",
            (3, 1),
            "!  Type your shell command",
        ),
        (GeminiScreen, "▄▄▄| > an earlier prompt|▀▀▀|│ ● 1. Allow once │|╰──╯|", (0, 5), None),
        (GeminiScreen, "▄▄▄| > earlier|▀▀▀|│ > Enter an answer │|───", (4, 3), None),
        (QwenScreen, "───|>   Type your message or @file|───", (2, 1), ""),
        (QwenScreen, "───|> Type your message \u200b|───", (2, 1), "Type your message"),
        (QwenScreen, "  > earlier|   › 1. Yes, allow once|  Waiting for user", (18, 2), None),
        (QwenScreen, "───|   ❯ 3. Type something...|───", (8, 1), None),
    ],
)
def test_only_the_input_box_takes_a_prompt(screen, rows, cursor, held):
    lines = rows.split("|")
    assert screen().input_text(Capture(lines, lines, *cursor)) == held
