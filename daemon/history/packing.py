"""Packs a digest so that the daemon only has to insert it. The child process imports this."""

import hashlib
import os
from enum import IntEnum

from msgspec import Struct, msgpack

from agent_hub.daemon.history.bundles import Bundle, bundle
from agent_hub.daemon.history.digest import Digest, Digester, Transcript
from agent_hub.daemon.history.replies import PackedReplies, pack_replies
from agent_hub.daemon.history.words import MAX_OUTPUT_CHARS, shorten

# How much of one file is read at a time: about 5 MB of text.
STEP_BYTES = 12 * 1024 * 1024

# The agent, its id of the session, and the subagent or "".
Key = tuple[str, str, str]


class CopyOrigin(IntEnum):
    """Whose copy of a transcript a file is. Only the best is indexed: see `FoundFile.rank`."""

    AGENT = 0
    # A snapshot of the first release, until it is moved into the archive.
    HUB = 1
    PROJECT = 2
    ARCHIVE = 3


ARCHIVED = (CopyOrigin.HUB, CopyOrigin.ARCHIVE)


class FileStamp(Struct, frozen=True, array_like=True, gc=False):
    """Differs whenever a transcript has changed."""

    inode: int
    size: int
    mtime_ns: int
    # The adapter's own mark, for a conversation in a container. Its inode is 0.
    revision: str = ""

    @classmethod
    def of(cls, status: os.stat_result) -> "FileStamp":
        return cls(status.st_ino % 2**63, status.st_size, min(status.st_mtime_ns, 2**63 - 1))


class FoundFile(Struct, frozen=True, gc=False):
    """A transcript as it was last seen: a file, or one conversation in a container."""

    agent: str
    transcript: Transcript
    origin: CopyOrigin
    stamp: FileStamp
    # It is a chat's own file, and holds no message.
    stub: bool = False

    @property
    def key(self) -> Key:
        return self.agent, self.transcript.sdk_uuid, self.transcript.subagent

    @property
    def rank(self) -> tuple[bool, bool, int]:
        """The best copy ranks lowest: the agent's newest file, the longest snapshot, a stub."""
        copy = self.origin is not CopyOrigin.AGENT
        return self.stub, copy, -self.stamp.size if copy else -self.stamp.mtime_ns


class ReadJob(Struct, frozen=True):
    """One step of reading a file."""

    file: FoundFile
    # The state that the index holds. The result is dropped if it holds another by then.
    base: bytes | None
    # Read from the start, as the index holds nothing, or another copy.
    anew: bool
    unread: int


class PackedDigest(Struct):
    # Its passages and usage are in the fields below instead.
    digest: Digest
    bundles: list[Bundle]
    passages: int
    replies: PackedReplies


class ReadFailure(Struct):
    why: str
    gone: bool = False


def pack(digester: Digester, job: ReadJob) -> PackedDigest | ReadFailure:
    """Take one step. Whatever an adapter does wrong costs this file and no other."""
    try:
        found = digester(job.file.transcript, None if job.anew else job.base, STEP_BYTES)
        if found.more and found.state == job.base and not job.anew:
            return ReadFailure("its adapter's digest makes no progress")
        passages = [passage for passage in found.passages if passage.text]
        for passage in passages:
            text = passage.text
            passage.text = text[:MAX_OUTPUT_CHARS] if passage.kind == "output" else shorten(text)
        # Checking the types here keeps an adapter's mistake out of the batch's transaction.
        head = Digest(found.state, found.facts, [], [], found.rounds, found.reset, found.more)
        return PackedDigest(
            _digests.decode(msgpack.encode(head)),
            list(bundle(passages)),
            len(passages),
            pack_replies(found),
        )
    except OSError as error:
        return ReadFailure(
            error.strerror or str(error), gone=not os.path.exists(job.file.transcript.path)
        )
    except Exception as error:
        return ReadFailure(f"its adapter failed: {type(error).__name__}: {error}")


def hash_name(name: str) -> int:
    """Hash a name to an integer that SQLite can hold."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) >> 1


_digests = msgpack.Decoder(Digest)
