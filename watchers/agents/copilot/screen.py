"""Copilot's terminal, as 1.0.102 draws it: the input box lies between two rules, above a footer.

A dialog takes the place of the box and the footer. Ctrl+C interrupts, and keeps a draft.
"""

import re

from agent_hub.watchers.sdk import Capture, Screen

_RULE, _PROMPT = "──", "❯"
# The footer while a prompt would be lost, and while a second Ctrl+C would end the session.
_NOT_READY = re.compile(r"Cancelling|ctrl\+c again")


class CopilotScreen(Screen):
    interrupt_keys = ("C-c",)
    paste_placeholder = re.compile(r"\[(Paste #\d+|Saved pasted content)[^\]]*\]")
    command = re.compile(r"[/!&]")
    exit_command = "/exit"

    def input_text(self, capture: Capture) -> str | None:
        rules = [row for row, line in enumerate(capture.lines) if line.startswith(_RULE)]
        top = max((row for row in rules if row < capture.cursor_y), default=None)
        bottom = min((row for row in rules if row > capture.cursor_y), default=None)
        if top is None or bottom is None or not capture.lines[top + 1].startswith(_PROMPT):
            return None
        footer = "\n".join(capture.lines[bottom + 1 :])
        if bottom != rules[-1] or not footer.strip() or _NOT_READY.search(footer):
            return None
        text = "\n".join(line[2:].rstrip() for line in capture.bright_lines[top + 1 : bottom])
        at_start = (capture.cursor_x, capture.cursor_y) == (2, top + 1)
        return text or ("" if at_start else " ")

    def as_plain_text(self, text: str) -> str:
        """A last word with `@` or `#` opens a list, in which Enter would pick an entry."""
        text = super().as_plain_text(text)
        last_word = (text.rsplit(maxsplit=1) or [""])[-1]
        return f"{text} " if last_word.startswith(("@", "#")) else text
