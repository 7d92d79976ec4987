import json

from tests.agents.driver import Driver


class Qwen(Driver):
    name = "qwen"
    busy = "esc to cancel"
    permission_dialog = "Allow execution of"
    question_dialog = "Enter: Select"
    exit_command = "/quit"
    shell_tool = "run_shell_command"

    def question_script(self):
        options = [{"label": label, "description": label} for label in "AB"]
        question = {"question": "Which?", "header": "Pick", "options": options}
        return f"SCRIPT: tool ask_user_question {json.dumps({'questions': [question]})}"

    def interrupt(self, terminal):
        """Qwen puts the prompt back into its box."""
        terminal.keys("Escape")
        self.wait_idle(terminal)
        self.wait_for(terminal, "\n> SCRIPT")
        terminal.keys("C-c")
        terminal.wait_for("Type your message")


DRIVER = Qwen
