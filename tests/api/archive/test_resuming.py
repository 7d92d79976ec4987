"""Each real agent's chat is deleted, read from the archive, put back and resumed."""

import importlib
import json
import shlex
import shutil
import subprocess

import pytest

from agent_hub.watchers.formats.compressed import zstd
from tests.agents.observer import Session
from tests.rig.archives import chat, holders, listed, rebuild
from tests.rig.hub import eventually
from tests.rig.launching import install_claude, terminal_of
from tests.rig.real_codex import CodexRig

# Where each agent keeps its chats, inside its own folder.
CHATS = {
    "claude": ["projects"],
    "codex": ["sessions"],
    "copilot": ["session-state"],
    "gemini": ["tmp"],
    "opencode": ["opencode.db", "opencode.db-wal", "opencode.db-shm"],
    "pi": ["sessions"],
    "qwen": ["projects"],
}


@pytest.mark.parametrize("agent", CHATS)
def test_a_real_agent_resumes_a_chat_that_it_had_deleted(unstarted_hub, agent):
    hub = unstarted_hub
    driver = importlib.import_module(f"tests.agents.drivers.{agent}").DRIVER(hub, False)

    def say(terminal, word):
        driver.prompt(terminal, driver.reply_script(word))

        def replied():
            hits = hub.get("/api/search", q=word)["hits"]
            return next((hit["sdk_uuid"] for hit in hits if hit["kind"] == "reply"), None)

        name = eventually(replied, 90, terminal.screen)
        driver.wait_idle(terminal)
        return name

    with driver.rig:
        hub.start()
        first = Session(driver.open())
        name = say(first.terminal, "quince")
        driver.exit(first.terminal)
        eventually(lambda: not first.processes(), 60, first.terminal.screen)
        before = chat(hub, name)
        [adapter] = (each for each in hub.get("/api/adapters")["adapters"] if each["id"] == agent)
        hub.wait_archived()
        hub.stop()
        for home in adapter["homes"]:
            doomed = [f"{home}/{each}" for each in CHATS[agent]]
            subprocess.run(["rm", "-rf", *doomed], check=True)
        after = chat(rebuild(hub), name)
        assert after["session"]["archived"] and after["messages"] == before["messages"]
        same = ("title", "cwd", "project", "prompts", "input_tokens")
        assert [after["session"][key] for key in same] == [before["session"][key] for key in same]

        restored = hub.cli("export", name, "--restore", "--json", check=agent != "opencode")
        if agent == "opencode":
            assert "opencode import" in restored.stdout + restored.stderr
            hub.cli("export", name, "--format", "native", "-o", hub.root / "chat.json")
            command = ["opencode", "import", hub.root / "chat.json"]
            subprocess.run(command, env=driver.rig.env, cwd=hub.project, check=True, timeout=120)
        else:
            assert json.loads(restored.stdout)["files"]
        eventually(lambda: listed(hub) == {name: False})
        words = shlex.split(hub.get(f"/api/sessions/{name}")["resume_command"])
        terminal = driver.open(*words[words.index(agent) + 1 :])
        driver.wait_for(terminal, "quince")
        assert say(terminal, "medlar") == name
        assert chat(hub, name)["session"]["prompts"] == 2


def test_a_codex_fork_and_a_rewound_thread_keep_their_earlier_files(unstarted_hub):
    hub = unstarted_hub

    def say(word):
        terminal.prompt(word)
        name = hub.wait_agent(90, lifecycle="idle", last_reply=f"echo: {word}")["sdk_uuid"]
        terminal.wait_idle()
        return name

    def prompts(name):
        said = [
            each for each in chat(hub, name, rewound=True)["messages"] if each["role"] == "user"
        ]
        return [(each["blocks"][0]["text"], each["rewound"]) for each in said]

    with CodexRig(hub.user_home, hub.project, env=hub.env) as codex:
        hub.start()
        terminal = codex.interactive()
        parent, _ = say("walrus"), say("mistake")
        terminal.keys("Escape")
        terminal.wait_for("esc again")
        terminal.keys("Escape")
        terminal.wait_without("esc again")
        terminal.keys("Enter")
        terminal.wait_for("reverted")
        terminal.keys("C-u")
        say("better")
        terminal.prompt("/fork")
        terminal.wait_for("Fork created")
        fork = say("onward")
        terminal.prompt("/quit")
        eventually(lambda: {each["lifecycle"] for each in hub.sessions()} == {"ended"})
        hub.stop()
        oldest = min(codex.folder.glob("sessions/*/*/*/*.jsonl"))  # Codex compresses old ones
        packed = oldest.with_suffix(".jsonl.zst")
        packed.write_bytes(zstd.compress(oldest.read_bytes()))
        shutil.copystat(oldest, packed)
        oldest.unlink()
        hub.start().wait_archived()
        shutil.rmtree(codex.folder / "sessions")
        eventually(lambda: listed(hub) == {parent: True, fork: True})
        assert prompts(parent) == [("walrus", False), ("mistake", True), ("better", False)]
        assert prompts(fork) == [("walrus", False), ("better", False), ("onward", False)]

        hub.cli("export", fork, "--restore")
        terminal = codex.interactive("resume", fork)
        terminal.wait_for("echo: walrus")
        assert say("medlar") == fork
        hub.cli("forget", parent, "--yes")
        assert holders(hub, "echo: mistake") == []


def test_resume_restores_an_archived_chat_by_itself(rig, unstarted_hub):
    hub = unstarted_hub
    install_claude(hub)
    rig.headless("SCRIPT: say quince").communicate()  # the hub never sees it run
    hub.start().wait_archived()
    [name] = listed(hub)
    shutil.rmtree(hub.claude_dir / "projects")
    eventually(lambda: listed(hub) == {name: True})
    terminal_of(hub.post(f"/api/sessions/{name}/resume")).wait_for("quince")
    assert listed(hub) == {name: False}
