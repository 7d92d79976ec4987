"""The parts of `agent-hub setup`, and how each is added and taken out."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from agent_hub.api.cli.output import say
from agent_hub.api.mcp.toolset import all_tools
from agent_hub.daemon.core.errors import HubError
from agent_hub.watchers.hooks import installer, notification_setting
from agent_hub.watchers.hooks.installer import SetupStep, SetupTarget
from agent_hub.watchers.hooks.limit_reports import LimitReports
from agent_hub.watchers.hooks.tool_rules import ToolRules
from agent_hub.watchers.system import service
from agent_hub.watchers.system.home import Home

# A job makes one change, and returns the lines that describe it.
Job = Callable[[], list[str]]

_RESTART = "A daemon that runs already takes this up at its next start."


def allowed_tools() -> list[str]:
    """List the hub's MCP tools, except those that start an agent or send one a message."""
    tools = all_tools()
    return [tool.name for tool in tools if tool.read_only or not tool.name.startswith("cos_agent_")]


class SetupParts:
    def __init__(self, home: Home, targets: list[SetupTarget], *, dry_run: bool) -> None:
        self._home, self._targets, self._dry_run = home, targets, dry_run

    def carry_out(self, parts: Collection[str], *, undo: bool) -> list[str]:
        """Return the parts that failed. One that fails keeps no other from being done."""
        failed = []
        for part, job in self._removals(parts) if undo else self._additions(parts):
            if part in parts:
                try:
                    for line in job():
                        say(line)
                except (HubError, OSError) as error:
                    say(f"{part}: {error}", err=True)
                    failed.append(part)
        return list(dict.fromkeys(failed))

    def _additions(self, parts: Collection[str]) -> Iterator[tuple[str, Job]]:
        hooks = partial(installer.add_hooks, answer="answer" in parts)
        yield from self._of_agents("hooks" if "hooks" in parts else "answer", hooks)
        yield from self._of_agents("mcp", installer.add_servers)
        yield from (("tools", partial(self._tools, each, adds=True)) for each in self._targets)
        yield from (("limits", partial(self._limits, each, adds=True)) for each in self._targets)
        yield "notifications", partial(self._notifications, adds=True)
        # The service is last, as its daemon reads the settings and its start can be slow.
        yield "service", partial(service.install, self._home, dry_run=self._dry_run)

    def _removals(self, parts: Collection[str]) -> Iterator[tuple[str, Job]]:
        yield "service", partial(service.uninstall, self._home, dry_run=self._dry_run)
        yield "notifications", partial(self._notifications, adds=False)
        yield from (("limits", partial(self._limits, each, adds=False)) for each in self._targets)
        yield from (("tools", partial(self._tools, each, adds=False)) for each in self._targets)
        yield from self._of_agents("mcp", installer.remove_servers)
        hooks = partial(installer.remove_hooks, only_answer="hooks" not in parts)
        yield from self._of_agents("hooks" if "hooks" in parts else "answer", hooks)

    def _of_agents(
        self, part: str, plan: Callable[[list[SetupTarget]], list[SetupStep]]
    ) -> Iterator[tuple[str, Job]]:
        def job(target: SetupTarget) -> list[str]:
            steps = plan([target])
            return [line for step in steps for line in step.carry_out(dry_run=self._dry_run)]

        able = (each for each in self._targets if part != "answer" or each.integration.can_answer)
        return ((part, partial(job, target)) for target in able)

    def _tools(self, target: SetupTarget, *, adds: bool) -> list[str]:
        subject, rules = f"{target.label}'s rules for the hub's tools", target.integration
        if not isinstance(rules, ToolRules):
            return [f"{subject}: set-up can't write them. Allow the tools there."] if adds else []
        if adds and rules.inspect_server() is None:
            return [f"{subject}: they are added only once its MCP server is in."]
        change, record = (
            rules.plan_tool_rules(allowed_tools()) if adds else rules.plan_tool_rule_removal()
        )
        # The record is written first and removed last, so that it always lists every rule of ours.
        if adds and not self._dry_run:
            self._home.create()
            record.apply()
        lines = SetupStep(subject, change, adds).carry_out(dry_run=self._dry_run)
        if not (adds or self._dry_run):
            record.apply()
        return lines

    def _limits(self, target: SetupTarget, *, adds: bool) -> list[str]:
        if not isinstance(agent := target.integration, LimitReports):
            return []
        change = agent.plan_limit_reports() if adds else agent.plan_limit_report_removal()
        if adds and not self._dry_run:
            self._home.create()
        step = SetupStep(f"{target.label}'s {agent.limit_reporter}", change, adds)
        return step.carry_out(dry_run=self._dry_run)

    def _notifications(self, *, adds: bool) -> list[str]:
        if adds:
            change = notification_setting.plan_desktop_notifications(self._home.config)
            if not self._dry_run:
                self._home.create()
        else:
            change = notification_setting.plan_notification_removal(self._home.config)
        step = SetupStep("Desktop notifications", change, adds, [_RESTART])
        return step.carry_out(dry_run=self._dry_run)
