"""The daemon about itself: its health and its adapters."""

import os
import time
from typing import Literal

from pydantic import ConfigDict, Field

from agent_hub.api.http.routing import ApiCall, Routes
from agent_hub.daemon import __version__
from agent_hub.daemon.archive.model import ArchiveStatus
from agent_hub.daemon.core.access import Access
from agent_hub.daemon.core.model import Model
from agent_hub.watchers.adapters import CHAT_PROVIDER, CONTEXT_WINDOWS, PRESENCE, RUNTIME, Adapters
from agent_hub.watchers.manifest import ModelChoice

routes = Routes()
_STARTED_AT = time.time()


class Indexing(Model):
    """Transcript files. The two are equal only when all are searchable."""

    done: int = 0
    total: int = 0


class HealthReport(Model):
    model_config = ConfigDict(extra="allow")

    version: str
    pid: int
    url: str | None = None
    started_at: float
    watch: Literal["native", "polling"]
    exits: Literal["pidfd", "polling"]
    indexing: Indexing = Field(default_factory=Indexing)
    indexing_output: Indexing = Field(
        default_factory=Indexing, description="The same with tool output, which comes last."
    )
    archive: ArchiveStatus = Field(default_factory=ArchiveStatus)
    clients: int
    problems: dict[str, str] = Field(description="What is wrong now, by part.")
    skipped_files: int


class Diagnosis(Model):
    watched: list[str] = Field(description="Every watched folder, also those not there yet.")
    skipped: dict[str, str] = Field(description="Why each bad file is passed over, by path.")
    unknown_records: dict[str, int] = Field(
        description="By agent: how many records in its chats are of an unknown kind."
    )


class AdapterInfo(Model):
    id: str
    label: str
    models: list[ModelChoice]
    abilities: list[str] = Field(
        description="Of `presence`, `context`, `read_chats`, `start_chats`."
    )
    homes: list[str]
    problems: list[str]


class AdapterList(Model):
    adapters: list[AdapterInfo]


@routes.get("/api/health", access=Access.READ)
async def health(call: ApiCall) -> HealthReport:
    """Say whether the daemon is well, and how far indexing has come."""
    hub = call.hub
    return HealthReport.model_validate(
        {
            "version": __version__,
            "pid": os.getpid(),
            "started_at": _STARTED_AT,
            "watch": hub.watcher.mode,
            "exits": "pidfd" if hub.processes.has_pidfd else "polling",
            "clients": hub.stream.clients,
            "problems": hub.health.problems,
            "skipped_files": len(hub.health.skipped),
            **hub.health.figures(),
        }
    )


@routes.get("/api/doctor")
async def doctor(call: ApiCall) -> Diagnosis:
    """List what is watched, and the files that are passed over."""
    call.hub.watcher.catch_up()
    return Diagnosis(
        watched=call.hub.watcher.folders(),
        skipped=call.hub.health.skipped,
        unknown_records=await call.hub.history.catalog.unknown_records(),
    )


@routes.get("/api/adapters", access=Access.READ)
async def adapters(call: ApiCall) -> AdapterList:
    """List each agent's label, models and abilities."""
    known = call.hub.adapters
    return AdapterList(
        adapters=[
            AdapterInfo(
                id=manifest.id,
                label=manifest.label,
                models=manifest.models,
                abilities=_abilities(known, manifest.id),
                homes=[str(home) for home in known.by_id[manifest.id].homes],
                problems=known.faults(manifest.id),
            )
            for manifest in known.manifests()
        ]
    )


def _abilities(known: Adapters, agent: str) -> list[str]:
    works = {
        "presence": known.can(agent, PRESENCE),
        "context": known.can(agent, CONTEXT_WINDOWS),
        "read_chats": known.can(agent, CHAT_PROVIDER),
        "start_chats": known.can(agent, RUNTIME),
    }
    return [ability for ability in works if works[ability]]
