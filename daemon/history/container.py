"""The source of conversations for an agent that keeps many in one file, such as a database."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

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
    conversation. With an empty `key`, `path` is a copy, which holds the lines of `export`.
    """

    # The end of the name of an `importable` file, and how the user gets one into the agent.
    import_suffix: ClassVar[str] = ".jsonl"
    import_hint: ClassVar[str] = "That file holds the chat's rows."

    @abstractmethod
    def containers(self) -> Sequence[Path]:
        """Name the files that hold conversations. They need not exist yet."""

    @abstractmethod
    def conversations(self, container: Path) -> Iterable[StoredConversation]:
        """List all that a container holds. If this raises, the index keeps what it has."""

    @abstractmethod
    def export(self, transcript: Transcript) -> Iterable[bytes]:
        """Give one conversation as lines of JSON, without line ends. Give none if it is gone."""

    def importable(self, transcript: Transcript) -> Iterable[bytes]:
        """Give the pieces of a file that the agent can take in. By default it is the export."""
        if transcript.key:
            yield from (line + b"\n" for line in self.export(transcript))
        else:
            with open(transcript.path, "rb") as copy:
                yield from copy
