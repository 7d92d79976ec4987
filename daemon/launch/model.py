"""What a caller asks of a start, and what it is told."""

from pydantic import Field

from agent_hub.daemon.board.requests import Line
from agent_hub.daemon.control.runs import ModelId, Name, Prompt
from agent_hub.daemon.core.model import Input, Model
from agent_hub.daemon.presence.agent import Agent


class StartRequest(Input):
    prompt: Prompt | None = Field(default=None, description="With a task, it follows its text.")
    task: Line | None = Field(default=None, description="The task to claim and to hand over.")
    version: Line | None = Field(
        default=None, description="The task's version as read. If the file has changed since: 409."
    )
    worktree: bool = Field(default=False, description="Work on a new branch, in a new worktree.")
    setup: bool = Field(default=True, description="Run the project's set-up command there.")
    agent: Name | None = Field(default=None, description="By default, the first that can start.")
    headless: bool = Field(default=False, description="Run it as a hub chat, with no terminal.")
    role: Name | None = None
    model: ModelId | None = None


class StartedAgent(Agent):
    notices: list[str] = Field(description="What the user should know or do about this start.")


class AgentChoice(Model):
    id: str
    label: str
    no_terminal: str | None = Field(description="Why it can't start in a terminal, if it can't.")
    no_headless: str | None = Field(description="Why it can't run as a hub chat, if it can't.")


class Checkout(Model):
    path: str
    branch: str | None


class StartChoices(Model):
    """What a start in a project can use now."""

    agents: list[AgentChoice]
    no_worktree: str | None = Field(description="Why no worktree can be made, if none can.")
    worktrees: list[Checkout] = Field(description="The project's worktrees that exist already.")
    setup_command: str | None = Field(description="What would run in a new worktree.")
    trusted: bool | None = Field(description="The set-up command runs only if this is true.")
