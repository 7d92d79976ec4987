import json

from tests.agents.driver import ABSENT, Driver, Partial
from tests.rig.hub import eventually


class Gemini(Driver):
    name = "gemini"
    busy = "esc to cancel"
    permission_dialog = "Allow execution of"
    question_dialog = "Enter to select"
    error_text = "scripted failure|This request failed"
    exit_command = "/quit"
    shell_tool = "run_shell_command"

    def question_script(self):
        options = [{"label": label, "description": label} for label in "AB"]
        question = {"question": "Which?", "header": "Pick", "type": "choice", "options": options}
        return f"SCRIPT: tool ask_user {json.dumps({'questions': [question]})}"

    def prompt(self, terminal, text):
        """Gemini ignores Enter while it still loads a resumed session, and keeps the text."""

        def taken():
            if not (gone := f"{text[-30:]}\n▀" not in terminal.screen().rpartition("▄")[2]):
                terminal.keys("Enter")
            return gone

        terminal.prompt(text)
        if "--resume" in self._arguments:
            eventually(taken, what=terminal.screen)

    def open(self, *args):
        self._arguments = args
        return super().open(*args)

    def limits(self):
        if self.with_setup:
            return {}
        untied = "Without hooks, nothing tells which process in a folder holds which session."
        return {
            "send": Partial(
                "Without hooks its process is only inferred, so the hub types nothing."
            ),
            "two_in_one_folder": Partial(untied),
            "sigkill": Partial(untied, (ABSENT, "unknown")),
        }


DRIVER = Gemini
