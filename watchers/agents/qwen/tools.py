"""Qwen Code's tools. Standard library only, as the hooks use it."""

# How the result of a call begins that the user denied in the hub.
REFUSAL = "The user said no."

_NAMES = {
    "read": ("read_file", "read_many_files"),
    "edit": ("edit", "write_file", "notebook_edit"),
    "shell": ("run_shell_command", "monitor"),
    "search": ("glob", "grep_search", "list_directory"),
    "web": ("web_fetch", "web_search"),
    "subagent": ("agent", "task"),
    "question": ("ask_user_question",),
    "plan": ("todo_write", "enter_plan_mode", "exit_plan_mode"),
    "skill": ("skill",),
}
_CATEGORIES = {name: category for category, names in _NAMES.items() for name in names}


def category_of(name: str) -> str:
    return _CATEGORIES.get(name, "mcp" if name.startswith("mcp__") else "other")
