import json

from tests.agents.driver import Driver


class Copilot(Driver):
    name = "copilot"
    busy = r"Working|esc (to )?(cancel|interrupt)"
    permission_dialog = "Do you want to run this command"
    question_dialog = "Copilot needs information"
    interrupt_keys = ("C-c",)

    def question_script(self):
        return f"SCRIPT: tool ask_user {json.dumps({'question': 'Which?', 'choices': ['A', 'B']})}"


DRIVER = Copilot
