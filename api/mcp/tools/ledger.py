"""The ledger's tools. None adds an entry: only the user's own answers do."""

from pydantic import Field

from agent_hub.api.client import Parameter, segment
from agent_hub.api.mcp.toolset import Call, Toolset
from agent_hub.daemon.core.errors import NotFound
from agent_hub.daemon.core.model import Input
from agent_hub.daemon.ledger.model import Annotations, Dismissal
from agent_hub.watchers.formats.fields import Json

tools = Toolset()


class WhichLedger(Input):
    session_id: str | None = Field(default=None, description="Another session than yours.")


class Show(WhichLedger):
    new: bool = Field(default=False, description="Only the last round's entries.")


class Validate(WhichLedger):
    prompt: str | None = Field(default=None, description="An assembled prompt to check as well.")


@tools.add("ledger_show", read_only=True)
def show(call: Call, args: Show) -> Json:
    """Show the decision ledger: each question that the user answered in this session, with its
    id (E1, E2, ...), by section. A superseded entry no longer holds. To change a decision, ask the
    user the same question again, under the same header."""
    return _ask(call, args.session_id, "show", new=args.new)


@tools.add("ledger_annotate", overwrites=True)
def annotate(call: Call, args: Annotations) -> Json:
    """Name the section of ledger entries, and the earlier entry that each refines. Questions and
    answers never change. Returns the entries as text to show the user."""
    return {"text": _ask(call, None, "annotate", args.model_dump())["text"]}


@tools.add("ledger_validate", read_only=True)
def validate(call: Call, args: Validate) -> Json:
    """List every failure of the ledger. Put each one's question to the user: mend none silently."""
    body = None if args.prompt is None else {"prompt": args.prompt}
    return _ask(call, args.session_id, "validate", body)


@tools.add("ledger_dismiss")
def dismiss(call: Call, args: Dismissal) -> Json:
    """Record that a word in an answer, such as the lint code E501, cites no ledger entry. Ask the
    user first. Returns the failures that are left."""
    return _ask(call, None, "dismiss", args.model_dump())


@tools.add("ledger_assemble", read_only=True)
def assemble(call: Call, args: WhichLedger) -> Json:
    """Make a valid ledger into an XML prompt, in the user's own words. Pass it on unchanged."""
    return _ask(call, args.session_id, "assemble")


def _ask(
    call: Call, other: str | None, verb: str, body: Json | None = None, **query: Parameter
) -> Json:
    session_id = other or call.session_id
    if session_id is None:
        raise NotFound("The hub can't tell which session is calling, so you have no ledger.")
    path = f"/api/ledger/{segment(session_id)}/{verb}"
    query["after_call"] = None if other else call.tool_use_id
    return call.get(path, **query) if body is None else call.post(path, body, **query)
