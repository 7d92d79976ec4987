import json

from tests.agents.driver import ABSENT, Driver, Partial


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

    def open(self, *args):
        """Gemini shows its input box before it has loaded a resumed session, and ignores Enter."""
        terminal = super().open(*args)
        if "--resume" in args:
            self.wait_for(terminal, r"(?s)> SCRIPT.*\? for shortcuts.*Type your message")
            self.wait_for(terminal, "Resuming session", shown=False)
        return terminal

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
