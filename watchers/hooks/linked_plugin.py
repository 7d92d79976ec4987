"""A plugin in TypeScript that reports to the hub and takes its commands, by `plugin_link.ts`."""

import json
import re
from pathlib import Path
from typing import ClassVar

from agent_hub.watchers.hooks.plugin_file import PluginFile

_LINK = Path(__file__).with_name("plugin_link.ts")
_LINK_IMPORT = re.compile(r'^import [^;]*/plugin_link";\n', re.M)
_DECLARATION = re.compile(r"^declare const HUB\b.*", re.M)


def status_folder(state: Path, agent: str) -> Path:
    return state / "plugins" / agent


def command_socket(state: Path, agent: str) -> Path:
    return state / f"{agent}.sock"


class LinkedPlugin(PluginFile):
    # The adapter's id, and its TypeScript, which imports from `plugin_link`.
    agent: ClassVar[str]
    source: ClassVar[Path]

    def plugin_text(self, *, answer: bool, mark: str) -> str:
        """Join the two files into one, so that it goes on working if the hub is removed."""
        state = Path(self.hub.state)
        places = {
            "folder": str(status_folder(state, self.agent)),
            "socket": str(command_socket(state, self.agent)),
        }
        # An agent may take each export for a plugin.
        link = re.sub(r"^export ", "", _LINK.read_text(), flags=re.M)
        link = _DECLARATION.sub(lambda _: f"const HUB = {json.dumps(places)};", link)
        own = _LINK_IMPORT.sub("", self.source.read_text())
        return f"// {mark}. `agent-hub setup --undo` removes it.\n\n{link}\n{own}"

    def advice(self) -> list[str]:
        return [f"Start `{self.program}` again wherever it runs, so that it loads this file."]
