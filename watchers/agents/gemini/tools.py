"""Gemini CLI's tools. Standard library only, as the hook uses it."""

_NAMES = {
    "read": ("read_file", "read_many_files"),
    "edit": ("replace", "write_file"),
    "shell": ("run_shell_command",),
    "search": ("glob", "grep_search", "search_file_content", "list_directory"),
    "web": ("web_fetch", "google_web_search"),
    "subagent": ("invoke_agent",),
    "question": ("ask_user",),
    "plan": ("write_todos", "enter_plan_mode", "exit_plan_mode"),
    "skill": ("activate_skill",),
}
_CATEGORIES = {name: category for category, names in _NAMES.items() for name in names}


def category_of(name: str) -> str:
    return _CATEGORIES.get(name, "mcp" if name.startswith("mcp_") else "other")
