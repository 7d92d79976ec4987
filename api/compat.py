"""Released functions whose successors take other arguments. Only `moves.txt` leads here.

They need the adapters or the hub, which `daemon/compat/` may not import.
"""

from collections.abc import Iterable, Iterator, Sequence

from agent_hub.api.http import caller
from agent_hub.api.hub import Hub
from agent_hub.daemon.core.actor import Executor
from agent_hub.daemon.history.chat import Message
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.trace.activity import SessionActivity
from agent_hub.daemon.trace.calls import ToolUse, changed_files
from agent_hub.daemon.trace.events import TraceEvent, to_messages
from agent_hub.daemon.trace.model import Trace
from agent_hub.daemon.trace.steps import SessionContext, assemble_trace
from agent_hub.watchers.adapters import read_manifests
from agent_hub.watchers.git import uncommitted as git_uncommitted
from agent_hub.watchers.system.home import Home


def as_messages(events: Iterable[TraceEvent]) -> Iterator[Message]:
    manifests = read_manifests(Home.find())
    tools = {name: kind for each in manifests for name, kind in each.tools.items()}
    return to_messages(events, tools)


def make_trace(
    account: SessionActivity,
    happened: Sequence[TraceEvent],
    setting: SessionContext,
    *,
    delegated: Iterable[ToolUse] = (),
    limit: int,
) -> Trace:
    """`delegated` are the subagents' calls, whose edits count among the files changed."""
    if not account.items:
        account = SessionActivity()
        account.add(as_messages(happened))
    trace = assemble_trace(account, happened, setting, limit=limit)
    if inner := list(delegated):
        trace.files = changed_files([*inner, *account.uses.values()], setting.cwd)
    return trace


def executor_of(hub: Hub, agent: Agent) -> Executor:
    return caller.executor_of(hub.adapters, agent)


async def uncommitted(hub: Hub, session_id: str) -> list[str]:
    return await git_uncommitted.uncommitted(hub.history, hub.edits, session_id)
