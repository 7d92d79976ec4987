"""Copies of transcripts, which outlive the agent's own: the hub's, and those of coding-os.

snapshots/<agent>/<sdk_uuid>.jsonl                      in the hub's home
snapshots/<agent>/<sdk_uuid>/<subagent>.jsonl
.coding-os/<agent>/sessions/transcripts/<hub id>.jsonl  in a project, and only ever read
"""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from agent_hub.daemon.core.errors import Conflict, NotFound, Unavailable
from agent_hub.daemon.history.container import ContainerProvider
from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.packing import CopyOrigin, FileStamp, FoundFile
from agent_hub.daemon.history.provider import ConversationSource
from agent_hub.daemon.presence.evidence import Subject
from agent_hub.daemon.presence.identity import is_name
from agent_hub.daemon.presence.identity_store import IdentityStore
from agent_hub.watchers.formats.compressed import is_compressed, open_content
from agent_hub.watchers.formats.jsonl import open_regular
from agent_hub.watchers.transcripts.sources import Source, status_of

_SUFFIX = ".jsonl"
# A copy is taken for the start of its original if this much at both of its ends agrees.
_COMPARED_BYTES = 4096


class SnapshotStore:
    def __init__(
        self, folder: Path, identities: IdentityStore, providers: Mapping[str, ConversationSource]
    ) -> None:
        self._folder, self._identities, self._providers = folder, identities, providers
        self._in_projects: dict[tuple[str, str], str] = {}

    def source(self, agent: str) -> Source:
        root = self._folder / agent

        def identify(path: Path) -> Transcript | None:
            if path.suffix != _SUFFIX:
                return None
            names = (path.stem,) if path.parent == root else (path.parent.name, path.stem)
            return Transcript(str(path), *names)

        return Source(agent, CopyOrigin.HUB, [root], 1, identify)

    def project_source(
        self, state_folder: Path, agent: str, provider: ConversationSource
    ) -> Source:
        def identify(path: Path) -> Transcript | None:
            if path.suffix != _SUFFIX or not is_name(path.stem):
                return None
            named = provider.session_in(path)
            return Transcript(str(path), named if named and is_name(named) else path.stem)

        root = state_folder / "sessions" / "transcripts"
        return Source(agent, CopyOrigin.PROJECT, [root], 0, identify, adopt=self._adopt)

    def copies(self, agent: str, sdk_uuid: str) -> list[FoundFile]:
        own, subagents = self._paths(agent, sdk_uuid)
        places = [(own, "", CopyOrigin.HUB)]
        places += ((path, path.stem, CopyOrigin.HUB) for path in subagents.glob(f"*{_SUFFIX}"))
        if in_project := self._in_projects.get((agent, sdk_uuid)):
            places.append((Path(in_project), "", CopyOrigin.PROJECT))
        return [
            FoundFile(
                agent, Transcript(str(path), sdk_uuid, subagent), origin, FileStamp.of(status)
            )
            for path, subagent, origin in places
            if (status := status_of(str(path)))
        ]

    def copy(self, file: FoundFile) -> None:
        """Bring the hub's copy up to date, by appending to it where that will do."""
        agent, sdk_uuid, subagent = file.key
        own, subagents = self._paths(agent, sdk_uuid)
        target = subagents / f"{subagent}{_SUFFIX}" if subagent else own
        path, provider = file.transcript.path, self._providers.get(agent)
        if file.transcript.key and isinstance(provider, ContainerProvider):
            _export(provider, file.transcript, target)
            return
        with contextlib.suppress(FileNotFoundError), open_content(path) as original:
            if not os.fstat(original.fileno()).st_size or (file.stub and target.exists()):
                return  # an emptied file is a loss, which the copy is there to prevent
            target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not is_compressed(path) and _is_start_of(target, original):
                _append(original, target)
                return
            with _replacing(target) as scratch:
                _append(original, scratch)

    def has(self, agent: str, sdk_uuid: str) -> bool:
        return any(path.exists() for path in self._paths(agent, sdk_uuid))

    def remove(self, agent: str, sdk_uuid: str) -> bool:
        """Delete the hub's copies of a session, and tell whether there were any."""
        own, subagents = self._paths(agent, sdk_uuid)
        there = self.has(agent, sdk_uuid)
        for path in (own, own.with_suffix(".part")):
            path.unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(subagents)
        return there

    def _paths(self, agent: str, sdk_uuid: str) -> tuple[Path, Path]:
        return self._folder / agent / f"{sdk_uuid}{_SUFFIX}", self._folder / agent / sdk_uuid

    async def _adopt(self, file: FoundFile) -> FoundFile:
        """Find the session that a coding-os copy belongs to. The file's name is a hub id."""
        name, uuid = Path(file.transcript.path).stem, file.transcript.sdk_uuid
        with contextlib.suppress(NotFound, Conflict):
            known = await self._identities.resolve(name)
            if name in known.names and known.agent == file.agent:
                uuid = known.sdk_uuid or uuid
        subject = Subject(file.agent, None if uuid == name else uuid, name)
        identity = await self._identities.identify(subject, file.stamp.mtime_ns / 1e9)
        uuid = identity.sdk_uuid or identity.session_id
        self._in_projects[file.agent, uuid] = file.transcript.path
        return replace(file, transcript=Transcript(file.transcript.path, uuid))


@contextlib.contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    """Give a path to write, which takes the target's place only if the block succeeds."""
    scratch = target.with_suffix(".part")
    scratch.unlink(missing_ok=True)
    try:
        yield scratch
        os.replace(scratch, target)
    finally:
        scratch.unlink(missing_ok=True)


def _export(provider: ContainerProvider, transcript: Transcript, target: Path) -> None:
    try:
        lines = iter(provider.export(transcript))
        if (first := next(lines, None)) is None:
            return  # it is gone, and the last copy is all that is left of it
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _replacing(target) as scratch:
            scratch.touch(0o600)
            with scratch.open("wb") as copy:
                copy.writelines(line + b"\n" for line in itertools.chain([first], lines))
    except OSError:
        raise
    except Exception as error:
        why = f"Can't keep a copy of {transcript.location}: its adapter failed with {error!r}."
        raise Unavailable(why) from error


def _is_start_of(path: Path, original: BinaryIO) -> bool:
    with contextlib.suppress(FileNotFoundError), open_regular(path) as copy:
        size = os.fstat(copy.fileno()).st_size
        length = min(size, _COMPARED_BYTES)
        return all(
            os.pread(copy.fileno(), length, at) == os.pread(original.fileno(), length, at)
            for at in (0, size - length)
        )
    return False


def _append(original: BinaryIO, path: Path) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as copy:
        original.seek(copy.tell())
        shutil.copyfileobj(original, copy)
