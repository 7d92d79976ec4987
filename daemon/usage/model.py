"""What the usage routes and events give."""

from typing import Literal

from pydantic import Field

from agent_hub.daemon.core.events import Event
from agent_hub.daemon.core.model import Model, Priced
from agent_hub.daemon.history.model import Progress, Totals

Grouping = Literal["day", "project", "model", "agent", "task"]


class Limit(Model):
    """How much of one of an account's usage windows is used, as its agent last reported it."""

    agent: str
    account: str = Field(description="The agent's folder, which stands for the login in it.")
    name: str = Field(description="Empty, unless the limit is for one model or product alone.")
    window_minutes: int
    label: str = Field(description="For people: the agent's name and the window.")
    used_pct: float
    resets_at: float
    reported_at: float
    near: bool = Field(description="It has reached the setting `limit_warning_pct`.")


class LimitList(Event):
    """The windows that have not reset yet. The `limits` event sends them at each change."""

    event_name = "limits"

    limits: list[Limit]


class UsageSum(Priced):
    replies: int
    input_tokens: int = Field(description="Whole prompts, cached or not.")
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int


class UsageRow(UsageSum):
    key: str | None = Field(description="The day, project, model, agent or task's id, if any.")
    project: str | None = Field(default=None, description="A task's project.")
    title: str | None = Field(default=None, description="A task's title, while it has a file.")


class UsageReport(UsageSum, Totals):
    """Sums over chats and their subagents. A reply that was copied into a fork counts once."""

    by: Grouping
    since: str | None = Field(description="The first day that counts, in the hub's time zone.")
    today: str
    rows: list[UsageRow] = Field(description="Days in order, and others by cost. They add up.")
    limits: list[Limit]
    basis: str = "An estimate at list prices."
    indexing: Progress = Field(description="Until the two are equal, the sums are too low.")
