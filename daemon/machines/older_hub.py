"""A hub from before links, which sends a `snapshot` for a `hello`, and no pulses."""

from pydantic import Field

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.model import Model
from agent_hub.daemon.inbox.questions import Question
from agent_hub.daemon.machines.link import Link, LinkDown, LinkRequest
from agent_hub.daemon.machines.model import Hello
from agent_hub.daemon.presence.agent import Agent

# Asking for this stands in for the pulse.
PROBE = LinkRequest("GET", "/api/health")


class _Health(Model):
    version: str = Field(max_length=64)
    pid: int
    started_at: float


class _Time(Model):
    now: float = 0


class _Lists(Model):
    sessions: list[Agent] = Field(default_factory=list)
    questions: list[Question] = Field(default_factory=list)


def upgrade_advice(machine: str) -> str:
    return (
        f"The hub on {machine} is too old to be controlled from here. Upgrade Agent Hub there, "
        "and restart it."
    )


def too_old_to_show(machine: str) -> str:
    return f"The hub on {machine} is too old for this. Upgrade Agent Hub there, and restart it."


async def hello_of(link: Link) -> Hello:
    """It may only be read: it can't tell an agent's request from the user's, or a repeat."""
    try:
        health = _Health.model_validate_json((await link.request(PROBE)).body)
        # Its snapshot lacks the sessions that have ended, perhaps while the link was down.
        recent = await link.request(LinkRequest("GET", "/api/sessions/active"))
        asked = await link.request(LinkRequest("GET", "/api/questions"))
        timeline = await link.request(LinkRequest("GET", "/api/presence/timeline?hours=0.001"))
        return Hello(
            hub=f"{health.pid}-{health.started_at}",
            version=health.version,
            now=_Time.model_validate_json(timeline.body).now,
            access=Access.READ,
            agents=_Lists.model_validate_json(recent.body).sessions,
            questions=_Lists.model_validate_json(asked.body).questions,
        )
    except ValueError:
        raise LinkDown(
            "Its hub speaks in a way that this one does not know. Upgrade Agent Hub on both."
        ) from None
