"""Saying in one plain sentence what some calls did."""

import os.path
from collections.abc import Sequence

from agent_hub.daemon.core.text import duration, one_line
from agent_hub.daemon.history.chat import Outcome, Purpose, ToolCategory
from agent_hub.daemon.trace.calls import ToolUse, covered, relative
from agent_hub.daemon.trace.model import Phase

# The duration of a shorter call is not shown.
_NOTABLE_SECONDS = 5
_SHORT_ARGUMENT = 50
# Each verb in its past, its -ing and its base form.
_Verbs = tuple[str, str, str]
_VERBS = {
    ToolCategory.READ: ("Read", "Reading", "read"),
    ToolCategory.EDIT: ("Edited", "Editing", "edit"),
    ToolCategory.SHELL: ("Ran", "Running", "run"),
    ToolCategory.SEARCH: ("Searched for", "Searching for", "search for"),
    ToolCategory.WEB: ("Looked up", "Looking up", "look up"),
    ToolCategory.SUBAGENT: ("Delegated", "Delegating", "delegate"),
    ToolCategory.PLAN: ("Updated", "Updating", "update"),
}
_USE = ("Used", "Using", "use")
_WRITE = ("Wrote", "Writing", "write")
# Housekeeping tools, whose category and argument would mislead.
_BY_PURPOSE: dict[Purpose | None, tuple[_Verbs, str]] = {
    Purpose.LOAD_TOOLS: (("Loaded", "Loading", "load"), "more tools"),
    Purpose.ENTER_PLAN_MODE: (("Entered", "Entering", "enter"), "plan mode"),
    Purpose.START_WORKFLOW: (("Started", "Starting", "start"), "a workflow"),
    Purpose.LIST_FILES: (("Listed", "Listing", "list"), "files"),
    Purpose.CHECK_BACKGROUND: (("Checked", "Checking", "check"), "a background task"),
    Purpose.STOP_BACKGROUND: (("Stopped", "Stopping", "stop"), "a background task"),
}
_LOOKING = {ToolCategory.READ, ToolCategory.SEARCH, ToolCategory.WEB, ToolCategory.PLAN}
_STAND_ALONE = {ToolCategory.SHELL, ToolCategory.SUBAGENT, ToolCategory.SKILL}
_NAMED_BY_TOOL = {ToolCategory.MCP, ToolCategory.OTHER}
_QUESTION_WORDS = {"which", "what", "where", "when", "who", "why", "how"}
_INVERTING_VERBS = {
    *("is", "are", "was", "were", "do", "does", "did", "has", "have"),
    *("can", "could", "may", "might", "must", "shall", "should", "will", "would"),
}


def belong_together(first: ToolUse, second: ToolUse) -> bool:
    """Tell whether two calls in a row make one step. A failure always gets its own."""
    if first.category is not second.category or first.category in _STAND_ALONE:
        return False
    if first.asks or second.asks or not first.status == second.status == "ok":
        return False
    named = first.category in _NAMED_BY_TOOL or bool(
        {first.purpose, second.purpose} & set(_BY_PURPOSE)
    )
    return not named or first.name == second.name


def phase_of(use: ToolUse) -> Phase:
    if use.checks:
        return "verify"
    return "plan" if use.asks or use.category in _LOOKING else "execute"


def label(uses: Sequence[ToolUse], cwd: str | None, now: float) -> str:
    use = uses[0]
    if use.asks:
        return _question(use) if use.category is ToolCategory.QUESTION else _plan(use)
    (done, going_on, verb), what = _verbs_and_object(uses, cwd)
    seconds = use.seconds(now) or 0
    after = f" after {duration(seconds)}" if seconds >= 1 else ""
    if use.background:
        what += " in the background"
    match use.status:
        case "running":
            return f"{going_on} {what}"
        case "waiting":
            return f"Asking to {verb} {what}"
        case "denied" if use.outcome is Outcome.BLOCKED:
            return f"Tried to {verb} {what}; it was not allowed"
        case "denied":
            return f"Asked to {verb} {what}; you refused"
        case "stopped":
            return f"Began to {verb} {what}; it was stopped{after}"
        case "unfinished":
            return f"Began to {verb} {what}; it never finished"
        case "failed":
            ran = use.category in (ToolCategory.SHELL, ToolCategory.SUBAGENT)
            return f"{done} {what}: failed{after}" if ran else f"Failed to {verb} {what}{after}"
    # A subagent's step gives the whole time that it took, and the user's share of it.
    whole = covered(filter(None, [use.spans(now)[1]]))
    if len(uses) > 1 or whole < _NOTABLE_SECONDS:
        return f"{done} {what}"
    share = f", {duration(whole - seconds)} of it waiting for you" if whole - seconds >= 1 else ""
    return f"{done} {what}: done in {duration(whole)}{share}"


def _verbs_and_object(uses: Sequence[ToolUse], cwd: str | None) -> tuple[_Verbs, str]:
    use, times = uses[0], _times(len(uses))
    if use.purpose in _BY_PURPOSE:
        return _BY_PURPOSE[use.purpose]
    verbs = _VERBS.get(use.category, _USE)
    subjects = list(dict.fromkeys(one_line(each.subject, 80) for each in uses if each.subject))
    match use.category:
        case ToolCategory.READ | ToolCategory.EDIT if any(each.paths for each in uses):
            writes = all(each.purpose is Purpose.WRITE_FILE for each in uses)
            return _WRITE if writes else verbs, _files(uses, cwd)
        case ToolCategory.PLAN:
            return verbs, "its to-do list"
        case ToolCategory.SHELL if subjects:
            return verbs, subjects[0]
        case ToolCategory.SKILL if subjects:
            return verbs, f"the skill {subjects[0]}"
        case ToolCategory.SEARCH | ToolCategory.WEB | ToolCategory.SUBAGENT if subjects:
            quoted = [f'"{subject}"' for subject in subjects]
            several = f"{quoted[0]} and {len(quoted) - 1} more"
            return verbs, several if quoted[2:] else " and ".join(quoted)
    tool = use.name.rpartition("__")[2] or use.name  # without an MCP server's name
    telling = len(uses) == 1 and 0 < len(use.subject) <= _SHORT_ARGUMENT
    return _USE, f"{tool} ({use.subject})" if telling else tool + times


def _files(uses: Sequence[ToolUse], cwd: str | None) -> str:
    paths = list(dict.fromkeys(relative(path, cwd) for use in uses for path in use.paths))
    if len(paths) == 1:
        again = _times(len(uses)) if uses[0].category is ToolCategory.EDIT else ""
        return one_line(paths[0]) + again
    try:
        folder = os.path.commonpath(paths).rstrip("/")
    except ValueError:  # some lie in the session's folder, and some outside
        folder = ""
    if folder:
        return f"{len(paths)} files in {one_line(folder)}/"
    return " and ".join(map(one_line, paths)) if len(paths) == 2 else f"{len(paths)} files"


def _times(count: int) -> str:
    return {1: "", 2: " twice"}.get(count, f" {count} times")


def _question(use: ToolUse) -> str:
    if use.answers:
        return ". ".join(
            f"Asked {_reported(each.question)}; you chose {_choice(each.answer)}"
            for each in use.answers
        )
    asked = _reported(use.summary) if use.summary else "a question"
    return f"Asking {asked}" if use.status == "waiting" else f"Asked {asked}; you gave no answer"


def _reported(question: str) -> str:
    """`Which database?` reads well after "Asked"; `Which one do you want?` needs its quotes."""
    line = one_line(question, 100)
    first, *rest = line.lower().rstrip("?").split() or [""]
    plain = first in _QUESTION_WORDS and not _INVERTING_VERBS.intersection(rest)
    if plain and line.find("?") == len(line) - 1:
        return line[0].lower() + line[1:-1]
    return f'"{line}"'


def _choice(answer: str) -> str:
    line = one_line(answer, 80)
    return line if line[-1:].isalnum() and " " not in line else f'"{line}"'


def _plan(use: ToolUse) -> str:
    if use.outcome is Outcome.BLOCKED:
        return "Proposed a plan; you were not asked"
    outcomes = {"ok": "; you approved it", "denied": "; you turned it down", "waiting": ""}
    return "Proposed a plan" + outcomes.get(use.status, "; you gave no answer")
