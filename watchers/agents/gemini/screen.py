"""Gemini CLI's terminal, as 0.72.0 draws it."""

from agent_hub.watchers.formats.parts.screen import RuledScreen
from agent_hub.watchers.sdk import Doing

_TITLE_SIGNS = {"✋": Doing.WAITING, "✦": Doing.WORKING, "⏲": Doing.WORKING, "◇": Doing.IDLE}


class GeminiScreen(RuledScreen):
    margin = 3
    records_commands = False
    # It draws plain rules where the terminal has no background colours.
    rules_above, rules_below = ("▄▄", "──"), ("▀▀", "──")


def doing_in(title: str) -> Doing | None:
    return _TITLE_SIGNS.get(title[:1])
