"""Claude Code's dialogs in the inbox's terms, and the inbox's answers in Claude Code's.

Standard library only, as the answer hook uses it. The dicts are a `Need` and a `Decision`.
"""

from typing import Any

from agent_hub.daemon.text import one_line, scrub

Json = dict[str, Any]

_MAIN_ARGUMENTS = ("command", "file_path", "notebook_path", "url", "query", "pattern", "skill")


def describe(tool_name: str, tool_input: Json, subagent: str | None = None) -> Json:
    """Say what a tool call needs from the user."""
    tool_input = scrub(tool_input)
    need: Json = {"tool_name": scrub(tool_name), "tool_input": tool_input, "subagent": subagent}
    if tool_name == "AskUserQuestion" and (asks := _asks(tool_input)):
        return need | {"kind": "question", "asks": asks, "summary": one_line(asks[0]["question"])}
    if tool_name == "ExitPlanMode":
        plan = _text(tool_input, "plan")
        title = (plan or "").lstrip("# \n").partition("\n")[0]
        summary = f"Approve the plan: {title}" if title else "Approve the plan"
        return need | {"kind": "plan", "plan": plan, "summary": one_line(summary)}
    argument = next(filter(None, (_text(tool_input, key) for key in _MAIN_ARGUMENTS)), None)
    summary = f"{tool_name}: {argument}" if argument else tool_name
    return need | {"kind": "permission", "summary": one_line(summary)}


def verdict(tool_input: Json, decision: Json) -> Json:
    """Turn the user's decision into Claude Code's. Only a plain yes allows."""
    if decision.get("allow") is not True:
        return {"behavior": "deny", "message": decision.get("message") or "The user said no."}
    if answers := decision.get("answers"):
        # Joined as the terminal's own dialog joins several choices.
        tool_input = tool_input | {"answers": {q: ", ".join(a) for q, a in answers.items()}}
    return {"behavior": "allow", "updatedInput": tool_input}


def _asks(tool_input: Json) -> list[Json]:
    return [
        {
            "question": question["question"],
            "header": _text(question, "header"),
            "multi_select": question.get("multiSelect") is True,
            "choices": [
                {key: _text(option, key) for key in ("label", "description", "preview")}
                for option in _having(question.get("options"), "label")
            ],
        }
        for question in _having(tool_input.get("questions"), "question")
    ]


def _having(items: object, key: str) -> list[Json]:
    items = items if isinstance(items, list) else []
    return [item for item in items if isinstance(item, dict) and _text(item, key)]


def _text(fields: Json, key: str) -> str | None:
    value = fields.get(key)
    return value if isinstance(value, str) and value else None
