"""What an adapter imports from the hub. `docs/reference/adapters.md` explains it.

Importing this loads pydantic and psutil. That is free in the daemon, and too slow for a hook or a
small child process, so those import from `LIGHT_MODULES` instead.
"""

from agent_hub.daemon import __version__
from agent_hub.daemon.control.runtime import (
    MAX_PASSAGE,
    Abilities,
    Confinement,
    Conversation,
    Launch,
    RunState,
    Runtime,
    Steerable,
    TrustRecord,
    TurnEnd,
    TurnListener,
)
from agent_hub.daemon.control.screen import Capture, Screen
from agent_hub.daemon.control.terminal import NotNow, OutgoingPrompt, PeerInbox, TerminalControl
from agent_hub.daemon.core.clock import Clock, SystemClock, deadline, wait_for_event
from agent_hub.daemon.core.errors import Conflict, HubError, Invalid, NotFound, Unavailable
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.text import is_path, one_line, scrub
from agent_hub.daemon.core.workers import ChildFailed, ChildTimedOut
from agent_hub.daemon.history.chat import (
    MAX_RESULT_CHARS,
    Answer,
    BackgroundEnd,
    Block,
    BlockPlace,
    Edit,
    Image,
    Message,
    Notice,
    NoticeKind,
    Outcome,
    Page,
    Purpose,
    Text,
    Thinking,
    ToolCall,
    ToolCategory,
    ToolResult,
    Window,
)
from agent_hub.daemon.history.clipping import clip_message, clip_page, write_block
from agent_hub.daemon.history.container import ContainerProvider, StoredConversation
from agent_hub.daemon.history.digest import (
    Answered,
    AnsweredRound,
    Digest,
    Digester,
    Facts,
    Passage,
    Transcript,
    Usage,
)
from agent_hub.daemon.history.paging import no_such_message, page_of, page_of_edited
from agent_hub.daemon.history.provider import (
    ChatProvider,
    ConversationSource,
    ListedChat,
    ProviderContext,
)
from agent_hub.daemon.inbox.ports import DialogSource, OpenDialog
from agent_hub.daemon.inbox.questions import Ask, Choice, Decision, Need, QuestionKind
from agent_hub.daemon.launch.ports import NewSession, SessionMaker
from agent_hub.daemon.presence.agent import Action, Agent, Lifecycle, WaitingFor
from agent_hub.daemon.presence.context import ContextWindow
from agent_hub.daemon.presence.evidence import Doing, Liveness, Process, Status, Subject, Turn
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.presence.ports import ContextWindows, PresenceSource
from agent_hub.watchers.adapters import PRESENCE, AdapterContext
from agent_hub.watchers.agents import turn_messages
from agent_hub.watchers.agents.paced_text import PacedText
from agent_hub.watchers.agents.plugins.parts import PluginControl, PluginDialogs, PluginPresence
from agent_hub.watchers.agents.process_matcher import ProcessMatcher
from agent_hub.watchers.agents.turn_builder import TurnBuilder
from agent_hub.watchers.control.pane_control import PaneControl
from agent_hub.watchers.formats.fields import Json, count, epoch, mapping, mappings, string
from agent_hub.watchers.formats.follower import Follower
from agent_hub.watchers.formats.jsonl import Tail, decode
from agent_hub.watchers.git.place import locate
from agent_hub.watchers.system.child import Child, ChildWorker, Program
from agent_hub.watchers.system.child_side import Parent, serve
from agent_hub.watchers.system.files import read_text
from agent_hub.watchers.system.processes import start_time
from agent_hub.watchers.system.shell import run_quietly, user_environment
from agent_hub.watchers.system.watcher import Watch

# An adapter may also import these modules, and whatever is below them.
LIGHT_MODULES = (
    "agent_hub.daemon.core.errors",
    "agent_hub.daemon.core.text",
    "agent_hub.daemon.history.digest",
    "agent_hub.daemon.inbox.asks",
    "agent_hub.watchers.formats",
    "agent_hub.watchers.hooks",
    "agent_hub.watchers.system.child_side",
    "agent_hub.watchers.system.files",
)

__all__ = [
    "MAX_PASSAGE",
    "MAX_RESULT_CHARS",
    "PRESENCE",
    "Abilities",
    "Action",
    "AdapterContext",
    "Agent",
    "Answer",
    "Answered",
    "AnsweredRound",
    "Ask",
    "BackgroundEnd",
    "Block",
    "BlockPlace",
    "Capture",
    "ChatProvider",
    "Child",
    "ChildFailed",
    "ChildTimedOut",
    "ChildWorker",
    "Choice",
    "Clock",
    "Confinement",
    "Conflict",
    "ContainerProvider",
    "ContextWindow",
    "ContextWindows",
    "Conversation",
    "ConversationSource",
    "Decision",
    "DialogSource",
    "Digest",
    "Digester",
    "Doing",
    "Edit",
    "Facts",
    "Follower",
    "HubError",
    "Identity",
    "Image",
    "Invalid",
    "Json",
    "Launch",
    "Lifecycle",
    "ListedChat",
    "Listeners",
    "Liveness",
    "Message",
    "Need",
    "NewSession",
    "NotFound",
    "NotNow",
    "Notice",
    "NoticeKind",
    "OpenDialog",
    "Outcome",
    "OutgoingPrompt",
    "PacedText",
    "Page",
    "PaneControl",
    "Parent",
    "Passage",
    "PeerInbox",
    "PluginControl",
    "PluginDialogs",
    "PluginPresence",
    "PresenceSource",
    "Process",
    "ProcessMatcher",
    "Program",
    "ProviderContext",
    "Purpose",
    "QuestionKind",
    "RunState",
    "Runtime",
    "Screen",
    "SessionMaker",
    "Status",
    "Steerable",
    "StoredConversation",
    "Subject",
    "SystemClock",
    "Tail",
    "TerminalControl",
    "Text",
    "Thinking",
    "ToolCall",
    "ToolCategory",
    "ToolResult",
    "Transcript",
    "TrustRecord",
    "Turn",
    "TurnBuilder",
    "TurnEnd",
    "TurnListener",
    "Unavailable",
    "Usage",
    "WaitingFor",
    "Watch",
    "Window",
    "__version__",
    "clip_message",
    "clip_page",
    "count",
    "deadline",
    "decode",
    "epoch",
    "is_path",
    "locate",
    "mapping",
    "mappings",
    "no_such_message",
    "one_line",
    "page_of",
    "page_of_edited",
    "read_text",
    "run_quietly",
    "scrub",
    "serve",
    "start_time",
    "string",
    "turn_messages",
    "user_environment",
    "wait_for_event",
    "write_block",
]
