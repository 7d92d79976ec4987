"""The inbox: what agents ask of the user, and the answers."""

from typing import Annotated

from pydantic import Field

from agent_hub.api.http.caller import require_user
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.errors import Forbidden
from agent_hub.daemon.core.model import Input, Model
from agent_hub.daemon.inbox.questions import Decision, Need, Question, Reply

routes = Routes()


class QuestionList(Model):
    questions: list[Question]


class HookRequest(Input):
    session: Annotated[str, Field(max_length=200, description="Any id of the session that asks.")]
    asked_at: float | None = None
    need: Need


class HookAnswer(Model):
    decision: Decision | None = Field(description="Null leaves the request to the terminal.")
    ask_again: bool = Field(default=False, description="The daemon is stopping. Ask the next one.")


@routes.get("/api/questions", access=Access.READ, forwards=False)
async def questions(call: ApiCall) -> QuestionList:
    """List the permission requests, questions and plans that wait for the user, oldest first."""
    await call.hub.catch_up()
    return QuestionList(questions=call.hub.view.questions(call.machine))


@routes.post("/api/questions/{id}", access=Access.REPLY)
async def answer(call: ApiCall, id: str, body: Reply) -> Question:
    """Answer one request. An answer that comes late, or from inside an agent, is refused."""
    await require_user(call, "answer")
    return call.hub.inbox.answer(id, body)


@routes.post("/api/questions", ends_with_client=True)
async def ask(call: ApiCall, body: HookRequest) -> HookAnswer:
    """For an agent's hook: put its terminal's dialog in the inbox, and wait for the answer."""
    hub = call.hub
    if not call.over_socket:
        raise Forbidden("Only a hook may ask, over the status socket.")
    await hub.catch_up()
    identity = await hub.sessions.resolve(body.session)
    decision = await hub.inbox.ask_beside_terminal(
        identity.session_id, identity.agent, body.need, body.asked_at or hub.clock.now()
    )
    return HookAnswer(decision=decision, ask_again=decision is None and hub.inbox.stopping)
