"""What watchers see of a session. Each piece states facts; only `rules.py` draws conclusions.

Times are epoch seconds.
"""

from dataclasses import dataclass
from enum import Enum, auto

from agent_hub.daemon.presence.agent import WaitingFor


@dataclass(frozen=True, slots=True)
class Subject:
    """Whom a piece of evidence is about. At least one of the two ids is set."""

    agent: str
    sdk_uuid: str | None = None
    record_id: str | None = None


@dataclass(frozen=True, slots=True)
class Process:
    """A process as some file names it. The pid alone is not enough, as pids are reused."""

    pid: int
    # Field 22 of /proc/<pid>/stat, or the text of `ps -o lstart=` in UTC.
    start: str | None = None
    # Without `start`: a time at which it ran. A process that started later is another one.
    ran_at: float | None = None
    host: str | None = None
    pid_ns: str | None = None
    # The content of its host's /etc/machine-id.
    machine: str | None = None


class Liveness(Enum):
    ALIVE = auto()
    GONE = auto()
    UNCHECKABLE = auto()


class Doing(Enum):
    """What a source says that the agent does."""

    WORKING = auto()
    WAITING = auto()
    IDLE = auto()
    INTERRUPTED = auto()
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class Status:
    """What the agent says of one of its processes, in a pid file, a lock or a socket."""

    process: Process
    at: float
    # None where it only proves that the process holds the session.
    doing: Doing | None = None
    waiting_for: WaitingFor | None = None
    background_shell: bool = False
    # The file is gone, as at a clean exit. That alone ends no session whose process runs on.
    withdrawn: bool = False
    # Why the process let go of the session, in words, whether or not it runs on.
    released: str | None = None
    # The process serves many sessions, so its pid and its terminal identify none of them.
    shared: bool = False
    cwd: str | None = None
    title: str | None = None
    # When the process took up the session. A turn that was open before then is not running.
    started_at: float | None = None
    # A shared process keeps the session, and no terminal or other client shows it any more.
    detached: bool = False
    # The agent's id for a session that it runs in the background, by which a terminal attaches.
    job: str | None = None
    # Of a shared process: the client that shows the session, whose tmux pane is the session's.
    terminal_pid: int | None = None
    # Of a shared process: the session can be ended without ending another.
    separable: bool = False
    # The agent did not say this: the hub inferred it from where the process runs. The text says
    # what is not certain. With `shared`, the process is only one of several that may hold it.
    doubt: str | None = None
    # Of an inferred status: it is just as possible that no process holds the session any more.
    may_have_left: bool = False
    # The hub says this of a process that it has started, until the agent gives a sign.
    provisional: bool = False


@dataclass(frozen=True, slots=True)
class Record:
    """A presence record, written by a hook or by any other agent."""

    # The newest of its stamps, else the file's modification time.
    at: float
    process: Process | None = None
    started_at: float | None = None
    last_prompt_at: float | None = None
    last_tool_at: float | None = None
    last_stop_at: float | None = None
    ended_at: float | None = None
    waiting_for: WaitingFor | None = None
    error: str | None = None
    activity: str | None = None
    # The session took the place of another in the same process, as `/clear` does.
    replaces: bool = False
    # The file is gone.
    withdrawn: bool = False
    cwd: str | None = None
    model: str | None = None
    used_tokens: int | None = None
    context_window: int | None = None
    background_tasks: int = 0


@dataclass(frozen=True, slots=True)
class Turn:
    """Where the transcript stands. `at` is its last meaningful line, never its mtime."""

    at: float = 0.0
    doing: Doing | None = None
    waiting_for: WaitingFor | None = None
    error: str | None = None
    # A sentence: the open tool call, or the question asked.
    activity: str | None = None
    open_calls: int = 0
    last_reply: str | None = None
    # When the agent last finished a turn by itself.
    finished_at: float | None = None
    subagents: int = 0
    background_tasks: int = 0
    # The user's own name for the session, else the agent's title, else the first prompt.
    title: str | None = None
    cwd: str | None = None
    branch: str | None = None
    model: str | None = None
    used_tokens: int | None = None
    # The largest prompt so far, which is a lower bound on the window.
    peak_tokens: int = 0
    skills: tuple[str, ...] = ()
    # Absolute paths that the session or its subagents edited, each with the time of the last edit.
    edits: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True, slots=True)
class Workflow:
    """What coding-os knows of a session's method of work."""

    gate: str | None = None
    role: str | None = None
    chain: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()


Piece = Status | Record | Turn | Workflow
