"""The files that a session changed and left uncommitted."""

import contextlib

from agent_hub.daemon.core.errors import HubError, Overdue
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.git import shell
from agent_hub.daemon.git.edits import EditTracker
from agent_hub.daemon.history.chat import Message, Window
from agent_hub.daemon.history.service import History
from agent_hub.watchers.git import status

# How much of a session is searched for shell commands and edits.
_NEWEST_MESSAGES, _NEWEST_SUBAGENTS = Window(limit=500), 5


async def uncommitted(history: History, edits: EditTracker, session_id: str) -> list[str]:
    """List the files that a session, live or not, edited and nobody committed."""
    agent = await history.agent(session_id)
    paths = {edit.path for edit in await edits.pending([agent.session_id])}
    if agent.worktree:
        try:
            paths |= await _written_by_shell(history, edits.queue, agent.session_id, agent.worktree)
        except Overdue:
            raise  # no answer from git does not mean that everything is committed
        except HubError:
            pass  # there is no transcript, or the worktree is gone
    return sorted(paths)


async def _written_by_shell(
    history: History, queue: WorkQueue, session_id: str, worktree: str
) -> set[str]:
    changed_at = await queue.run(
        worktree, f"`git status` in {worktree}", status.changed_at, worktree
    )
    messages = await newest_messages(history, session_id)
    what = f"Reading the shell commands of {session_id}"
    return await queue.run(worktree, what, shell.written, messages, changed_at)


async def newest_messages(history: History, session_id: str) -> list[Message]:
    pages = [await history.read(session_id, _NEWEST_MESSAGES)]
    for subagent in pages[0].subagents[-_NEWEST_SUBAGENTS:]:
        with contextlib.suppress(HubError):
            pages.append(await history.read(session_id, _NEWEST_MESSAGES, subagent.id))
    messages = (message for page in pages for message in page.messages)
    return sorted(messages, key=lambda message: message.ts or 0.0)
