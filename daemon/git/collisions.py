"""The rules for pending edits and collisions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from agent_hub.daemon.presence.agent import Collision


@dataclass(frozen=True, slots=True)
class FileEdit:
    session_id: str
    project: str
    # The checkout that holds the file, which need not be the one in which the session runs.
    worktree: str
    path: str
    at: float


def pending(edits: Iterable[FileEdit], uncommitted: Mapping[str, float]) -> list[FileEdit]:
    """Keep the edits that no commit holds yet.

    `uncommitted` maps each file that differs from HEAD to when its committed content was stored.
    That a file differs is not enough: after A's edit was committed, B's edit is B's alone.
    """
    return [edit for edit in edits if edit.at > uncommitted.get(edit.path, float("inf"))]


def editors(edits: Iterable[FileEdit]) -> dict[str, list[str]]:
    """Map each file to the sessions that edited it, both in order."""
    sessions: defaultdict[str, set[str]] = defaultdict(set)
    for edit in edits:
        sessions[edit.path].add(edit.session_id)
    return {path: sorted(sessions[path]) for path in sorted(sessions)}


def among(edits: Iterable[FileEdit]) -> dict[str, list[Collision]]:
    """Tell each session which of its files it shares, and with whom. Takes pending edits."""
    found: defaultdict[str, list[Collision]] = defaultdict(list)
    for path, sessions in editors(edits).items():
        for session in sessions:
            if others := [other for other in sessions if other != session]:
                found[session].append(Collision(path=path, session_ids=others))
    return dict(found)
