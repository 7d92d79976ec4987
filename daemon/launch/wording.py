"""The first prompt of a session that is started on a task, and the name of its branch."""

import re
import unicodedata

from agent_hub.daemon.board.model import TaskDetail

# A longer task is cut, and the prompt says where the rest is.
_MAX_TASK_CHARACTERS = 20_000
_MAX_SLUG = 40


def task_prompt(task: TaskDetail, extra: str | None, *, own_worktree: bool) -> str:
    file, body = f"{task.project}/{task.path}", task.body.strip()
    if len(body) > _MAX_TASK_CHARACTERS:
        body = (
            f"{body[:_MAX_TASK_CHARACTERS]}\n\n[The task goes on in {file}. Read the rest there.]"
        )
    ending = (
        "You have a git worktree and a branch of your own. Commit your work there and don't merge "
        "it: the user reviews and merges it, and then completes the task."
        if own_worktree
        else "When you are done, move the task to testing."
    )
    rules = (
        f"The task is already claimed for you on Agent Hub's board. {ending} To log progress or "
        "move the task, use the hub's cos_* tools or `agent-hub task`, and don't edit its file."
    )
    return "\n\n".join(filter(None, (f"Work on {task.id}: {task.title}", rules, body, extra)))


def branch_name(text: str) -> str:
    """Make a name for a branch and its folder from the first words of a text."""
    plain = unicodedata.normalize("NFKD", text[:400]).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall(r"[a-z0-9]+", plain.lower()))
    if len(slug) > _MAX_SLUG:
        slug = slug[: _MAX_SLUG + 1].rpartition("-")[0] or slug[:_MAX_SLUG]
    return slug if slug not in ("", "head") else "agent"
