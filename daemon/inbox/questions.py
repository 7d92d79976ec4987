"""What agents ask of the user, and what counts as an answer.

A request is described without reference to any tool, so that no surface needs to know one.
"""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import Field, StrictBool

from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import Input, Model
from agent_hub.daemon.presence.agent import Agent, Lifecycle, WaitingFor

Text = Annotated[str, Field(max_length=20_000)]


class QuestionKind(StrEnum):
    PERMISSION = "permission"
    QUESTION = "question"
    PLAN = "plan"


class QuestionState(StrEnum):
    OPEN = "open"
    ALLOWED = "allowed"
    DENIED = "denied"
    # It was answered in the terminal, or the agent stopped waiting.
    WITHDRAWN = "withdrawn"


class Choice(Model):
    label: str
    description: str | None = None
    preview: str | None = None


class Ask(Model):
    """One of the questions that an agent asks at once."""

    question: str
    header: str | None = None
    choices: list[Choice] = Field(default_factory=list)
    multi_select: bool = False
    free_text: bool = Field(default=True, description="The answer may be other than a choice.")


class Need(Model):
    """What an agent needs from the user before it goes on."""

    kind: QuestionKind = QuestionKind.PERMISSION
    tool_name: str | None = None
    tool_input: dict[str, Any] = Field(default_factory=dict, description="Whole and unchanged.")
    summary: str = Field(default="", description="One line, for a list.")
    asks: list[Ask] = Field(default_factory=list, description="What a `question` asks.")
    plan: str | None = Field(default=None, description="The Markdown of a `plan`.")
    subagent: str | None = Field(default=None, description="The id of the subagent that asks.")
    always: str | None = Field(
        default=None, description="The rule that the agent offers to add, in full."
    )


class Question(Need, Event):
    """An item of the inbox. As a `question` event, any state but `open` means that it left."""

    event_name = "question"

    id: str
    session_id: str
    agent: str
    machine: str | None = None
    asked_at: float
    state: QuestionState = QuestionState.OPEN
    answerable: bool = True
    why_not: str | None = Field(default=None, description="Why it can't be answered here.")


class Reply(Input):
    """The user's answer to one item."""

    allow: StrictBool
    answers: dict[str, Text | list[Text]] | None = Field(
        default=None, description="By question text. Several choices are a list."
    )
    message: Text | None = Field(
        default=None, description="Why not, for the agent to read. Only with a refusal."
    )
    always: StrictBool = Field(default=False, description="Also add the question's `always` rule.")


class Decision(Model):
    """A reply that fits its request, as the agent gets it."""

    allow: bool
    answers: dict[str, list[str]] = Field(default_factory=dict)
    message: str | None = None
    always: bool = False


def needs_answer(agent: Agent) -> bool:
    """A dialog that the user opened, such as the choice of a model, asks nothing of them."""
    return agent.lifecycle is Lifecycle.WAITING and agent.waiting_for is not WaitingFor.DIALOG


def decide(need: Need, reply: Reply) -> Decision:
    """Check a reply against what was asked. Raises Invalid if any of it would be lost."""
    given, message = reply.answers or {}, (reply.message or "").strip() or None
    if reply.always and not reply.allow:
        raise Invalid("`always` adds a rule that allows, so it can't go with a refusal.")
    if reply.always and need.always is None:
        raise Invalid("The agent offers no rule for this request. Allow it without `always`.")
    if not reply.allow:
        if given:
            raise Invalid("A refusal carries no `answers`. Say why in `message`.")
        return Decision(allow=False, message=message)
    if message:
        raise Invalid(
            "Nothing was sent, as the agent takes no note with an approval. Remove the note to "
            "approve, or refuse with the note so that the agent reads it and asks again."
        )
    if stray := sorted(given.keys() - {ask.question for ask in need.asks}):
        raise Invalid(f"The agent did not ask {stray[0]!r}.")
    answers = {ask.question: _picked(ask, given.get(ask.question, [])) for ask in need.asks}
    return Decision(allow=True, answers=answers, always=reply.always)


def _picked(ask: Ask, answer: str | list[str]) -> list[str]:
    parts = [answer] if isinstance(answer, str) else answer
    picked = list(dict.fromkeys(part for part in parts if part.strip()))
    if not picked:
        raise Invalid(f"`answers` has no answer to {ask.question!r}.")
    if len(picked) > 1 and not ask.multi_select:
        raise Invalid(f"{ask.question!r} takes one answer, not {len(picked)}.")
    labels = [choice.label for choice in ask.choices]
    if not ask.free_text and not set(picked) <= set(labels):
        raise Invalid(f"{ask.question!r} takes only these answers: {', '.join(labels)}.")
    return picked
