"""Claude Code's terminal, as 2.1.358 draws it: the input box lies between two rules.

Ctrl+X Ctrl+S submits and Ctrl+C interrupts, and no dialog takes either, as it would Enter or Esc.
A paste under a dialog goes to the hidden input box, or into a question's field for free text.
"""

import re

from agent_hub.watchers.sdk import Capture, Screen

_RULE = "──"
# The second is that of shell mode, which a typed `!` turns on.
_PROMPT, _SHELL_PROMPT = "❯\xa0", "!\xa0"
# A text that is taller than the box scrolls the prompt sign away, and the rule above says so.
_SCROLLED = re.compile(r"─+ ↑ \d+ more")
# The box writes to a subagent while the user views that one.
_TO_SUBAGENT = f"{_PROMPT}Message @"
# A poll above the box, such as "1: Bad  2: Fine", takes a digit from the box as its answer.
_POLL = re.compile(r"\b\d: \w+ {2,}\d: \w+")
_POLL_ROWS = 6


class ClaudeScreen(Screen):
    submit_keys = ("C-x", "C-s")
    interrupt_keys = ("C-c",)
    clear_keys = ("C-c",)
    submit_delay = 0.05
    paste_placeholder = re.compile(r"\[Pasted text #\d+[^\]]*\]")
    # Each of these words, alone, ends the session.
    command = re.compile(r"[/!]|(exit|quit|:w?q!?)$", re.IGNORECASE)

    def input_text(self, capture: Capture) -> str | None:
        rules = [row for row, line in enumerate(capture.lines) if line.startswith(_RULE)]
        top = max((row for row in rules if row < capture.cursor_y), default=None)
        bottom = min((row for row in rules if row > capture.cursor_y), default=None)
        if top is None or bottom is None or capture.cursor_x < len(_PROMPT):
            return None
        first = capture.lines[top + 1]
        if not (first.startswith((_PROMPT, _SHELL_PROMPT)) or _SCROLLED.match(capture.lines[top])):
            return None
        rows = [line[2:].rstrip() for line in capture.bright_lines[top + 1 : bottom]]
        at_start = (capture.cursor_x, capture.cursor_y) == (len(_PROMPT), top + 1)
        if first.startswith(_SHELL_PROMPT):
            return "!" + "\n".join(rows)
        # The cursor is drawn over the first letter of a hint, which is then not faint.
        hinted = len(rows[0]) <= 1 and len(first[2:].rstrip()) > 1
        if at_start and len(rows) == 1 and (hinted or not rows[0]):
            return None if first.startswith(_TO_SUBAGENT) else ""
        return "\n".join(rows) or " "

    def would_choose(self, capture: Capture, text: str) -> bool:
        above = capture.lines[max(capture.cursor_y - _POLL_ROWS, 0) : capture.cursor_y]
        return text.rstrip()[-1:].isdigit() and any(map(_POLL.search, above))
