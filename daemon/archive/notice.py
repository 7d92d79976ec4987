"""Tells a user who has upgraded, once, that the hub now keeps copies of their chats."""

import logging
from pathlib import Path

from agent_hub.daemon.store.database import Database

log = logging.getLogger(__name__)


def announcement(folder: Path) -> str:
    return (
        f"The hub keeps a compressed copy of every chat in {folder}, also after its agent has "
        "deleted it. To turn that off, put `archive: false` in config.yaml."
    )


class UpgradeNotice:
    def __init__(self, db: Database, folder: Path, *, enabled: bool) -> None:
        self._db, self._folder, self._enabled = db, folder, enabled
        # None once the user has seen it.
        self.text: str | None = None

    async def load(self) -> None:
        if self._enabled and await self._db.rows("SELECT 1 FROM archive_notice"):
            self.text = f"New in this version. {announcement(self._folder)}"
            log.warning("%s", self.text)

    async def seen(self) -> None:
        self.text = None
        await self._db.write("DELETE FROM archive_notice")
