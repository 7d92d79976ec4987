"""Decides whether a digest may enter the index, and under which hub id and project."""

import math
from collections import defaultdict
from dataclasses import replace

from agent_hub.daemon.core.text import is_path
from agent_hub.daemon.history.exclusion import Exclusion
from agent_hub.daemon.history.index.writes import IndexEntry
from agent_hub.daemon.history.packing import CopyOrigin, FoundFile, Key, PackedDigest, ReadJob
from agent_hub.daemon.history.retention_store import RetentionStore
from agent_hub.daemon.presence.identity import is_name
from agent_hub.daemon.presence.identity_store import IdentityStore
from agent_hub.daemon.presence.projects import Projects

_REMEMBERED_FILES = 1000


class Admission:
    def __init__(
        self,
        identities: IdentityStore,
        projects: Projects,
        retention_store: RetentionStore,
        exclusion: Exclusion,
    ) -> None:
        self._identities, self._projects = identities, projects
        self._retention_store, self._exclusion = retention_store, exclusion
        # For the files that were written to lately: the folder, its project, and the hub id.
        self._admitted: dict[Key, tuple[str | None, str | None, str]] = {}
        identities.on_merge(lambda *_: self._admitted.clear())

    def wants(self, file: FoundFile) -> bool:
        agent, uuid, subagent = file.key
        named = is_name(uuid) and (not subagent or is_name(subagent))
        return named and not self._retention_store.is_forgotten(agent, uuid)

    async def admit(self, steps: list[tuple[ReadJob, PackedDigest, int]]) -> list[IndexEntry]:
        """Make an entry of each job, its packed digest, and the row id of its first passage."""
        entries: list[IndexEntry] = []
        new: list[IndexEntry] = []
        projects: dict[str | None, str] = {}
        for job, packed, first in steps:
            cwd, known = _folder(packed), self._admitted.get(job.file.key)
            if known and known[0] == cwd and not _former_folders(packed):
                entries.append(IndexEntry(job, packed, known[2], known[1], first))
            elif any(self._excludes(job.file, one) for one in (cwd, *_former_folders(packed))):
                entries.append(IndexEntry(job, None))
            else:
                if cwd and cwd not in projects:
                    projects[cwd] = (await self._projects.note(cwd)).project
                new.append(IndexEntry(job, packed, None, projects.get(cwd), first))
        return entries + await self._name(new)

    def _excludes(self, file: FoundFile, cwd: str | None) -> bool:
        if not self._exclusion.globs:
            return False
        project = cwd and self._projects.locate(cwd).project
        # An archived copy is read from a scratch folder. The archive checks the original's path.
        path = None if file.origin is CopyOrigin.ARCHIVE else file.transcript.path
        return self._exclusion.covers(path, cwd, project)

    async def _name(self, entries: list[IndexEntry]) -> list[IndexEntry]:
        starts: dict[str, dict[str, float]] = defaultdict(dict)
        for entry in entries:
            agent, uuid, _ = entry.job.file.key
            start = entry.packed and entry.packed.digest.facts.started_at
            start = start if start and math.isfinite(start) else entry.job.file.stamp.mtime_ns / 1e9
            starts[agent][uuid] = min(start, starts[agent].get(uuid, start))
        ids = {
            agent: await self._identities.identify_many(agent, starts[agent]) for agent in starts
        }
        await self._retention_store.note_projects(
            (entry.project, *entry.job.file.key[:2])
            for entry in entries
            if entry.project and not entry.job.file.transcript.subagent
        )
        if len(self._admitted) > _REMEMBERED_FILES:
            self._admitted.clear()
        named = []
        for entry in entries:
            agent, uuid, _ = key = entry.job.file.key
            self._admitted[key] = (_folder(entry.packed), entry.project, ids[agent][uuid])
            named.append(replace(entry, session_id=ids[agent][uuid]))
        return named


def _former_folders(packed: PackedDigest) -> list[str]:
    return [cwd for cwd in packed.digest.facts.former_cwds if is_path(cwd)]


def _folder(packed: PackedDigest | None) -> str | None:
    """Give the working folder, if it can be one on this machine."""
    cwd = packed.digest.facts.cwd if packed else None
    return cwd if cwd and is_path(cwd) else None
