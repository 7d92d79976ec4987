"""Questions as Claude Code's AskUserQuestion takes them, and as its transcript records them."""

import uuid

from tests.rig.stand_ins import tool_call, tool_result


def question(text, header, *labels, several=False):
    options = [{"label": label, "description": "-"} for label in labels or ("Yes", "No")]
    return {"question": text, "header": header, "multiSelect": several, "options": options}


def answered(*rows, id=None):
    """Return the two records of one round. Each row is a question, its header and the answer."""
    id = id or f"toolu_{uuid.uuid4().hex}"
    questions = [question(text, header) for text, header, _ in rows]
    details = {"questions": questions, "answers": {text: answer for text, _, answer in rows}}
    return (
        tool_call("AskUserQuestion", {"questions": questions}, id),
        tool_result("Your questions have been answered", id, toolUseResult=details),
    )
