"""What the archive's routes give."""

from pydantic import Field

from agent_hub.daemon.core.model import Model


class ArchiveStatus(Model):
    enabled: bool = True
    pending: int = Field(default=0, description="Files that wait. It has caught up at 0.")
    bytes: int | None = Field(default=None, description="Null until it has been measured.")
    notice: str | None = Field(default=None, description="To show once, after an upgrade.")


class ChatVersion(Model):
    version: int = Field(description="From 1, for the oldest.")
    size: int
    changed_at: float = Field(description="When the agent last wrote it.")
    cut_short: bool = Field(description="The agent's file was since cut short, so this holds more.")


class ChatVersions(Model):
    versions: list[ChatVersion]


class Restored(Model):
    session_id: str
    files: list[str] = Field(description="The files that were written into the agent's folder.")
    resume_command: str | None = None
