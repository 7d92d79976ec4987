"""Whether what was read may enter the index, and under which hub id and project."""

from collections import defaultdict

from agent_hub.daemon.history.exclusion import Exclusion
from agent_hub.daemon.history.parcels import Job, Key, Parcel, Sighting
from agent_hub.daemon.identity import is_name
from agent_hub.daemon.store.identities import Identities
from agent_hub.daemon.store.index.writes import Entry
from agent_hub.daemon.store.keepsakes import Keepsakes
from agent_hub.daemon.store.projects import Projects

_CACHED_SESSIONS = 1000


class Admission:
    def __init__(
        self, identities: Identities, projects: Projects, keepsakes: Keepsakes, exclusion: Exclusion
    ) -> None:
        self._identities, self._projects = identities, projects
        self._keepsakes, self.exclusion = keepsakes, exclusion
        # The hub ids of the sessions that were written to lately, by agent and the agent's own id.
        self._ids: dict[tuple[str, str], str] = {}
        # The files whose project is stored already.
        self._placed: set[Key] = set()
        identities.on_merge(lambda *_: self._ids.clear())

    def wants(self, file: Sighting) -> bool:
        agent, uuid, subagent = file.key
        named = is_name(uuid) and (not subagent or is_name(subagent))
        return named and not self._keepsakes.is_forgotten(agent, uuid)

    async def admit(self, parcels: list[tuple[Job, Parcel, int]]) -> list[Entry]:
        """Make an entry of each job, its parcel, and the row id of its first passage."""
        entries, admitted = [], []
        projects: dict[str | None, str | None] = {None: None}
        for job, parcel, first in parcels:
            cwd = parcel.digest.facts.cwd
            if self._excludes(job.file.transcript.path, cwd):
                entries.append(Entry(job, None))
                continue
            if cwd and cwd not in projects:
                projects[cwd] = (await self._projects.note(cwd)).project
            admitted.append((job, parcel, projects.get(cwd), first))
        ids = await self._hub_ids([(job, parcel) for job, parcel, _, _ in admitted])
        for job, parcel, project, first in admitted:
            entries.append(Entry(job, parcel, ids[job.file.key[:2]], project, first))
        await self._keepsakes.note_projects(
            (project, *job.file.key[:2])
            for job, _, project, _ in admitted
            if project and not job.file.transcript.subagent and job.file.key not in self._placed
        )
        if len(self._placed) > _CACHED_SESSIONS:
            self._placed.clear()
        self._placed.update(job.file.key for job, _, project, _ in admitted if project)
        return entries

    def _excludes(self, path: str, cwd: str | None) -> bool:
        if not self.exclusion.globs:
            return False
        return self.exclusion.covers(path, cwd, cwd and self._projects.locate(cwd).project)

    async def _hub_ids(self, parcels: list[tuple[Job, Parcel]]) -> dict[tuple[str, str], str]:
        ids: dict[tuple[str, str], str] = {}
        starts: dict[str, dict[str, float]] = defaultdict(dict)
        for job, parcel in parcels:
            agent, uuid, _ = job.file.key
            if known := self._ids.get((agent, uuid)):
                ids[agent, uuid] = known
            else:
                start = parcel.digest.facts.started_at or job.file.stamp.mtime_ns / 1e9
                starts[agent][uuid] = min(start, starts[agent].get(uuid, start))
        for agent, missing in starts.items():
            minted = await self._identities.identify_many(agent, missing)
            ids |= {(agent, uuid): session_id for uuid, session_id in minted.items()}
        self._ids = self._ids | ids if len(self._ids) < _CACHED_SESSIONS else ids
        return ids
