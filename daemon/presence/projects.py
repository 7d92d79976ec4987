"""The known projects, and the project to which each working folder belongs."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Sequence

from agent_hub.daemon.core.errors import Invalid, NotFound, Unavailable
from agent_hub.daemon.core.listeners import Listeners
from agent_hub.daemon.core.rotation import Rotation
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.presence.active_projects import ActiveProjects
from agent_hub.daemon.presence.ports import Place
from agent_hub.daemon.store.database import Database

# Each round checks this many of all projects, and as many of the active ones. They take turns.
_REVIEWED_AT_ONCE = 40
# Deleted projects would otherwise fill every list of projects for good.
MAX_LISTED_GONE = 20


class Projects:
    def __init__(
        self,
        db: Database,
        locate: Callable[[str], Place | None],
        worktree_folders: Iterable[str] = (),
        watched_folders: Sequence[str] = (),
    ) -> None:
        """`locate` looks at the disk, and gives None for a folder that is not there."""
        # The folders in a repository where agents put its worktrees, which they later remove.
        folders = "|".join(map(re.escape, (".worktrees", *worktree_folders)))
        self._nested_worktree = re.compile(f"/(?:{folders})/[^/]")
        self._db, self._locate = db, locate
        self.active = ActiveProjects(watched_folders, lambda root: root in self._present)
        self._turns = Rotation[str](_REVIEWED_AT_ONCE)
        self._active_turns = Rotation[str](_REVIEWED_AT_ONCE)
        self.active.on_added(self._active_turns.add)
        self.active.on_removed(self._active_turns.discard)
        self._roots: set[str] = set()
        self._present: set[str] = set()
        # The known projects whose folders are gone, in the order in which that was noticed.
        self._gone: dict[str, None] = {}
        self._places: dict[str, Place] = {}
        # A root has joined or left `roots`.
        self.on_added: Listeners[[str]] = Listeners()
        self.on_removed: Listeners[[str]] = Listeners()

    async def load(self) -> None:
        rows = await self._db.rows("SELECT root FROM projects WHERE NOT removed")
        self._roots = {row["root"] for row in rows}
        rows = await self._db.rows("SELECT * FROM places")
        self._places = {row["cwd"]: Place(row["project"], row["worktree"]) for row in rows}
        self.review()

    def known(self) -> list[str]:
        return sorted(self._roots)

    def listed(self) -> list[str]:
        """List the projects on the disk, and those that went last. The rest can still be named."""
        return sorted([*self._present, *list(self._gone)[-MAX_LISTED_GONE:]])

    def roots(self) -> list[str]:
        """List the known projects that are on the disk."""
        return sorted(self._present)

    def review(self) -> None:
        """Notice the projects whose folders have gone, or come back."""
        for root in self._roots | self._present:
            self._review(root)

    def review_some(self) -> None:
        """Do the same for those whose turn it is."""
        for root in {*self._turns.next_round(), *self._active_turns.next_round()}:
            self._review(root)

    def locate(self, cwd: str) -> Place:
        """Say where a folder belongs; for one that is gone, where it belonged."""
        if place := self._locate(cwd):
            return place
        remembered = self._places.get(cwd, Place(cwd))
        if remembered != Place(cwd):
            return remembered
        if nested := self._nested_worktree.search(cwd, 1):
            return Place(self.locate(cwd[: nested.start()]).project)
        folder = cwd
        while folder != (parent := os.path.dirname(folder)) and not os.path.isdir(parent):
            folder = parent
            if (above := self._places.get(folder)) and above.worktree:
                return Place(above.project)
        return remembered

    def require(self, folder: str) -> str:
        """Return the root of the known project that this folder is, or lies in."""
        if not os.path.isabs(folder):
            raise Invalid(f"A project is named by its absolute path, not {one_line(folder)!r}.")
        root = folder if folder in self._roots else self.locate(os.path.normpath(folder)).project
        if root not in self._roots:
            raise NotFound(
                f"{one_line(folder)} is not a known project. Add it with `agent-hub project add`."
            )
        self._review(root, used=True)
        return root

    async def note(self, cwd: str, *, live: bool = False) -> Place:
        """Locate a session's folder, and know its project from now on.

        A project that the user removed comes back only for a `live` session.
        """
        place = self.locate(cwd)
        remembered = Place(place.project, place.worktree)
        if self._places.get(cwd) != remembered or (live and place.project not in self._roots):
            # Presence goes on with a full disk; the project is then noted at a later change.
            with contextlib.suppress(Unavailable):
                await self._store(cwd, remembered, revive=live)
        self._review(place.project, used=live)
        return place

    async def add(self, folder: str) -> str:
        place = self._locate(folder) if os.path.isabs(folder) else None
        if place is None:
            raise Invalid(f"{one_line(folder)} is not the absolute path of a folder.")
        await self._store(folder, Place(place.project, place.worktree), revive=True)
        self._review(place.project, used=True)
        return place.project

    async def remove(self, folder: str) -> str:
        root = self.require(folder)
        await self._db.write("UPDATE projects SET removed = 1 WHERE root = ?", (root,))
        self._roots.discard(root)
        self._review(root)
        return root

    async def _store(self, cwd: str, place: Place, *, revive: bool) -> None:
        async with self._db.transaction() as tx:
            sql = "INSERT OR REPLACE INTO places VALUES (?, ?, ?)"
            await tx.execute_fetchall(sql, (cwd, place.project, place.worktree))
            [(removed,)] = await tx.execute_fetchall(
                """
                INSERT INTO projects (root) VALUES (?)
                ON CONFLICT DO UPDATE SET removed = removed AND NOT ? RETURNING removed
                """,
                (place.project, revive),
            )
        self._places[cwd] = place
        if not removed:
            self._roots.add(place.project)

    def _review(self, root: str, *, used: bool = False) -> None:
        if root in self._roots:
            self._turns.add(root)
        present = root in self._roots and os.path.isdir(root)
        if root in self._roots and not present:
            self._gone.setdefault(root)
        else:
            self._gone.pop(root, None)
        if present and root not in self._present:
            self._present.add(root)
            self.on_added.notify(root)
        elif not present and root in self._present:
            self._present.discard(root)
            self.on_removed.notify(root)
        if not present:
            self.active.drop(root)
        elif used:
            self.active.use(root)
        else:
            self.active.review(root)
