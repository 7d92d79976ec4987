"""Plain copies of transcripts: the first release's, until the archive has them, and coding-os's.

snapshots/<agent>/<sdk_uuid>.jsonl                      in the hub's home
snapshots/<agent>/<sdk_uuid>/<subagent>.jsonl
.coding-os/<agent>/sessions/transcripts/<hub id>.jsonl  in a project, and only ever read
"""

import contextlib
import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from agent_hub.daemon.core.errors import Conflict, NotFound
from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.packing import CopyOrigin, FileStamp, FoundFile
from agent_hub.daemon.history.provider import ConversationSource
from agent_hub.daemon.presence.evidence import Subject
from agent_hub.daemon.presence.identity import is_name
from agent_hub.daemon.presence.identity_store import IdentityStore
from agent_hub.watchers.transcripts.sources import Source, status_of

_SUFFIX = ".jsonl"


class SnapshotStore:
    def __init__(self, folder: Path, identities: IdentityStore) -> None:
        self._folder, self._identities = folder, identities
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

    def all(self) -> list[FoundFile]:
        """List the snapshots that are still to be moved into the archive."""
        found: list[FoundFile] = []
        for folder in self._folder.glob("*/"):
            names = {path.name.removesuffix(_SUFFIX) for path in folder.iterdir()}
            found += (file for name in sorted(names) for file in self.copies(folder.name, name))
        return [
            file
            for file in found
            if file.origin is CopyOrigin.HUB and all(map(is_name, filter(None, file.key)))
        ]

    def delete(self, file: FoundFile) -> None:
        os.unlink(file.transcript.path)

    def tidy(self) -> None:
        """Delete what a kill of the release left half written, and the folders that are empty."""
        for part in self._folder.rglob("*.part"):
            part.unlink()
        for folder, _, _ in os.walk(self._folder, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)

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
