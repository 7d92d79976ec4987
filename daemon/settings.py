"""The settings of `config.yaml`. Every one is optional."""

from typing import Annotated, Literal

from pydantic import Field

from agent_hub.daemon.model import Input

Seconds = Annotated[float, Field(ge=0)]
Occasion = Literal["waiting", "finished", "failed", "dead"]


class Notifications(Input):
    desktop: bool = False
    command: str | list[str] | None = None
    events: list[Occasion] = ["waiting", "finished", "failed", "dead"]  # noqa: RUF012


class Settings(Input):
    port: int = Field(default=7447, ge=0, le=65535)
    allowed_hosts: list[str] = Field(default_factory=list)
    watch: Literal["native", "polling"] = "native"
    agent_dirs: dict[str, list[str]] = Field(default_factory=dict)
    adapter_dirs: list[str] = Field(default_factory=list)
    record_retention_seconds: Seconds = 3600
    exclude: list[str] = Field(default_factory=list)
    context_windows: dict[str, Annotated[int, Field(gt=0)]] = Field(default_factory=dict)
    tasks_dir: str = "docs/tasks"
    reclaim_grace_seconds: Seconds = 900
    reclaim_ended_seconds: Seconds = 86_400
    precommit_timeout_seconds: float = Field(default=300, gt=0)
    max_chats: int = Field(default=8, ge=1)
    author_max_turns: int = Field(default=20, ge=1)
    author_timeout_seconds: float = Field(default=300, gt=0)
    notifications: Notifications = Field(default_factory=Notifications)
