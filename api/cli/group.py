"""The group of subcommands, which loads only the one that is run."""

import importlib

import click

from agent_hub.daemon import __version__

# By feature. Each is the module `<feature>/<name>.py`, with a click `command`.
_COMMANDS = {
    "archive": ["export"],
    "board": ["task"],
    "control": ["interrupt", "queue", "resume", "send", "stop"],
    "core": ["mcp", "open", "serve"],
    "devices": ["device"],
    "git": ["commit", "diff", "githook", "merge", "remove-worktree"],
    "history": ["forget", "search", "show"],
    "inbox": ["answer"],
    "launch": ["run"],
    "ledger": ["ledger"],
    "notifications": ["notifications"],
    "machines": ["machine"],
    "presence": ["dismiss", "jump", "presence", "project", "status", "wait", "watch"],
    "setup": ["doctor", "hooks", "service", "setup"],
    "usage": ["usage"],
}
_FEATURE_OF = {name: feature for feature, names in _COMMANDS.items() for name in names}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_FEATURE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _FEATURE_OF:
            return None
        name = cmd_name.replace("-", "_")
        module = importlib.import_module(f"{__package__}.{_FEATURE_OF[cmd_name]}.{name}")
        command: click.Command = module.command
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="agent-hub")
def cli() -> None:
    """Who needs me now, what did each coding agent do, and who holds which task."""
