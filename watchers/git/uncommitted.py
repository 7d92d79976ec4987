"""The files that a session changed and left uncommitted."""

import asyncio
import contextlib

from agent_hub.daemon.core.errors import HubError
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
        with contextlib.suppress(HubError):  # no transcript, or the worktree is gone
            paths |= await _written_by_shell(history, agent.session_id, agent.worktree)
    return sorted(paths)


async def _written_by_shell(history: History, session_id: str, worktree: str) -> set[str]:
    changed_at = await asyncio.to_thread(status.changed_at, worktree)
    return await asyncio.to_thread(
        shell.written, await newest_messages(history, session_id), changed_at
    )


async def newest_messages(history: History, session_id: str) -> list[Message]:
    pages = [await history.read(session_id, _NEWEST_MESSAGES)]
    for subagent in pages[0].subagents[-_NEWEST_SUBAGENTS:]:
        with contextlib.suppress(HubError):
            pages.append(await history.read(session_id, _NEWEST_MESSAGES, subagent.id))
    messages = (message for page in pages for message in page.messages)
    return sorted(messages, key=lambda message: message.ts or 0.0)
