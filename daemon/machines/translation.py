"""Turning what another hub says into this hub's terms: its names, and its clock.

Fields are recognised by their names, so a new route needs no code here. Free-form values, such as
a tool's input, are left as they are.
"""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from agent_hub.daemon.control.runs import RunStatus
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.actor import Actor
from agent_hub.daemon.inbox.questions import Question
from agent_hub.daemon.machines.names import remote_id, remote_path
from agent_hub.daemon.presence.agent import Action, Agent
from agent_hub.daemon.presence.identity import is_name

M = TypeVar("M", bound=BaseModel)

_IDS = set("session_id session_ids aliases sessions just_died forked_from Question.id".split())
# These hold a session's id, `human`, or whatever someone wrote into a task's file.
_ACTORS = set("agent_session origin_session last_owner previous_owner Owner.session_id".split())
_PATHS = set("project worktree cwd root socket Checkout.path Restored.files".split())
_TIMES = set("ts at since now mtime waits Span.start Span.end".split())
# A client hands `sent_at` back to the hub that gave it, so it stays on that hub's clock.
_UNSHIFTED = "sent_at"
_LAST_SECOND = 1e11  # in the year 5138, so that every date library can show it
_NOT_IN_ID = re.compile(r"[^\w.@-]")
_PANE = re.compile(r"%\d{1,9}", re.ASCII)
_NEEDED = {Action.SEND: Access.REPLY, Action.ANSWER: Access.REPLY, Action.JUMP: Access.READ}


@dataclass(frozen=True, slots=True)
class MachineState:
    """What decides how a machine's things are shown here."""

    machine: str
    # This clock minus the machine's, in seconds.
    offset: float = 0
    access: Access = Access.PRESENCE
    # Why `access` is no higher.
    why_limited: str = ""
    reachable: bool = False
    heard_at: float | None = None
    has_ssh: bool = False

    def obstacle(self, needed: Access) -> str | None:
        if not self.reachable:
            return f"The machine {self.machine} does not answer."
        return None if self.access.allows(needed) else self.why_limited


def translate(model: M, machine_state: MachineState) -> M:
    """Give a copy in this hub's terms. Raises ValueError for a value that no hub would send."""
    changes: dict[str, object] = {}
    for name, rule in _rules(type(model)):
        if (value := getattr(model, name)) is not None or rule is _machine:
            changes[name] = _apply(rule, value, machine_state)
    shown = model.model_copy(update=changes)
    if isinstance(model, Agent) and isinstance(shown, Agent):
        _require_names(model.session_id, model.agent, *model.aliases)
        _limit_agent(shown, machine_state)
    elif isinstance(model, Question) and isinstance(shown, Question):
        _require_names(model.id, model.session_id, model.agent)
        if shown.answerable and (obstacle := machine_state.obstacle(Access.REPLY)):
            shown.answerable, shown.why_not = False, obstacle
    elif isinstance(shown, RunStatus) and (obstacle := machine_state.obstacle(Access.CONTROL)):
        shown.can_send, shown.can_fork, shown.why_not = False, False, obstacle
    elif isinstance(shown, Actor) and shown.type == "agent" and shown.id:
        shown.id = remote_id(shown.id, machine_state.machine)
    return shown


def _limit_agent(agent: Agent, machine_state: MachineState) -> None:
    agent.pid = None  # it would name some process of this machine
    agent.reachable, agent.heard_at = machine_state.reachable, machine_state.heard_at
    if agent.terminal and not _PANE.fullmatch(agent.terminal.pane):
        agent.terminal = None
    obstacles = {
        action: obstacle
        for action in Action
        if (obstacle := machine_state.obstacle(_NEEDED.get(action, Access.CONTROL)))
    }
    if not machine_state.has_ssh:
        obstacles.setdefault(Action.JUMP, f"No SSH link leads to {machine_state.machine}.")
    # A jump goes through `ssh`, so it needs nothing of the hub but the pane.
    offered = {*agent.can, Action.JUMP} if agent.terminal else set(agent.can) - {Action.JUMP}
    agent.can = [action for action in Action if action in offered and action not in obstacles]
    reasons = agent.cannot | obstacles
    agent.cannot = {action: why for action, why in reasons.items() if action not in agent.can}
    agent.takes_peer_messages &= Action.SEND not in obstacles


def _require_names(*names: str) -> None:
    if not all(map(is_name, names)):
        raise ValueError("an id has characters that are not allowed")


Rule = Callable[[object, MachineState], object]


@functools.cache
def _rules(model: type[BaseModel]) -> list[tuple[str, Rule]]:
    found: list[tuple[str, Rule]] = []
    for name, field in model.model_fields.items():
        names = {name, f"{model.__name__}.{name}"}
        if names & _ACTORS:
            found.append((name, _actor))
        elif names & _IDS:
            found.append((name, _id))
        elif name == "resume_command":  # a user might paste it
            found.append((name, _nothing))
        elif names & _PATHS:
            found.append((name, _path))
        elif names & _TIMES or (name.endswith("_at") and name != _UNSHIFTED):
            found.append((name, _time))
        elif name in ("machine", "url"):
            found.append((name, _machine if name == "machine" else _url))
        elif field.annotation not in (str, int, bool, str | None, int | None, list[str]):
            found.append((name, _unchanged))
    return found


def _apply(rule: Rule, value: object, machine_state: MachineState) -> object:
    if isinstance(value, BaseModel):
        return translate(value, machine_state)
    if isinstance(value, list | tuple):
        return type(value)(_apply(rule, item, machine_state) for item in value)
    return rule(value, machine_state)


def _id(value: object, machine_state: MachineState) -> object:
    """An id ends up in commands that the user may paste, so it keeps no shell syntax."""
    if not (value and isinstance(value, str)):
        return value
    return remote_id(_NOT_IN_ID.sub("_", value), machine_state.machine)


def _actor(value: object, machine_state: MachineState) -> object:
    is_session = isinstance(value, str) and value not in ("", "human")
    return remote_id(str(value), machine_state.machine) if is_session else value


def _nothing(_value: object, _: MachineState) -> object:
    return None


def _path(value: object, machine_state: MachineState) -> object:
    return remote_path(value, machine_state.machine) if isinstance(value, str) else value


def _time(value: object, machine_state: MachineState) -> object:
    if not isinstance(value, float):
        return value
    # 0 stands for a time that is not known. One odd date in a transcript must not hide a list.
    shifted = value + machine_state.offset
    return shifted if value and 0 < shifted < _LAST_SECOND else 0.0


def _machine(_: object, machine_state: MachineState) -> object:
    return machine_state.machine


def _url(value: object, _: MachineState) -> object:
    if isinstance(value, str) and not re.fullmatch(r"https?://[!-~]+", value):
        raise ValueError("a link is not a web address")
    return value


def _unchanged(value: object, _: MachineState) -> object:
    return value
