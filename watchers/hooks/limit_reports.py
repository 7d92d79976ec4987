"""The part of set-up through which an agent reports its account's limits."""

from abc import abstractmethod
from typing import ClassVar

from agent_hub.watchers.hooks.agent_setup import AgentSetup, Inspection
from agent_hub.watchers.hooks.settings_file import SettingsChange


class LimitReports(AgentSetup):
    """For an agent whose transcripts do not hold the limits."""

    # What set-up adds, as in "Claude Code's status line wrapper".
    limit_reporter: ClassVar[str]

    @abstractmethod
    def plan_limit_reports(self) -> SettingsChange: ...

    @abstractmethod
    def plan_limit_report_removal(self) -> SettingsChange: ...

    @abstractmethod
    def inspect_limit_reports(self) -> Inspection | None:
        """Give None if it is not installed."""
