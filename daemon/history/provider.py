"""The port through which an adapter gives its agent's conversations."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol, TypeVar, TypeVarTuple

from agent_hub.daemon.history.chat import BlockPlace, Page, Window
from agent_hub.daemon.history.digest import Digester, Transcript

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")


@dataclass(frozen=True, slots=True)
class ListedChat:
    """A chat as the agent's own listing names it."""

    transcript: Transcript
    title: str | None = None


class BlockingWork(Protocol):
    """A bounded queue of threads. See `WorkQueue`."""

    async def run(
        self, key: str, what: str, function: Callable[[*_Arguments], _T], *arguments: *_Arguments
    ) -> _T: ...


class ProviderContext(Protocol):
    """What a provider needs of the `AdapterContext` that every part of an adapter gets."""

    @property
    def homes(self) -> Sequence[Path]:
        """The agent's folders, such as `~/.claude`. They need not exist."""

    @property
    def work(self) -> BlockingWork:
        """Runs blocking reads off the event loop, with a deadline."""


class ConversationSource(ABC):
    """One agent's conversations. `chat_provider` in its `adapter.yaml` names a subclass.

    Derive from `ChatProvider` if each conversation has its own file, and from `ContainerProvider`
    if many share one. The hub keeps the index from `digest`, and serves lists and searches from
    that index. Plain methods run in a thread. A HubError's text reaches the user.
    """

    # Whether the hub may continue these chats.
    writable: ClassVar[bool] = False

    def __init__(self, context: ProviderContext) -> None:
        self.context, self.homes = context, context.homes

    @property
    @abstractmethod
    def digest(self) -> Digester:
        """A module-level function, since a child process imports it by name."""

    @abstractmethod
    async def read(self, transcript: Transcript, state: bytes, window: Window) -> Page:
        """Read messages. `state` is from an up-to-date digest. The file may be a snapshot."""

    async def read_end(self, transcript: Transcript, window: Window) -> Page | None:
        """Read the newest messages of a large file that is not indexed yet.

        With None, the request waits for the index and then calls `read`.
        """
        return None

    async def save_block(
        self, transcript: Transcript, state: bytes, place: BlockPlace, target: Path
    ) -> bool:
        """Write one whole block to a file with `write_block`, without passing it to the daemon.

        With False, the hub takes the block from `read`.
        """
        return False

    def session_in(self, path: Path) -> str | None:
        """Read the agent's id of the session from a copy whose name does not tell it."""
        return None

    async def listing(self) -> Sequence[ListedChat]:
        """Ask the agent itself for its chats. Its titles win over those of the digests.

        Called in the background, when someone lists chats and this agent's files have changed.
        """
        return ()

    def problem(self) -> str | None:
        """Say what keeps `read` from working, such as a package to install. Must be cheap."""
        return None

    async def close(self) -> None:  # noqa: B027
        """End any process that `read` or `listing` started."""


class ChatProvider(ConversationSource):
    """A source with one file for each conversation. The hub walks and watches `roots`."""

    # How many levels of folders below a root may hold transcripts.
    depth: ClassVar[int] = 0

    @abstractmethod
    def roots(self) -> Sequence[Path]:
        """Name the folders under which the transcripts lie."""

    @abstractmethod
    def identify(self, path: Path) -> Transcript | None:
        """Say whose transcript a file under a root is, or None if it is none (or none yet)."""

    def enters(self, folder: Path) -> bool:
        """Tell whether a folder below a root is worth walking and watching."""
        return True

    def is_stub(self, path: Path) -> bool:
        """Tell whether a chat's file holds no message, so that any other file of it goes first."""
        return False

    def side_files(self, transcript: Transcript) -> Iterable[Path]:
        """Name a transcript's other files, which are archived with it. They need not exist."""
        return ()

    def continues(self, path: Path) -> str | None:
        """Give the id of a chat without whose files this one can't be read or resumed in full."""
        return None

    def place(self, sdk_uuid: str, subagent: str, cwd: str | None) -> Path | None:
        """Say where the agent looks for a transcript, to restore one whose path is not known."""
        return None
