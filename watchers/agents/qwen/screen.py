"""Qwen Code's terminal, as 0.24.4 draws it."""

from agent_hub.watchers.formats.parts.screen import RuledScreen
from agent_hub.watchers.sdk import Doing

_TITLE_SIGNS = {"✳": Doing.WAITING, "◐": Doing.WORKING}


class QwenScreen(RuledScreen):
    margin = 2
    rules_above = rules_below = ("──",)
    # It queues a prompt, which between turns submits it. No dialog takes it, as it would Enter.
    submit_keys = ("C-q",)


def doing_in(title: str) -> Doing:
    return _TITLE_SIGNS.get(title[:1], Doing.IDLE)
