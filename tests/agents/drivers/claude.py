import json
import subprocess

from tests.agents.driver import Driver
from tests.rig.launching import install_claude
from tests.rig.real_claude import Rig, claude_binary


class Claude(Driver):
    name = "claude"
    busy = "esc to interrupt"
    permission_dialog = "Do you want to proceed"
    question_dialog = "(?i)enter to select"
    error_text = "API Error"
    shell_tool = "Bash"

    def make_rig(self):
        rig = Rig(self.hub.root)
        rig.env |= self.hub.env
        install_claude(self.hub)
        return rig

    def version(self):
        return subprocess.check_output([claude_binary(), "--version"], text=True).split()[0]

    def question_script(self):
        options = [{"label": label, "description": label} for label in "AB"]
        question = {"question": "Which?", "header": "Pick", "options": options}
        asked = {"questions": [question | {"multiSelect": False}]}
        return f"SCRIPT: tool AskUserQuestion {json.dumps(asked)}"


DRIVER = Claude
