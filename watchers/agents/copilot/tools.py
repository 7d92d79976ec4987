"""Copilot's tool calls in the one message shape."""

import re

from agent_hub.watchers.sdk import Edit, Json, Purpose, ToolCall, ToolCategory, one_line, string

_CATEGORIES = {
    ToolCategory.SHELL: "bash powershell local_shell",
    ToolCategory.READ: "view",
    ToolCategory.EDIT: "create edit apply_patch",
    ToolCategory.SEARCH: "grep rg glob",
    ToolCategory.WEB: "web_fetch web_search",
    ToolCategory.SUBAGENT: "task",
    ToolCategory.QUESTION: "ask_user",
    ToolCategory.PLAN: "exit_plan_mode",
    ToolCategory.SKILL: "skill",
}
_CATEGORY_OF = {name: kind for kind, names in _CATEGORIES.items() for name in names.split()}
_PURPOSES = {
    "create": Purpose.WRITE_FILE,
    "glob": Purpose.LIST_FILES,
    "exit_plan_mode": Purpose.PROPOSE_PLAN,
    "read_bash": Purpose.CHECK_BACKGROUND,
    "read_agent": Purpose.CHECK_BACKGROUND,
    "stop_bash": Purpose.STOP_BACKGROUND,
}
_MAIN_ARGUMENTS = (
    *("command", "pattern", "path", "url", "query"),
    *("message", "question", "skill", "description", "summary"),
)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)\n?", re.MULTILINE)


def tool_call(request: Json) -> ToolCall:
    """Read one of a reply's `toolRequests`, or the record of a call's start."""
    name = string(request.get("name")) or string(request.get("toolName")) or "tool"
    given = request.get("arguments")
    # The argument of `apply_patch` is the patch itself.
    arguments = given if isinstance(given, dict) else {"input": given} if given else {}
    category = _CATEGORY_OF.get(name, ToolCategory.OTHER)
    if (server := string(request.get("mcpServerName"))) and request.get("mcpToolName"):
        name, category = f"mcp__{server}__{request['mcpToolName']}", ToolCategory.MCP
    edits = _edits(name, arguments)
    path = edits[0].path if edits else string(arguments.get("path"))
    main = next(filter(None, (string(arguments.get(key)) for key in _MAIN_ARGUMENTS)), path)
    return ToolCall(
        id=string(request.get("toolCallId")) or "",
        name=name,
        input=arguments,
        category=category,
        summary=one_line(main or ""),
        purpose=_PURPOSES.get(name),
        path=path if category in (ToolCategory.READ, ToolCategory.EDIT) else None,
        edits=edits,
        background=arguments.get("mode") in ("async", "background"),
    )


def _edits(name: str, arguments: Json) -> list[Edit]:
    path = string(arguments.get("path"))
    if name == "create":
        return [Edit(path=path, new=string(arguments.get("file_text")) or "")]
    if name == "edit":
        old, new = (string(arguments.get(key)) or "" for key in ("old_str", "new_str"))
        return [Edit(path=path, old=old, new=new)]
    if name == "apply_patch":
        patch = (string(arguments.get("input")) or "").rstrip().removesuffix("*** End Patch")
        _, *parts = _PATCHED_FILE.split(patch)
        return [Edit(path=p, diff=diff) for p, diff in zip(parts[::2], parts[1::2], strict=True)]
    return []
