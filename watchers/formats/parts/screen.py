"""The input box of Gemini CLI and Qwen Code: a prompt sign and its text, between two rules."""

import re
from typing import ClassVar

from agent_hub.daemon.control.screen import Capture, Screen

_HINT = "Type your message"
# The second is that of the mode in which nothing is asked.
_PROMPT_SIGNS, _SHELL_SIGN = (">", "*"), "!"


class RuledScreen(Screen):
    """A dialog takes the place of the box. The boxes of earlier prompts never have the cursor."""

    # The column at which the text begins.
    margin: ClassVar[int]
    # How the rows above and below the box begin.
    rules_above: ClassVar[tuple[str, ...]]
    rules_below: ClassVar[tuple[str, ...]]

    clear_keys = ("C-c",)
    command = re.compile(r"[/!?]|(exit|quit|:w?q!?)$", re.IGNORECASE)
    exit_command = "/quit"

    def input_text(self, capture: Capture) -> str | None:
        lines, row, margin = capture.lines, capture.cursor_y, self.margin
        top = next((r for r in range(row, -1, -1) if lines[r].startswith(self.rules_above)), row)
        below = range(row, len(lines))
        bottom = next((r for r in below if lines[r].startswith(self.rules_below)), row)
        if row in (top, bottom) or capture.cursor_x < margin:
            return None
        sign, *others = (line[:margin].strip() for line in lines[top + 1 : bottom])
        if any(others) or sign not in (*_PROMPT_SIGNS, _SHELL_SIGN):
            return None
        rows = [line[margin:].rstrip(" \u200b") for line in lines[top + 1 : bottom]]
        if sign == _SHELL_SIGN:
            return "!" + "\n".join(rows)
        at_start = capture.cursor_x == margin and len(rows) == 1
        if at_start and (not rows[0] or rows[0].startswith(f"  {_HINT}")):
            return ""
        return "\n".join(rows) or " "

    def as_plain_text(self, text: str) -> str:
        """Enter after a backslash would begin a new line, so a space follows that."""
        return super().as_plain_text(text) + " " * text.endswith("\\")
