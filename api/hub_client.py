"""A typed client for scripts. The manual's page on scripts describes it, with an example."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from agent_hub.api.client import Client, segment
from agent_hub.api.waiting import TURN_OVER, WaitOutcome, wait_for
from agent_hub.daemon.board.model import Task, TaskList
from agent_hub.daemon.control.delivery import Delivery
from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.git.changes import Changes
from agent_hub.daemon.git.merges import Merged
from agent_hub.daemon.inbox.questions import Question
from agent_hub.daemon.launch.model import StartedAgent
from agent_hub.daemon.presence.agent import Agent, Lifecycle
from agent_hub.watchers.system.home import Home

# An Agent, or any name that a command takes as SESSION.
Session = Agent | str


class HubClient:
    """Talks to this user's daemon. A call that fails raises a HubError, which says why."""

    def __init__(self, project: str | os.PathLike[str] = ".", *, home: Home | None = None) -> None:
        """`project` is a folder of the project that `run` and `tasks` work in."""
        self._folder = os.path.abspath(project)
        # The daemon has a deadline for each step, and a start or a merge may take minutes.
        self._client = Client(home, timeout=None)

    def sessions(self, *, finished: bool = False) -> list[Agent]:
        """List the live sessions of all projects, and with `finished` those of the last hour."""
        agents = map(Agent.model_validate, self._client.get("/api/sessions/active")["sessions"])
        return [agent for agent in agents if finished or agent.lifecycle.live]

    def session(self, session: Session) -> Agent:
        """Give one session as it is now."""
        return Agent.model_validate(self._client.get(_route(session)))

    def tasks(self) -> list[Task]:
        """List the project's tasks, the most urgent first."""
        listing = self._client.get("/api/board/list", project=self._known_project())
        return TaskList.model_validate(listing).tasks

    def run(
        self,
        prompt: str | None = None,
        *,
        task: Task | str | None = None,
        worktree: bool = False,
        agent: str | None = None,
        headless: bool = False,
        role: str | None = None,
        model: str | None = None,
    ) -> StartedAgent:
        """Start an agent. A Task is refused if it has changed since it was read."""
        body: dict[str, Any] = {"prompt": prompt, "task": task, "worktree": worktree}
        body |= {"agent": agent, "headless": headless, "role": role, "model": model}
        if isinstance(task, Task):
            body |= {"task": task.id, "version": task.version}
        self._known_project()
        started = self._client.post("/api/sessions", body, project=self._folder, via="cli")
        return StartedAgent.model_validate(started)

    def send(self, session: Session, text: str) -> Delivery:
        """Give an agent its next prompt, which is queued while the agent is busy."""
        sent = self._client.post(f"{_route(session)}/send", {"text": text})
        return Delivery.model_validate(sent)

    def wait(
        self,
        *sessions: Session,
        until: str | Collection[str] = TURN_OVER,
        any_one: bool = False,
        timeout: float | None = None,
    ) -> list[Agent]:
        """Wait until each session has been in one of the states, or has ended or died.

        With `any_one`, give only the first to be in such a state. Raises TimeoutError.
        """
        states = {until} if isinstance(until, str) else set(until)
        if not states or not states <= set(Lifecycle):
            raise Invalid(f"`until` takes one or more of {', '.join(Lifecycle)}.")
        if not sessions:
            return []
        names, home = list(map(_name, sessions)), self._client.home
        outcome, agents = wait_for(names, states, any_one=any_one, timeout=timeout, home=home)
        if outcome is WaitOutcome.TIMED_OUT:
            now = ", ".join(f"{agent['session_id']} is {agent['lifecycle']}" for agent in agents)
            raise TimeoutError(f"The time is up: {now}.")
        return list(map(Agent.model_validate, agents))

    def interrupt(self, session: Session) -> Agent:
        """End an agent's turn."""
        return Agent.model_validate(self._client.post(f"{_route(session)}/interrupt"))

    def stop(self, session: Session) -> Agent:
        """End a session cleanly."""
        return Agent.model_validate(self._client.post(f"{_route(session)}/stop"))

    def questions(self) -> list[Question]:
        """List the requests that wait for the user, oldest first."""
        return list(map(Question.model_validate, self._client.get("/api/questions")["questions"]))

    def answer(
        self,
        question: Question | str,
        *,
        allow: bool,
        always: bool = False,
        answers: Mapping[str, str | Sequence[str]] | None = None,
        message: str | None = None,
    ) -> Question:
        """Answer one request. `answers` is by question text, and `message` says why not."""
        id = question if isinstance(question, str) else question.id
        reply = {"allow": allow, "always": always, "message": message}
        closed = self._client.post(
            f"/api/questions/{segment(id)}", {**reply, "answers": dict(answers or {})}
        )
        return Question.model_validate(closed)

    def changes(self, session: Session, *, diffs: bool = False) -> Changes:
        """List all that a session changed, and with `diffs` each file's diff."""
        return Changes.model_validate(self._client.get(f"{_route(session)}/changes", diffs=diffs))

    def merge(self, session: Session, *, head: str | None = None) -> Merged:
        """Merge the reviewed commit: `head`, or else the one that was last shown."""
        merged = self._client.post(f"{_route(session)}/merge", {"head": head}, via="cli")
        return Merged.model_validate(merged)

    def _known_project(self) -> str:
        """Give the project's root. One that the hub does not know yet becomes known."""
        return str(self._client.post("/api/projects", {"path": self._folder})["root"])


def _name(session: Session) -> str:
    return session if isinstance(session, str) else session.session_id


def _route(session: Session) -> str:
    return f"/api/sessions/{segment(_name(session))}"
