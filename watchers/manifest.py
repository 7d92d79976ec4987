"""The keys of an `adapter.yaml`."""

from typing import Self

from pydantic import ConfigDict, Field, model_validator

from agent_hub.daemon.core.model import Model
from agent_hub.daemon.history.chat import ToolCategory

# The parts that an `acp` block stands for.
ACP_PACKAGE = f"{__package__}.agents.acp."
_ACP_RUNTIME = f"{ACP_PACKAGE}runtime:AcpRuntime"
_ACP_CHATS = f"{ACP_PACKAGE}chats:AcpChats"


class ModelChoice(Model):
    id: str
    label: str


class TerminalStart(Model):
    """The command line that starts an agent in a terminal. Its parts are joined in this order."""

    # With `{id}` in it, the session has that id. Without, the agent chooses one.
    command: list[str] = Field(min_length=1)
    # `{mcp}` is JSON with the hub's server under `mcpServers`.
    mcp: list[str] = Field(default_factory=list)
    model: list[str] = Field(default_factory=list)
    # Names a session that is started on a task.
    title: list[str] = Field(default_factory=list)
    # Without this, a role's text goes to the `session_maker`, or else before the prompt.
    role: list[str] = Field(default_factory=list)
    # It is repeated for each `{tool}` of the hub's that the role allows.
    allow_tool: list[str] = Field(default_factory=list)
    prompt: list[str] = Field(min_length=1)
    # Text that the agent may show before its session begins, and what it then asks of the user.
    questions: dict[str, str] = Field(default_factory=dict)


class AcpTrust(Model):
    """What is added to an ACP agent's command in a project that is, or is not, trusted."""

    model_config = ConfigDict(extra="forbid")

    arguments: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)


class AcpDistrust(AcpTrust):
    # Paths in a project from which the agent would still run commands. With one, it isn't started.
    refuse_with: list[str] = Field(default_factory=list)


class AcpStart(Model):
    """The command line that starts an agent as a server of the Agent Client Protocol."""

    model_config = ConfigDict(extra="forbid")

    command: list[str] = Field(min_length=1)
    # These are as in `TerminalStart`. Without the first three, the protocol carries the value.
    mcp: list[str] = Field(default_factory=list)
    model: list[str] = Field(default_factory=list)
    role: list[str] = Field(default_factory=list)
    allow_tool: list[str] = Field(default_factory=list)
    trusted: AcpTrust | None = None
    # Without this, the agent starts in trusted projects only.
    untrusted: AcpDistrust | None = None


class Manifest(Model):
    """An `adapter.yaml`. A part is named `module:Class`, relative to the adapter's folder."""

    model_config = ConfigDict(extra="ignore")

    id: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    label: str
    # False for a source of evidence that is no agent itself.
    agent: bool = True
    # The agent's own folder, and the variable that moves it.
    home: str | None = None
    home_variable: str | None = None
    # Where the variable names the folder above: the name of the agent's folder in that.
    home_below_variable: str = ""
    # No part is loaded until one of the agent's folders exists.
    only_with_home: bool = False
    start: TerminalStart | None = None
    acp: AcpStart | None = None
    # Globs for the variables that the agent gives its children, which a new session must not have.
    child_variables: list[str] = Field(default_factory=list)
    # The command that resumes a session, as words; `{id}` is the agent's own id for it.
    resume: list[str] = Field(default_factory=list)
    # The command that opens a session which runs in the background; `{id}` is the job's id.
    attach: list[str] = Field(default_factory=list)
    # A glob below the agent's folder that matches the transcript of the session `{id}`.
    transcript: str | None = None
    models: list[ModelChoice] = Field(default_factory=list)
    # The category of each tool, by the name under which the agent's hooks report it.
    tools: dict[str, ToolCategory] = Field(default_factory=dict)
    # Its `integration` can install a hook through which the hub answers its dialogs.
    answer_hook: bool = False
    # What `setup` adds, for an agent of which the hub sees little without: "exact presence".
    setup_adds: str | None = None
    # The folder in a repository below which the agent makes worktrees.
    worktrees: str | None = None
    # Globs for the variables of the agent's process that its parts read. The rest may be secrets.
    process_variables: list[str] = Field(default_factory=list)
    # Where a process that serves many sessions names the calling one, most exact first: in a
    # command's environment, and in the `_meta` of an MCP call.
    session_variables: list[str] = Field(default_factory=list)
    mcp_session_keys: list[str] = Field(default_factory=list)
    # The key in `_meta` that holds the agent's id for the tool call.
    mcp_call_key: str | None = None

    presence: str | None = None
    context_windows: str | None = None
    chat_provider: str | None = None
    runtime: str | None = None
    terminal_control: str | None = None
    screen: str | None = None
    peer_inbox: str | None = None
    session_maker: str | None = None
    dialogs: str | None = None
    integration: str | None = None
    # A function that gives the tokens in use from a transcript's path, for `presence write`.
    transcript_tokens: str | None = None

    @model_validator(mode="after")
    def _imply_acp_parts(self) -> Self:
        if self.acp:
            self.runtime = self.runtime or _ACP_RUNTIME
            self.chat_provider = self.chat_provider or _ACP_CHATS
        return self

    @property
    def hub_keeps_chats(self) -> bool:
        """Tell whether the hub writes the agent's transcripts, as it can't read the agent's own."""
        return self.chat_provider == _ACP_CHATS
