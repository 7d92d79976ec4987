"""How the scenarios work one agent's terminal, and what the hub is known not to see of it.

Each agent has a module in `drivers/` whose `DRIVER` is a subclass. The defaults suit an agent that
`AgentRig` starts. A driver looks only at the screen, so no scenario takes the hub's word.
"""

import json
import re
from dataclasses import dataclass

from tests.rig import binaries
from tests.rig.hub import eventually
from tests.rig.real_agents import AgentRig

# The hub lists no row for the session.
ABSENT = "absent"


@dataclass(frozen=True)
class Partial:
    """The hub can't be exact here. `shows` names what it may show instead: lifecycles or ABSENT."""

    reason: str
    shows: tuple[str, ...] = (ABSENT, "unknown")


@dataclass(frozen=True)
class Impossible:
    """The agent has no such thing, so the scenario is not run."""

    reason: str


class Driver:
    name: str
    # Patterns on the screen: during a turn, at each kind of dialog, and after an API error.
    busy: str
    permission_dialog: str
    question_dialog: str
    error_text = "scripted failure"
    # Keys by tmux's names. `answer_keys` choose the first of a question's choices.
    allow_keys = ("Enter",)
    deny_keys = ("Escape",)
    answer_keys = ("Enter",)
    interrupt_keys = ("Escape",)
    exit_command = "/exit"
    # The tool that runs a command, and its arguments beside `command`.
    shell_tool = "bash"
    shell_arguments = (("description", "Make a file"),)
    # What goes after `agent-hub setup --agent NAME`.
    setup_options = ()

    def __init__(self, hub, with_setup):
        """The hub has not started yet."""
        self.hub, self.with_setup = hub, with_setup
        self.rig = self.make_rig()

    def make_rig(self):
        """Give a context manager with `interactive(*args)`."""
        return AgentRig(self.name, self.hub)

    def limits(self):
        """Give a Partial or an Impossible for each scenario that is not exact, by its name."""
        return {}

    @classmethod
    def package(cls):
        """Name the npm package that has the agent's newest version."""
        return binaries.PACKAGES[cls.name][0]

    def version(self):
        return binaries.version(self.name)

    def after_setup(self):
        """Do what the agent asks of a person before it runs new hooks."""

    def open(self, *args):
        return self.rig.interactive(*args)

    def open_second(self):
        """Open the session that is later killed."""
        return self.open()

    def reply_script(self, word):
        """Give a prompt whose reply holds `word`."""
        return f"SCRIPT: say {word}"

    def held_script(self, gate, word):
        """Give a prompt, with `word` in it, whose turn lasts until the file `gate` exists."""
        return f"SCRIPT: until {gate} say {word}"

    def permission_script(self, file):
        arguments = {"command": f"touch {file}", **dict(self.shell_arguments)}
        return f"SCRIPT: tool {self.shell_tool} {json.dumps(arguments)} ;; say done"

    def question_script(self):
        """Give a prompt whose turn asks the user to choose."""
        raise NotImplementedError

    def error_script(self):
        return "SCRIPT: error 400"

    def prompt(self, terminal, text):
        terminal.prompt(text)

    def wait_for(self, terminal, pattern, *, shown=True):
        def matches():
            return bool(re.search(pattern, terminal.screen())) is shown

        wanted = f"{'' if shown else 'no '}{pattern!r}"
        eventually(matches, 90, lambda: f"{wanted} on\n{terminal.screen()}")

    def wait_busy(self, terminal):
        self.wait_for(terminal, self.busy)

    def wait_idle(self, terminal):
        self.wait_for(terminal, self.busy, shown=False)

    def choose(self, terminal, dialog, keys):
        """Press keys in a dialog, of which the last closes it."""
        shown = re.search(dialog, terminal.screen())
        assert shown, terminal.screen()
        for key in keys[:-1]:
            terminal.keys(key)
        terminal.choose(shown[0], keys[-1])

    def allow(self, terminal):
        self.choose(terminal, self.permission_dialog, self.allow_keys)

    def deny(self, terminal):
        self.choose(terminal, self.permission_dialog, self.deny_keys)

    def answer(self, terminal):
        self.choose(terminal, self.question_dialog, self.answer_keys)

    def interrupt(self, terminal):
        """End the turn, and leave the input box empty."""
        terminal.keys(*self.interrupt_keys)

    def exit(self, terminal):
        self.prompt(terminal, self.exit_command)
