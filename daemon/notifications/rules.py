"""Which changes are worth a notification, and what it says."""

from typing import Literal
from urllib.parse import urlencode

from agent_hub.daemon.core.model import Model
from agent_hub.daemon.core.settings import Occasion
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.inbox.questions import Question, QuestionKind, needs_answer
from agent_hub.daemon.presence.agent import Agent, Collision, Lifecycle

_VERBS: dict[Occasion, str] = {
    "waiting": "needs you",
    "finished": "finished",
    "failed": "failed",
    "dead": "died",
    "collision": "shares a file with another agent",
}
# What a notification says in place of the agent's own words.
_PLAIN: dict[Occasion | QuestionKind, str] = {
    QuestionKind.PERMISSION: "It asks for a permission.",
    QuestionKind.QUESTION: "It asks a question.",
    QuestionKind.PLAN: "It asks you to approve a plan.",
    "waiting": "It waits for your answer.",
    "finished": "Its reply is ready.",
    "failed": "Its turn stopped on an error.",
    "dead": "Its process vanished.",
    "collision": "Both have uncommitted edits in it.",
}


class Notification(Model):
    event: Occasion | Literal["test"]
    title: str
    text: str
    session_id: str | None = None
    agent: str | None = None
    project: str | None = None
    request_id: str | None = None
    # It opens the request, or else the session, in the page. It never holds the token.
    url: str | None = None


def occasion_of(before: Agent | None, after: Agent, started_at: float) -> Occasion | None:
    """Name what just happened, if anything. What the daemon finds at its start is no news."""
    if before is None and (after.since < started_at or not after.lifecycle.live):
        return None
    if needs_answer(after):
        again = before is not None and needs_answer(before) and before.since == after.since
        return None if again else "waiting"
    if before is None or after.lifecycle is not before.lifecycle:
        if after.lifecycle is Lifecycle.FAILED:
            return "failed"
        if after.lifecycle is Lifecycle.DEAD:
            return "dead"
    rests = after.lifecycle is Lifecycle.IDLE and after.unseen
    return "finished" if rests and before and not before.unseen else None


def new_collisions(before: Agent | None, after: Agent) -> list[Collision]:
    """List the collisions that began or grew. Of the sessions in one, only the first reports it."""
    known = {each.path: set(each.session_ids) for each in (before.collisions if before else ())}
    return [
        each
        for each in after.collisions
        if not known.get(each.path, set()).issuperset(each.session_ids)
        and after.session_id < min(each.session_ids)
    ]


def word(
    event: Occasion,
    agent: Agent,
    text: str | None = None,
    *,
    request: Question | None = None,
    page: str | None = None,
    with_text: bool = True,
) -> Notification:
    """`page` is the address of the web UI.

    Without `with_text`, nothing is quoted from the session: no command, reply, error or title.
    """
    link = {"session": agent.session_id} | ({"request": request.id} if request else {})
    place = (agent.project or agent.cwd or "").rpartition("/")[2]
    title = f"{agent.agent.capitalize()} {_VERBS[event]}" + (f" in {place}" if place else "")
    if machine := agent.session_id.partition("@")[2]:
        title += f" on {machine}"
    if with_text:
        said = {"finished": agent.last_reply, "dead": None}.get(event, agent.activity)
        title, text = f"{title}: {agent.title}" if agent.title else title, text or said
    else:
        text = _PLAIN[request.kind if request else event]
    return Notification(
        event=event,
        title=one_line(title, 100),
        text=one_line(text or agent.reason, 300),
        session_id=agent.session_id,
        agent=agent.agent,
        project=agent.project,
        request_id=request.id if request else None,
        url=page and f"{page}/?{urlencode(link)}",
    )
