"""Exporting a chat, and putting one back."""

import os
import pty
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from tests.rig.archives import exported, listed, rebuild
from tests.rig.hub import COMMAND, eventually


@pytest.fixture
def script(unstarted_hub, new_script):
    script = new_script()
    script.turn("Fix <b>*tides*</b> \x1b[2J", "Look:\n```py\nleft open")
    script.call("Bash", {"command": "cat README.md"})
    script.result("```\n# Not a heading\n```\n" + "x" * 60_000 + "THE END")
    script.subagent("a1", description="Dig").turn("below")
    script.turn("Thanks")
    unstarted_hub.start().wait_archived()
    return script


def test_markdown_holds_all_and_no_text_breaks_its_structure(unstarted_hub, script):
    text = exported(unstarted_hub, script.sdk_uuid).decode()
    html = MarkdownIt().render(text)
    headings = [line.split(" · ")[0] for line in html.splitlines() if line.startswith("<h")]
    assert headings[0].startswith("<h1>Fix &lt;b&gt;*tides*")
    assert headings[1:] == [*["<h2>You", "<h2>claude"] * 2, "<h2>Subagents</h2>"]
    assert "cat README.md" in text and "THE END" in text and "- a1: Dig" in text
    assert "below" in unstarted_hub.cli("export", script.sdk_uuid, "--subagent", "a1").stdout


def test_a_terminal_gets_no_control_characters(unstarted_hub, script):
    ours, theirs = pty.openpty()
    command = [COMMAND, "export", script.sdk_uuid]
    with (
        subprocess.Popen(command, env=unstarted_hub.env, stdout=theirs),
        open(ours, "rb", 0) as tty,
    ):
        shown = b""
        while b"a1: Dig" not in shown:
            shown += tty.read(65536)
    os.close(theirs)
    assert b"\x1b" not in shown and b"[2J" in shown


def test_no_file_is_replaced_unasked(unstarted_hub, script):
    hub, name, first = unstarted_hub, script.sdk_uuid, script.path.read_bytes()
    target = hub.project / "out.jsonl"
    target.write_text("mine")
    save = ("export", name, "--format", "native", "-o", "out.jsonl")
    assert "--force" in hub.cli(*save, check=False).stderr and target.read_text() == "mine"
    assert hub.cli("export", "nobody", "-o", target, "--force", check=False).returncode
    assert target.read_text() == "mine"
    hub.cli(*save, "--force")
    assert target.read_bytes() == first and os.listdir(hub.project) == ["out.jsonl"]

    script.path.write_bytes(second := first.replace(b"Thanks", b"Thank you"))
    restore = ("export", name, "--restore", "--version", "1")
    assert "--force" in hub.cli(*restore, check=False).stderr
    assert script.path.read_bytes() == second
    eventually(lambda: len(hub.get(f"/api/cognition/chat/{name}/versions")["versions"]) == 2)
    hub.cli(*restore, "--force")
    assert script.path.read_bytes() == first
    assert exported(hub, name, format="native", version=2) == second


def test_a_restore_brings_back_every_file_also_on_another_machine(unstarted_hub, script):
    hub, output = unstarted_hub, script.path.with_suffix("") / "tool-results" / "long.txt"
    output.parent.mkdir()
    output.write_bytes(b"\xff long output")
    output.with_name("key.txt").symlink_to(hub.home / "token")
    hub.restart().wait_archived()
    output.with_name("key.txt").unlink()

    def files(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    before = files(hub.claude_dir / "projects")
    hub.stop()
    shutil.rmtree(hub.claude_dir)
    hub.env["CLAUDE_CONFIG_DIR"] = str(hub.root / "moved")
    rebuild(hub)
    refused = hub.request("POST", f"/api/sessions/{script.sdk_uuid}/send", {"text": "Go on"})
    assert "--restore" in refused.error["message"]
    assert "claude --resume" in hub.cli("export", script.sdk_uuid, "--restore").stdout
    assert files(hub.root / "moved/projects") == before and len(before) == 4
    assert listed(hub) == {script.sdk_uuid: False}
