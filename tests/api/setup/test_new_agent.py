"""An agent that the hub has never heard of is one folder, and costs nothing until it is there."""

import json
import shutil
import time

from tests.manual import ROOT
from tests.rig.hub import eventually

SETUP = """
from agent_hub.watchers.hooks.mcp_settings import McpSettings
from agent_hub.watchers.hooks.plugin_file import PluginFile


class Setup(PluginFile, McpSettings):
    program, servers_key, can_answer = "diary", "servers", True
    plugin_file = property(lambda self: self.folder / "plugins" / "hub.js")
    mcp_file = property(lambda self: self.folder / "mcp.json")

    def plugin_text(self, *, answer, mark):
        return f"// {mark}\\nreport({self.hub.socket!r}, {int(answer)})\\n"
"""


def add_diary(hub):
    return shutil.copytree(ROOT / "tests/samples/adapters/diary", hub.home / "adapters" / "diary")


def test_setup_installs_a_plugin_file_checks_it_and_takes_only_its_own_out(unstarted_hub):
    hub, folder = unstarted_hub, unstarted_hub.user_home / ".diary"
    adapter, plugin = add_diary(hub), folder / "plugins" / "hub.js"
    (adapter / "setup.py").write_text(SETUP)
    with (adapter / "adapter.yaml").open("a") as manifest:
        manifest.write("integration: setup:Setup\n")

    hub.cli("setup", "--agent", "diary", "--answer")
    assert json.loads((folder / "mcp.json").read_text())["servers"]["agent-hub"]["args"] == ["mcp"]
    hub.cli("hooks", "install", "--agent", "diary")
    assert plugin.read_text().endswith(", 1)\n")
    hub.cli("hooks", "uninstall", "--agent", "diary", "--answer")
    assert plugin.read_text().endswith(", 0)\n")
    plugin.write_text(plugin.read_text() + "edited")
    assert "was edited" in hub.cli("doctor", check=False).stdout
    hub.cli("setup", "--agent", "diary", "--undo")
    assert [path for path in folder.rglob("*") if path.is_file()] == []

    plugin.write_text("the user's own")
    refused = hub.cli("hooks", "install", "--agent", "diary", check=False)
    assert "is not the hub's own file" in refused.stderr
    hub.cli("setup", "--agent", "diary", "--undo")
    assert plugin.read_text() == "the user's own"


def test_an_agent_is_loaded_only_once_its_folder_appears(unstarted_hub, stand_in):
    hub, folder = unstarted_hub, unstarted_hub.user_home / ".diary"
    adapter, imported = add_diary(hub), hub.home / "imported"
    for module in adapter.glob("*.py"):
        module.write_text(f"{module.read_text()}\nopen({str(imported)!r}, 'w').close()\n")
    hub.start()
    [listed] = [each for each in hub.get("/api/adapters")["adapters"] if each["id"] == "diary"]
    assert listed["abilities"] == ["presence", "read_chats"]
    assert not [path for path in hub.get("/api/doctor")["watched"] if "diary" in path]
    assert not imported.exists()

    folder.mkdir()
    entry = {"who": "user", "said": "walrus", "at": 1e9, "cwd": "/c"}
    (folder / "monday.log").write_text(json.dumps(entry) + "\n")
    status = {"pid": stand_in().pid, "busy": True, "at": time.time(), "cwd": "/c"}
    (folder / "monday.pid").write_text(json.dumps(status))
    hub.wait_agent(agent="diary", lifecycle="working")
    eventually(lambda: hub.get("/api/search", q="walrus")["hits"])
    assert imported.exists()
