import json

from tests.agents.driver import ABSENT, Driver, Partial

QUESTION = {
    "question": "Which?",
    "header": "Choice",
    "options": [{"label": "A", "description": "a"}, {"label": "B", "description": "b"}],
}


class OpenCode(Driver):
    name = "opencode"
    busy = r"esc (again to )?interrupt"
    permission_dialog = "Permission required"
    question_dialog = "esc dismiss"

    def question_script(self):
        return f"SCRIPT: tool question {json.dumps({'questions': [QUESTION]})}"

    def interrupt(self, terminal):
        terminal.keys("Escape")
        terminal.wait_for("again to interrupt")
        terminal.keys("Escape")

    def limits(self):
        limits = {"start": Partial("OpenCode makes a session only at its first prompt.", (ABSENT,))}
        if self.with_setup:
            return limits
        asks = Partial("OpenCode stores a call that awaits permission as running.", ("working",))
        return limits | {
            "permission": asks,
            "deny": asks,
            "send": Partial("The hub does not type into an OpenCode that it has only inferred."),
            "two_in_one_folder": Partial("Nothing tells which of two OpenCodes has a session."),
            "sigkill": Partial("Nothing tells which of two OpenCodes in a folder was killed."),
        }


DRIVER = OpenCode
