"""Claude Code's dialogs in the inbox's terms, and the inbox's answers in Claude Code's.

Standard library only, as the answer hook uses it. The dicts are a `Need` and a `Decision`.
"""

from agent_hub.daemon.core.text import one_line, scrub
from agent_hub.daemon.inbox.asks import asks_in, text_in
from agent_hub.watchers.formats.fields import Json

_MAIN_ARGUMENTS = ("command", "file_path", "notebook_path", "url", "query", "pattern", "skill")


def describe(
    tool_name: str, tool_input: Json, subagent: str | None = None, always: str | None = None
) -> Json:
    """Say what a tool call needs from the user. Only a permission can be allowed `always`."""
    tool_input = scrub(tool_input)
    need: Json = {"tool_name": scrub(tool_name), "tool_input": tool_input, "subagent": subagent}
    if tool_name == "AskUserQuestion" and (asks := asks_in(tool_input)):
        return need | {"kind": "question", "asks": asks, "summary": one_line(asks[0]["question"])}
    if tool_name == "ExitPlanMode":
        plan = text_in(tool_input, "plan")
        title = (plan or "").lstrip("# \n").partition("\n")[0]
        summary = f"Approve the plan: {title}" if title else "Approve the plan"
        return need | {"kind": "plan", "plan": plan, "summary": one_line(summary)}
    argument = next(filter(None, (text_in(tool_input, key) for key in _MAIN_ARGUMENTS)), None)
    summary = f"{tool_name}: {argument}" if argument else tool_name
    return need | {"kind": "permission", "summary": one_line(summary), "always": always}


def verdict(tool_input: Json, decision: Json) -> Json:
    """Turn the user's decision into Claude Code's. Only a plain yes allows."""
    if decision.get("allow") is not True:
        return {"behavior": "deny", "message": decision.get("message") or "The user said no."}
    if answers := decision.get("answers"):
        # Joined as the terminal's own dialog joins several choices.
        tool_input = tool_input | {"answers": {q: ", ".join(a) for q, a in answers.items()}}
    return {"behavior": "allow", "updatedInput": tool_input}


def hook_verdict(
    tool_name: str, tool_input: Json, decision: Json, suggestions: object = None
) -> Json:
    """Give the verdict for a hook, which unlike the SDK must not repeat an unchanged input.

    Claude Code checks a hook's `updatedInput` against its rules anew, so under a `permissions.ask`
    rule it would ask again. A plan is the exception: its dialog stays open without that field.
    """
    answer = verdict(tool_input, decision)
    if answer.get("updatedInput") == tool_input and tool_name != "ExitPlanMode":
        del answer["updatedInput"]
    if answer["behavior"] == "allow" and decision.get("always") is True:
        answer["updatedPermissions"] = suggestions
    return answer
