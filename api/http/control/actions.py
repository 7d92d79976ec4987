"""Sending to a session, and interrupting, stopping and resuming it."""

from agent_hub.api.http.archive.routes import restorer
from agent_hub.api.http.caller import require_user
from agent_hub.api.http.control.chats import prompt_id
from agent_hub.api.http.launch.starts import sender_to
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon.control.controls import PromptReply, SendRequest, SentPrompt
from agent_hub.daemon.control.delivery import Delivery
from agent_hub.daemon.control.prompts import PendingPrompt
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.model import Model
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.names import NameUse

routes = Routes()


class PromptList(Model):
    prompts: list[PendingPrompt]


@routes.post("/api/sessions/{id}/send", access=Access.REPLY)
async def send_to_session(call: ApiCall, id: str, body: SendRequest) -> Delivery:
    """Give a session its next prompt, or queue it. One from inside an agent says whose it is."""
    id = await call.session(id, NameUse.ACT)
    return await call.hub.controls.send(id, body, await sender_to(call, id))


@routes.post("/api/sessions/{id}/reply", access=Access.READ)
async def reply_to_prompt(call: ApiCall, id: str, body: SentPrompt) -> PromptReply:
    """Say how far a prompt has come, and what the agent has answered. It changes nothing."""
    return await call.hub.controls.reply(await call.session(id), body)


@routes.get("/api/sessions/{id}/prompts", access=Access.READ)
async def pending_prompts(call: ApiCall, id: str) -> PromptList:
    """List a session's prompts that are queued or were not sent."""
    return PromptList(prompts=await call.hub.controls.prompts(await call.session(id)))


@routes.post("/api/sessions/{id}/prompts/{prompt}/send", access=Access.CONTROL)
async def send_prompt_again(call: ApiCall, id: str, prompt: str) -> Delivery:
    """Send a prompt that was not sent."""
    await require_user(call, "send a prompt again")
    return await call.hub.controls.send_again(
        await call.session(id, NameUse.ACT), prompt_id(prompt)
    )


@routes.delete("/api/sessions/{id}/prompts/{prompt}", access=Access.REPLY)
async def withdraw_prompt(call: ApiCall, id: str, prompt: str) -> PendingPrompt:
    """Withdraw a queued prompt, or discard one that was not sent."""
    await require_user(call, "withdraw a prompt")
    return await call.hub.controls.withdraw(await call.session(id), prompt_id(prompt))


@routes.post("/api/sessions/{id}/interrupt", access=Access.CONTROL)
async def interrupt(call: ApiCall, id: str) -> Agent:
    """End the session's turn, and answer once it has ended."""
    await require_user(call, "interrupt an agent")
    return await call.hub.controls.interrupt(await call.session(id, NameUse.ACT))


@routes.post("/api/sessions/{id}/stop", access=Access.CONTROL)
async def stop(call: ApiCall, id: str) -> Agent:
    """End the session cleanly, and answer once it has ended."""
    await require_user(call, "stop an agent")
    return await call.hub.controls.stop(await call.session(id, NameUse.ACT))


@routes.post("/api/sessions/{id}/resume", access=Access.CONTROL)
async def resume(call: ApiCall, id: str) -> Agent:
    """Open an ended session in a new tmux window, and answer once it is live."""
    await require_user(call, "resume a session")
    session_id = await call.session(id, NameUse.RESUME)
    await restorer(call).before_resume(session_id)
    return await call.hub.controls.resume(session_id)
