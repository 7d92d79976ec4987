"""The source of conversations for an agent that keeps many in one file, such as a database."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.provider import ConversationSource


@dataclass(frozen=True, slots=True)
class StoredConversation:
    """One conversation in a container: a chat, or one of its subagents."""

    # Unique in the container, and not empty. It comes back as `Transcript.key`.
    key: str
    # Any text that differs whenever the conversation has changed. The hub only compares it.
    revision: str
    # The agent's id of the chat, also for a subagent.
    sdk_uuid: str
    # In epoch seconds. The newest conversations are indexed first.
    updated_at: float
    subagent: str = ""
    # Roughly how many bytes a digest reads. A large conversation is read in a child process.
    size: int = 64 * 1024


class ContainerProvider(ConversationSource):
    """The hub watches `containers`, lists each when it changes, and digests what differs.

    `digest` and `read` get a transcript whose `path` is the container and whose `key` names the
    conversation. With an empty `key`, `path` is a snapshot, which holds the lines of `export`.
    """

    @abstractmethod
    def containers(self) -> Sequence[Path]:
        """Name the files that hold conversations. They need not exist yet."""

    @abstractmethod
    def conversations(self, container: Path) -> Iterable[StoredConversation]:
        """List all that a container holds. If this raises, the index keeps what it has."""

    @abstractmethod
    def export(self, transcript: Transcript) -> Iterable[bytes]:
        """Give one conversation as lines of JSON, without line ends. Give none if it is gone."""
