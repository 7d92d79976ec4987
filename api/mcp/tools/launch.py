"""Starting, messaging and waiting for another agent. The daemon enforces what an agent may do."""

import time

from pydantic import Field

from agent_hub.api.client import segment
from agent_hub.api.mcp.toolset import Call, Toolset
from agent_hub.daemon.control.runs import ModelId, Name, Prompt
from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.core.model import Input
from agent_hub.watchers.formats.fields import Json

tools = Toolset()

_POLL_SECONDS = 0.25
# Every word of a reply costs the model tokens.
_SHOWN = ("session_id", "agent", "lifecycle", "waiting_for", "activity", "task", "cwd", "branch")
_OF_SILENT_MACHINE = ("machine", "reachable")


class StartArguments(Input):
    prompt: Prompt | None = None
    task_id: str | None = Field(default=None, description="It claims this task and gets its text.")
    worktree: bool = Field(default=False, description="Give it a new branch and worktree.")
    agent: Name | None = Field(default=None, description="The kind, as in cos_presence_query.")
    headless: bool = Field(default=False, description="Run it without a terminal.")
    role: Name | None = None
    model: ModelId | None = None


class SessionArgument(Input):
    session: str = Field(min_length=1, description="Its session_id.")


class MessageArguments(SessionArgument):
    text: Prompt


class WaitArguments(SessionArgument):
    timeout_seconds: float = Field(default=50, ge=0, le=240)


@tools.add("cos_agent_start")
def start(call: Call, args: StartArguments) -> Json:
    """Start another agent with a prompt or on a task. It is told that you sent it. This works only
    if the user has allowed it."""
    if not (args.prompt or args.task_id):
        raise Invalid("Give a prompt or a task_id.")
    body = args.model_dump(exclude={"task_id"}) | {"task": args.task_id}
    agent = call.post("/api/sessions", body, project=call.folder)
    return _shown(agent) | {"notices": agent["notices"]}


@tools.add("cos_agent_message")
def message(call: Call, args: MessageArguments) -> Json:
    """Send another agent a message, marked as yours. It is queued while that agent is busy, and
    never answers a request for the user."""
    sent = call.post(f"/api/sessions/{segment(args.session)}/send", {"text": args.text})
    return {key: sent[key] for key in ("session_id", "delivery", "reason")}


@tools.add("cos_agent_wait", read_only=True)
def wait(call: Call, args: WaitArguments) -> Json:
    """Wait until another agent has ended its turn or needs the user, and give its last reply. If
    `timed_out` is true, call again."""
    deadline = time.monotonic() + args.timeout_seconds
    agent = call.get(f"/api/sessions/{segment(args.session)}")
    if agent["session_id"] == call.session_id:
        raise Invalid("That is your own session, whose turn can't end while you wait.")
    path = f"/api/sessions/{segment(agent['session_id'])}"
    while (busy := _is_busy(call, path, agent)) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        agent = call.get(path)
    return _shown(agent) | {"last_reply": agent["last_reply"], "timed_out": busy}


def _is_busy(call: Call, path: str, agent: Json) -> bool:
    """A session between two turns is still busy while a message is on its way to it."""
    if not agent["reachable"]:
        return bool(agent["group"] != "finished")
    if agent["lifecycle"] in ("working", "waiting"):
        return bool(agent["lifecycle"] == "working")
    pending = call.get(f"{path}/prompts")["prompts"]
    if any(prompt["state"] != "not_sent" for prompt in pending):
        return True
    return bool(call.get(path)["since"] != agent["since"])


def _shown(agent: Json) -> Json:
    keys = _SHOWN if agent["reachable"] else _SHOWN + _OF_SILENT_MACHINE
    return {key: agent[key] for key in keys}
