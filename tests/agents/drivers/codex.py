import json
import subprocess

from tests.agents.driver import Driver
from tests.rig.real_codex import CodexRig, codex_binary


class Codex(Driver):
    """Codex as it is installed, with its terminals on its shared daemon."""

    name = "codex"
    busy = "esc to interrupt"
    permission_dialog = "Would you like to run"
    question_dialog = "enter to submit"
    allow_keys = ("y",)
    exit_command = "/quit"

    def make_rig(self):
        hub = self.hub
        return CodexRig(hub.user_home, hub.project, shared=True, env=hub.env, unload_seconds=1)

    def version(self):
        return subprocess.check_output([codex_binary(), "--version"], text=True).split()[-1]

    def after_setup(self):
        self.rig.trust_hooks()

    def open_second(self):
        """A thread on the daemon outlives its terminal, so this one gets a process of its own."""
        return self.open("--no-daemon")

    def reply_script(self, word):
        return word

    def held_script(self, gate, word):
        return f"until: {gate}"

    def permission_script(self, file):
        return f"ask: touch {file}"

    def question_script(self):
        options = [{"label": label, "description": label} for label in "AB"]
        question = {"id": "pick", "header": "Pick", "question": "Which?", "options": options}
        return f"call: request_user_input {json.dumps({'questions': [question]})}"

    def error_script(self):
        return "fail:"


DRIVER = Codex
