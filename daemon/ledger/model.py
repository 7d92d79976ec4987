"""What a ledger and its checks look like on every surface."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import Input, Model

FailureKind = Literal[
    "empty",
    "malformed_id",
    "duplicate_id",
    "id_order",
    "bad_section",
    "missing_parent",
    "later_parent",
    "parent_cycle",
    "bad_supersedes",
    "missing_citation",
    "superseded_citation",
    "malformed_prompt",
    "unknown_id",
    "unattributed_text",
    "invented_text",
    "changed_question",
    "wrong_section",
    "omitted",
    "superseded",
]
MAX_ANSWER_CHARS = 100_000
_OptionalId = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]


class Entry(Model):
    """One decision. Its fields are plain text, so that validation can name what is wrong."""

    id: str
    section: str
    question: str
    answer: str
    parent: _OptionalId = Field(
        default="", description="The id of an earlier entry that this one refines, or empty."
    )
    supersedes: _OptionalId = Field(
        default="",
        exclude_if=lambda id: not id,
        description="The id of the earlier entry that this one replaces. Absent if there is none.",
    )


class Round(Model):
    """When some entries were answered, and where in the conversation."""

    ids: list[str]
    ts: float | None
    uuid: str | None = Field(description="The message with the answers. Null for an amendment.")


class Ledger(Model):
    entries: list[Entry]
    dismissed: list[str] = Field(
        default_factory=list, description="Words such as E501 that look like ids and cite nothing."
    )


class SessionLedger(Ledger):
    session_id: str
    rounds: list[Round]

    def last_round(self) -> list[Entry]:
        ids = self.rounds[-1].ids if self.rounds else []
        return [entry for entry in self.entries if entry.id in ids]


class Annotation(Input):
    """A change to one entry. A field that is left out stays as it is."""

    id: str = Field(description="The entry, such as E3.")
    section: str | None = Field(default=None, description="Lower case with underscores.")
    parent: str | None = Field(
        default=None, description="The earlier entry that this one refines. Empty clears it."
    )


class Annotations(Input):
    entries: list[Annotation] = Field(min_length=1, max_length=100)


class Amendment(Input):
    id: str = Field(description="The entry to replace, such as E3.")
    answer: str = Field(max_length=MAX_ANSWER_CHARS, description="What you decide instead.")


class Dismissal(Input):
    cited: str = Field(description="The word that is no citation, such as E501.")


class LedgerEvent(Event):
    """The new entries of a round or an amendment, or the entries that an annotation changed."""

    event_name = "ledger"

    session_id: str
    change: Literal["round", "annotated", "dismissed"]
    entries: list[Entry]


class LedgerFailure(Model):
    kind: FailureKind
    id: str | None = Field(description="The entry or sentence at fault, if it is one.")
    message: str
    question: str = Field(description="What to ask the user, as no failure is mended silently.")
    cited: str | None = Field(default=None, description="The id that could be dismissed.")


class Validation(Model):
    valid: bool
    failures: list[LedgerFailure]
