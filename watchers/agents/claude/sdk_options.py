"""A `Launch` as claude-agent-sdk's options: what a chat may do, and what a confined session may."""

import json
from fnmatch import fnmatchcase

from claude_agent_sdk import ClaudeAgentOptions, HookMatcher
from claude_agent_sdk.types import HookContext, HookInput, HookJSONOutput

from agent_hub.watchers.agents.claude.trust import restrictions
from agent_hub.watchers.sdk import Confinement, Launch

# The name under which `agent-hub setup` registers it too, so a chat has its tools only once.
SERVER = "agent-hub"
_PREFIX = f"mcp__{SERVER}__"
_READING_TOOLS = ("Read", "Glob", "Grep")
# Without this, `defaultMode: bypassPermissions` in any settings file applies to a headless run,
# without the warning that a terminal would show first.
_NEVER_BYPASS = {"disableBypassPermissionsMode": "disable"}
_HOSTED = (
    "The user reads this session in Agent Hub. Your process exits when your turn ends, and the "
    "next prompt resumes you. Background shells, monitors and scheduled wake-ups end with it, so "
    "wait within the turn for any result that you need."
)
# One message may hold an image or a whole file. The SDK's own limit is 1 MiB.
_MESSAGE_BYTES = 64 * 1024 * 1024


def options_for(launch: Launch, program: str | None) -> ClaudeAgentOptions:
    command, *arguments = launch.mcp_command
    appendix = f"{_HOSTED}\n\n{launch.instructions}".strip()
    permissions = {**_NEVER_BYPASS, **({} if launch.trusted else restrictions(launch.cwd))}
    options = ClaudeAgentOptions(
        cli_path=program,
        cwd=launch.cwd,
        model=launch.model,
        resume=launch.history,
        session_id=None if launch.history == launch.sdk_uuid else launch.sdk_uuid,
        fork_session=launch.history not in (None, launch.sdk_uuid),
        system_prompt={"type": "preset", "preset": "claude_code", "append": appendix},
        settings=json.dumps({"permissions": permissions}),
        # Without a terminal, Claude Code does not ask before it runs a project's hooks.
        setting_sources=None if launch.trusted else ["user"],
        mcp_servers={SERVER: {"type": "stdio", "command": command, "args": arguments}},
        allowed_tools=[_PREFIX + name for name in launch.approved_tools],
        include_partial_messages=True,
        wait_for_background_agents=True,
        ask_when_auto_mode_cannot_check=True,
        max_buffer_size=_MESSAGE_BYTES,
    )
    if launch.confinement:
        options.system_prompt = launch.instructions
        _confine(options, launch.confinement)
    return options


def _confine(options: ClaudeAgentOptions, confinement: Confinement) -> None:
    """Offer no other tool, and refuse any other by a hook, which outranks every allow rule."""
    hub_tools = [_PREFIX + name for name in confinement.hub_tools]

    async def guard(call: HookInput, _id: str | None, _context: HookContext) -> HookJSONOutput:
        tool = str(call.get("tool_name"))
        if any(fnmatchcase(tool, name) for name in (*_READING_TOOLS, *hub_tools)):
            return {}  # the user's own deny rules still have their say
        return {
            "hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": "This session may only read the project.",
            }
        }

    options.tools = list(_READING_TOOLS)
    options.strict_mcp_config = True
    options.allowed_tools = hub_tools
    options.permission_mode = "dontAsk"
    options.hooks = {"PreToolUse": [HookMatcher(hooks=[guard])]}
    options.verbatim_prompts = True  # a slash command could run a shell as it is expanded
    options.max_turns = confinement.max_turns
