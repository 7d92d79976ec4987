"""The inbox: what agents ask of the user, and the answers."""

import contextlib
import functools
import time
from typing import Annotated

import psutil
from pydantic import Field

from agent_hub.api.features.history import history
from agent_hub.api.hub import Hub
from agent_hub.api.routing import Call, Routes
from agent_hub.daemon.agent import Agent
from agent_hub.daemon.errors import Forbidden
from agent_hub.daemon.inbox import Inbox
from agent_hub.daemon.model import Input, Model
from agent_hub.daemon.open_calls import OpenCalls
from agent_hub.daemon.questions import Decision, Need, Question, Reply
from agent_hub.daemon.sessions import Sessions

routes = Routes()
events = [Question]


class QuestionList(Model):
    questions: list[Question]


class HookRequest(Input):
    session: Annotated[str, Field(max_length=200, description="Any id of the session that asks.")]
    asked_at: float | None = None
    need: Need


class HookAnswer(Model):
    decision: Decision | None = Field(description="Null leaves the request to the terminal.")
    ask_again: bool = Field(default=False, description="The daemon is stopping. Ask the next one.")


@functools.cache
def inbox(hub: Hub) -> Inbox:
    return Inbox(hub.sessions, hub.bus, OpenCalls(history(hub).read), hub.spawn, {"claude"})


@routes.get("/api/questions")
async def questions(call: Call) -> QuestionList:
    """List the permission requests, questions and plans that wait for the user, oldest first."""
    await call.hub.catch_up()
    return QuestionList(questions=inbox(call.hub).questions())


@routes.post("/api/questions/{id}")
async def answer(call: Call, id: str, body: Reply) -> Question:
    """Answer one request. An answer that comes late, or from inside an agent, is refused."""
    lineage = _lineage(call.peer_pid) if call.over_socket else set()
    await call.hub.catch_up()
    sessions = call.hub.sessions
    if agent := next((a for a in sessions.live() if _pids(sessions, a) & lineage), None):
        raise Forbidden(
            f"This answer comes from inside the session {agent.session_id}, and only the user "
            "may answer. Use the page, or a terminal that no agent started."
        )
    return inbox(call.hub).answer(id, body)


def _pids(sessions: Sessions, agent: Agent) -> set[int]:
    """Give a session's processes. An agent that is pid 1 is a container's, and not our init."""
    return sessions.holders(agent.session_id) | {agent.pid or 1} - {1}


def _lineage(pid: int | None) -> set[int]:
    """Give a process and its ancestors. One that has left already might have been an agent's."""
    with contextlib.suppress(psutil.Error):
        if pid:
            return {pid, *(parent.pid for parent in psutil.Process(pid).parents())}
    raise Forbidden("The hub can't tell which process this answer comes from. Use the page.")


@routes.post("/api/questions", ends_with_client=True)
async def ask(call: Call, body: HookRequest) -> HookAnswer:
    """For an agent's hook: put its terminal's dialog in the inbox, and wait for the answer."""
    hub = call.hub
    if not call.over_socket:
        raise Forbidden("Only a hook may ask, over the status socket.")
    await hub.catch_up()
    identity = await hub.sessions.resolve(body.session)
    decision = await inbox(hub).ask_beside_terminal(
        identity.session_id, identity.agent, body.need, body.asked_at or time.time()
    )
    return HookAnswer(decision=decision, ask_again=decision is None and inbox(hub).stopping)


async def start(hub: Hub) -> None:
    box = inbox(hub)

    async def let_hooks_go() -> None:
        box.close()

    hub.sessions.on_change(lambda _, agent: box.review(agent.session_id))
    history(hub).on_transcript(box.review_transcript)
    for agent in hub.sessions.live():
        box.review(agent.session_id)
    hub.on_shutdown(let_hooks_go)
