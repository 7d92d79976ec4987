"""How an agent's terminal looks and which keys it takes, so that the hub can type into its pane."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

_INVISIBLE = ("Zs", "Zl", "Zp", "Cc", "Cf", "Mn")
# What stands in for a control character, and the letters that draw nothing.
_BLANK = "\ufffd\u115f\u1160\u2800\u3164\uffa0"


@dataclass(frozen=True, slots=True)
class Capture:
    """What a pane shows. Rows and columns count from 0, at the top left."""

    lines: Sequence[str]
    # The same rows without their faint text, which is how most input boxes show a hint.
    bright_lines: Sequence[str]
    cursor_x: int
    cursor_y: int


class Screen(ABC):
    """An adapter's `screen`. Keys have tmux's names, such as `Enter`, `Escape` and `C-c`.

    The hub pastes a prompt only between turns, into an empty input box. It sends each key only if
    the cursor is still where it was in the capture that allowed the key.
    """

    # Prefer keys that no dialog takes, if the agent has any.
    submit_keys: Sequence[str] = ("Enter",)
    interrupt_keys: Sequence[str] = ("Escape",)
    # They empty the input box, if an early interrupt makes the agent put its prompt back there.
    clear_keys: Sequence[str] = ()
    # How long the agent takes a key as part of the paste before it.
    submit_delay = 0.2
    # What the input box shows in place of a long paste.
    paste_placeholder: re.Pattern[str] = re.compile(r"\[Pasted [^\]]*\]")
    # A text that matches, once it is `visible`, is a command to the agent and no prompt.
    command: re.Pattern[str] = re.compile(r"[/!]")
    # If false, a command counts as delivered once it has left the input box.
    records_commands = True
    # The command that ends the session. With None, or if it can't be typed, SIGTERM ends it.
    exit_command: str | None = None

    def __init__(self, context: object = None) -> None:  # noqa: B027 (every part gets a context)
        pass

    @abstractmethod
    def input_text(self, capture: Capture) -> str | None:
        """Give what the input box holds: "" if it is empty.

        Give None unless the box is certainly there and has the keyboard: under a dialog, a menu
        or a pager, and for any screen that you don't know.
        """

    def would_choose(self, capture: Capture, text: str) -> bool:
        """Tell whether the agent would read this text in its input box as the answer to a poll."""
        return False

    def escape(self, text: str) -> str:
        """Change a text that matches `command` as little as makes it a prompt."""
        return f"\\{text}"

    def as_plain_text(self, text: str) -> str:
        return self.escape(text) if self.command.match(visible(text)) else text


def visible(text: str) -> str:
    """Drop white space and invisible characters, which agents and terminals add and remove."""
    hidden = [c for c in set(text) if c in _BLANK or unicodedata.category(c) in _INVISIBLE]
    return text.translate(dict.fromkeys(map(ord, hidden)))
