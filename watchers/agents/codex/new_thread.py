"""Makes the thread that a new Codex terminal opens with `codex resume`.

Codex takes no id for a new thread, and its shared daemon does not say which terminal started which.
So the thread is made first, and then its id is certain.
"""

import os
from pathlib import Path

from agent_hub.watchers.agents.codex.app_server import AppServer
from agent_hub.watchers.agents.codex.program import find_program
from agent_hub.watchers.agents.codex.trust import is_trusted, trust_settings
from agent_hub.watchers.sdk import (
    AdapterContext,
    Json,
    NewSession,
    Unavailable,
    deadline,
    locate,
    mapping,
    string,
)

_SECONDS = 60.0
# A thread is not stored until it holds something.
_FIRST_WORDS = "The user started this session through Agent Hub."


class CodexThreadMaker:
    def __init__(self, context: AdapterContext) -> None:
        self._context = context

    async def make(self, session: NewSession) -> str:
        home = self._context.homes[0]
        settings = await self._context.work.run(
            session.cwd, "Preparing Codex", _prepare, home, session.cwd
        )
        try:
            async with deadline(self._context.clock, _SECONDS):
                env = {**session.env, "CODEX_HOME": str(home)}
                server = await AppServer.start(await find_program(env), env)
                try:
                    return await _store_thread(server, session, settings)
                finally:
                    await server.close()
        except TimeoutError:
            raise Unavailable(f"Codex did not start in {_SECONDS:.0f} s.") from None


async def _store_thread(server: AppServer, session: NewSession, settings: Json) -> str:
    call = server.connection.call
    thread = {"cwd": session.cwd, "model": session.model, "config": settings}
    started = await call("thread/start", thread)
    if not (thread_id := string(mapping(started.get("thread")).get("id"))):
        raise Unavailable("Codex gave the new thread no id.")
    text = f"{_FIRST_WORDS}\n\n{session.instructions}".strip()
    item = {
        "type": "message",
        "role": "developer",
        "content": [{"type": "input_text", "text": text}],
    }
    await call("thread/inject_items", {"threadId": thread_id, "items": [item]})
    if session.title:
        await call("thread/name/set", {"threadId": thread_id, "name": session.title})
    return thread_id


def _prepare(home: Path, cwd: str) -> Json:
    """Make Codex's folder, and give settings that trust the project only if the user does.

    The terminal asks the user anyway. But a thread keeps the approval policy that it was made with,
    so one of a project that was not trusted yet goes on asking before every command.
    """
    try:
        os.makedirs(home, exist_ok=True)
    except OSError as error:
        raise Unavailable(f"Codex's folder {home} can't be made: {error.strerror}.") from None
    place = locate(cwd)
    trusted = is_trusted(home, cwd) or bool(place and is_trusted(home, place.project))
    return {"projects": trust_settings(cwd, trusted=trusted)}
