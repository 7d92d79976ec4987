"""Codex's terminal, as 0.167 draws it: the input box begins with `›`, above a blank line.

A dialog marks its chosen line with the same sign, but leaves the cursor in the screen's corner.
"""

import itertools
import re

from agent_hub.watchers.sdk import Capture, Screen

# The second is that of shell mode, which a typed `!` turns on.
_PROMPT, _SHELL_PROMPT = "›", "!"
_INDENT = 2
# The hints under a question, whose field for a note looks like the input box, and in a pop-up.
_TAKES_KEYS = re.compile(
    r"enter to (submit|confirm)|enter(/tab)? insert|esc to (cancel|go back)|esc close",
    re.IGNORECASE,
)
# A text that ends in one of these words opens a pop-up, in which Enter inserts a file or a skill.
_MENTION = re.compile(r"(?<!\S)[@$]\S*\Z")


class CodexScreen(Screen):
    records_commands = False

    def input_text(self, capture: Capture) -> str | None:
        lines, row = capture.lines, capture.cursor_y
        top = next((n for n in range(row, -1, -1) if lines[n][:_INDENT].strip()), None)
        if top is None or lines[top][:_INDENT].rstrip() not in (_PROMPT, _SHELL_PROMPT):
            return None
        after = list(itertools.takewhile(str.strip, lines[row + 1 :]))
        bottom = row + len(after)
        footer = "\n".join(lines[bottom + 1 :])
        nearby = "\n".join([*lines[max(top - 2, 0) : top], footer])
        if capture.cursor_x < _INDENT or not footer.strip() or _TAKES_KEYS.search(nearby):
            return None
        text = "\n".join(line[_INDENT:].rstrip() for line in capture.bright_lines[top : bottom + 1])
        if lines[top].startswith(_SHELL_PROMPT):
            return f"!{text}"
        return text or ("" if capture.cursor_x == _INDENT else " ")

    def escape(self, text: str) -> str:
        """Codex takes no command from a text that starts with a space, and then drops the space."""
        return f" {text}"

    def as_plain_text(self, text: str) -> str:
        text = super().as_plain_text(text)
        return f"{text} " if _MENTION.search(text[-1000:]) else text
