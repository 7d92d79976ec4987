"""Wraps the user's status line, whose input is where Claude Code tells the limits.

The wrapper is a few shell lines in front of the user's command. They hand the input to the hub in
the background, and then put it back on standard input. So the user's command runs unchanged and in
the same shell, and depends on no file of the hub.
"""

import re
import shlex

from agent_hub.daemon.core.errors import Invalid
from agent_hub.watchers.formats.fields import Json, mapping, string
from agent_hub.watchers.hooks.agent_setup import Installation

MODULE = "agent_hub.watchers.agents.claude.limit_hook"
_START = (
    "agent_hub_input=$(cat); case $agent_hub_input in *rate_limits*) "
    '(printf %s "$agent_hub_input" | '
)
_END = " &) >/dev/null 2>&1;; esac; exec <<AGENT_HUB\n$agent_hub_input\nAGENT_HUB\n"
_WRAPPER = re.compile(f"{re.escape(_START)}(.*?){re.escape(_END)}", re.DOTALL)


def recorder(hub: Installation, folder: str) -> str:
    return shlex.join([hub.python, "-EP", "-m", MODULE, hub.state, folder])


def installed_recorder(settings: Json) -> str | None:
    found = _WRAPPER.search(string(mapping(settings.get("statusLine")).get("command")) or "")
    return found[1] if found else None


def wrap(settings: Json, recorder: str) -> None:
    line = settings.setdefault("statusLine", {"type": "command", "command": ""})
    if mapping(line).get("type") != "command" or not isinstance(line.get("command"), str):
        raise Invalid("`statusLine` must hold a `command`, with the `type` command")
    line["command"] = f"{_START}{recorder}{_END}{_WRAPPER.sub('', line['command'])}"


def unwrap(settings: Json) -> None:
    if installed_recorder(settings) is None:
        return
    line = settings["statusLine"]
    line["command"] = _WRAPPER.sub("", line["command"])
    if not line["command"]:
        del settings["statusLine"]
