import json

from tests.agents.driver import Driver


class Copilot(Driver):
    name = "copilot"
    busy = r"Working|Cancelling|ctrl\+c again"
    permission_dialog = "Do you want to run this command"
    question_dialog = "Copilot needs information"
    interrupt_keys = ("C-c",)

    def question_script(self):
        form = {"properties": {"pick": {"type": "string", "enum": ["A", "B"]}}}
        return f"SCRIPT: tool ask_user {json.dumps({'message': 'Which?', 'requestedSchema': form})}"


DRIVER = Copilot
