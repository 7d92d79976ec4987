"""The command line and the environment of a chat, from the `acp` block of a manifest."""

import json
import os
import shutil
from pathlib import Path

from agent_hub.watchers.adapters import Adapter
from agent_hub.watchers.agents.acp.worker_messages import OpenSession
from agent_hub.watchers.manifest import AcpStart
from agent_hub.watchers.sdk import Conflict, Launch, Unavailable, locate

# The name under which `agent-hub setup` registers it too, so a chat has its tools only once.
MCP_SERVER = "agent-hub"
_HOW_TO_TRUST = "Trust the project on the Chats page, or with POST /api/cognition/trust."


def prepare(
    adapter: Adapter, launch: Launch, log_folder: Path | None
) -> tuple[OpenSession, dict[str, str]]:
    """Give what the worker starts, and its environment. Blocks."""
    label, acp = adapter.manifest.label, adapter.manifest.acp
    assert acp is not None
    env = adapter.without_session(launch.env)
    env.pop(adapter.manifest.home_variable or "", None)  # the hub may not watch a login shell's
    env |= adapter.environment_of(launch.history, ())
    name, *words = acp.command
    program = _find(name, adapter.folder, env.get("PATH", ""))
    if program is None:
        raise Unavailable(
            f"{label} is not installed: the hub found no program `{name}`. Install it, or put it "
            "on your PATH, and send again."
        )
    if not launch.trusted:
        _check_untrusted(label, acp, launch.cwd)
    mode = acp.trusted if launch.trusted else acp.untrusted
    if mode:
        words += mode.arguments
        env |= mode.env
    # An agent may give a server few variables, and these lead it to this hub.
    mcp_env = {k: v for k, v in env.items() if k == "HOME" or k.startswith(("AGENT_HUB_", "XDG_"))}
    server = {"command": launch.mcp_command[0], "args": launch.mcp_command[1:], "env": mcp_env}
    words += _filled(acp.mcp, "{mcp}", json.dumps({"mcpServers": {MCP_SERVER: server}}))
    words += _filled(acp.model, "{model}", launch.model)
    words += _filled(acp.role, "{role}", launch.instructions)
    for tool in launch.approved_tools:
        words += _filled(acp.allow_tool, "{tool}", tool)
    start = OpenSession(
        label=label,
        command=[program, *words],
        cwd=launch.cwd,
        session=launch.history,
        model=None if acp.model else launch.model,
        role="" if acp.role or launch.history else launch.instructions,
        mcp_command=() if acp.mcp else launch.mcp_command,
        mcp_env=mcp_env,
        log_folder=str(log_folder) if log_folder else None,
    )
    return start, env


def _find(name: str, adapter_folder: Path, search_path: str) -> str | None:
    """A relative path starts at the adapter's folder, so that no project can supply the program."""
    if "/" in name:
        return shutil.which(adapter_folder / os.path.expanduser(name))
    folders = filter(os.path.isabs, search_path.split(os.pathsep))
    return shutil.which(name, path=os.pathsep.join(folders))


def _filled(words: list[str], placeholder: str, value: str | None) -> list[str]:
    return [word.replace(placeholder, value) for word in words] if value else []


def _check_untrusted(label: str, acp: AcpStart, cwd: str) -> None:
    """Refuse to start where the agent might run what the project brings."""
    if acp.untrusted is None:
        raise Conflict(
            f"{label} was not started, as you have not trusted this project, and the hub can't "
            f"keep {label} from running a project's hooks. {_HOW_TO_TRUST}"
        )
    for folder in _project_folders(cwd):
        for name in acp.untrusted.refuse_with:
            if os.path.lexists(folder / name):
                raise Conflict(
                    f"{label} was not started, as you have not trusted this project, and "
                    f"{folder / name} could make it run commands. {_HOW_TO_TRUST}"
                )


def _project_folders(cwd: str) -> list[Path]:
    """List a folder, those above it in its repository, and a worktree's main checkout."""
    start, place = Path(os.path.realpath(cwd)), locate(cwd)
    folders = [start]
    if place and place.worktree:
        folders += [each for each in start.parents if each.is_relative_to(place.worktree)]
        folders.append(Path(place.project))
    # What lies in the home folder is the user's own.
    return [folder for folder in folders if folder != Path.home().resolve()]
