"""The decision ledger: each session's answered questions, checked and assembled."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import TypeVar, TypeVarTuple

from pydantic import Field

from agent_hub.api.http.board.routes import BoardQuery
from agent_hub.api.http.caller import require_user
from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.api.hub import Hub
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.clock import wait_until
from agent_hub.daemon.core.errors import Conflict, HubError, NotFound
from agent_hub.daemon.core.model import Input, Model
from agent_hub.daemon.history.chat import ToolCall, Window
from agent_hub.daemon.ledger import assembly, rules
from agent_hub.daemon.ledger.model import (
    Amendment,
    Annotations,
    Dismissal,
    Entry,
    Ledger,
    SessionLedger,
    Validation,
)
from agent_hub.daemon.presence.identity import Identity

CALL_WAIT_SECONDS = 3.0

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

routes = Routes()


class LedgerQuery(Input):
    after_call: str | None = Field(
        default=None,
        description="First wait, for up to 3 s, until the transcript has this tool call. It lags "
        "the agent, which may ask for an answer that it was given a moment ago.",
    )


class LedgerShowQuery(LedgerQuery):
    new: bool = Field(default=False, description="Show only the last round.")


class LedgerText(Model):
    text: str


class AssembledPrompt(Input):
    prompt: str


class AnnotatedEntries(LedgerText):
    entries: list[Entry]


class SentLedger(Ledger, Input):
    prompt: str | None = Field(default=None, description="For `validate` to check as well.")


class TaskDecisions(Model):
    ledgers: list[SessionLedger]


@routes.get("/api/ledger/{id}", access=Access.READ)
async def ledger(call: ApiCall, id: str, query: LedgerQuery) -> SessionLedger:
    """List a session's decisions."""
    id = await call.session(id)
    return await call.hub.ledgers.get(await _caught_up(call.hub, id, query.after_call))


@routes.get("/api/ledger/{id}/show", access=Access.READ)
async def show(call: ApiCall, id: str, query: LedgerShowQuery) -> LedgerText:
    """Give a ledger's outline, or its last round, as text."""
    found = await ledger(call, id, query)
    text = rules.round_text(found.last_round()) if query.new else rules.outline(found.entries)
    return LedgerText(text=text)


@routes.get("/api/ledger/{id}/validate", access=Access.READ)
async def validate(call: ApiCall, id: str, query: LedgerQuery) -> Validation:
    """List every failure of a ledger."""
    return await _compute(call, id, assembly.check, await ledger(call, id, query))


@routes.post("/api/ledger/{id}/validate", access=Access.CONTROL)
async def validate_prompt(
    call: ApiCall, id: str, query: LedgerQuery, body: AssembledPrompt
) -> Validation:
    """Prove that an assembled prompt says what the ledger says."""
    return await _compute(call, id, assembly.check, await ledger(call, id, query), body.prompt)


@routes.get("/api/ledger/{id}/assemble", access=Access.READ)
async def assemble(call: ApiCall, id: str, query: LedgerQuery) -> AssembledPrompt:
    """Make a valid ledger into an XML prompt."""
    found = await ledger(call, id, query)
    return AssembledPrompt(prompt=await _compute(call, id, assembly.assemble, found))


@routes.post("/api/ledger/{id}/annotate", access=Access.CONTROL)
async def annotate(
    call: ApiCall, id: str, query: LedgerQuery, body: Annotations
) -> AnnotatedEntries:
    """Name the sections and the parents of entries."""
    identity = await _caught_up(call.hub, await call.session(id), query.after_call)
    entries = await call.hub.ledgers.annotate(identity, body.entries)
    return AnnotatedEntries(entries=entries, text=rules.round_text(entries))


@routes.post("/api/ledger/{id}/amend", access=Access.CONTROL)
async def amend(call: ApiCall, id: str, body: Amendment) -> Entry:
    """Supersede a decision with a new answer. A request from inside an agent is refused."""
    await require_user(call, "amend a decision")
    identity = await _caught_up(call.hub, await call.session(id))
    return await call.hub.ledgers.amend(identity, body, call.hub.clock.now())


@routes.post("/api/ledger/{id}/dismiss", access=Access.CONTROL)
async def dismiss(call: ApiCall, id: str, query: LedgerQuery, body: Dismissal) -> Validation:
    """Record that a word such as E501 cites nothing, and validate again."""
    identity = await _caught_up(call.hub, await call.session(id), query.after_call)
    await call.hub.ledgers.dismiss(identity, body.cited)
    return await _compute(call, id, assembly.check, await call.hub.ledgers.get(identity))


@routes.post("/api/ledger/show", access=Access.READ)
async def show_sent(call: ApiCall, body: SentLedger) -> LedgerText:
    """Give the outline of a ledger that the hub does not keep."""
    return LedgerText(text=await _compute(call, None, rules.outline, body.entries))


@routes.post("/api/ledger/validate", access=Access.READ)
async def validate_sent(call: ApiCall, body: SentLedger) -> Validation:
    """List every failure of a ledger that the hub does not keep."""
    return await _compute(call, None, assembly.check, body, body.prompt)


@routes.post("/api/ledger/assemble", access=Access.READ)
async def assemble_sent(call: ApiCall, body: SentLedger) -> AssembledPrompt:
    """Assemble a ledger that the hub does not keep."""
    return AssembledPrompt(prompt=await _compute(call, None, assembly.assemble, body))


@routes.get("/api/board/task/{id}/decisions", access=Access.READ)
async def task_decisions(call: ApiCall, id: str, query: BoardQuery) -> TaskDecisions:
    """List the ledgers of the sessions that worked on a task."""
    task = await (await call.hub.boards.of(call.project(query.project))).detail(id)
    found: dict[str, SessionLedger] = {}
    for name in task.sessions:
        # A task file may name a session of another machine.
        with contextlib.suppress(NotFound, Conflict):
            identity = await _caught_up(call.hub, name)
            if name in identity.names:
                found[identity.session_id] = await call.hub.ledgers.get(identity)
    return TaskDecisions(ledgers=[each for each in found.values() if each.entries])


async def _compute(
    call: ApiCall, id: str | None, function: Callable[[*Arguments], T], *arguments: *Arguments
) -> T:
    """Work on a session's ledger off the event loop. With no id, it is one that a client sent."""
    what = f"Checking the ledger of {id}" if id else "Checking the ledger that was sent"
    return await call.hub.ledger_queue.run(id or "", what, function, *arguments)


async def _caught_up(hub: Hub, id: str, call_id: str | None = None) -> Identity:
    """Resolve an id, and bring that session's ledger up to the end of its transcript."""
    identity = await hub.history.resolve(id)
    if call_id:
        has_call = partial(_has_call, hub, identity, call_id)
        await wait_until(hub.clock, has_call, CALL_WAIT_SECONDS, pause=0.05)
    # What is stored outlives the transcript, and can be read while the index or the disk fails.
    with contextlib.suppress(HubError):
        await hub.history.catch_up(identity.session_id)
    with contextlib.suppress(HubError):
        await hub.ledgers.take_rounds()
    return identity


async def _has_call(hub: Hub, identity: Identity, call_id: str) -> bool:
    try:
        page = await hub.history.read(identity.session_id, Window(limit=30))
    except HubError:
        return False
    blocks = (block for message in page.messages for block in message.blocks)
    return any(isinstance(block, ToolCall) and block.id == call_id for block in blocks)
