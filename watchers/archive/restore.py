"""Puts an archived chat back where its agent looks for it, so that it can be resumed."""

import contextlib
import os
import tempfile
from pathlib import Path

from agent_hub.daemon.archive.model import Restored
from agent_hub.daemon.core.errors import Conflict, NotFound, Unavailable
from agent_hub.daemon.history.container import ContainerProvider
from agent_hub.daemon.history.digest import Transcript
from agent_hub.daemon.history.packing import CopyOrigin, FileStamp, FoundFile, Key
from agent_hub.daemon.history.provider import ChatProvider
from agent_hub.daemon.history.retention import session_key
from agent_hub.daemon.history.service import History
from agent_hub.watchers.archive.copier import Unreadable
from agent_hub.watchers.archive.copy_file import make_private_folder
from agent_hub.watchers.archive.service import Archive
from agent_hub.watchers.archive.store import Copy
from agent_hub.watchers.archive.unpacking import CopyVersion, versions_of, write_as_original
from agent_hub.watchers.archive.update import StillWritten
from agent_hub.watchers.formats.compressed import SUFFIX


class ChatRestorer:
    def __init__(self, history: History, archive: Archive) -> None:
        self._history, self._store, self._work = history, archive.store, archive.work
        self._reader, self._copier = archive.reader, archive.copier

    async def before_resume(self, name: str) -> None:
        """Restore a chat that could be resumed if its agent still had it."""
        agent = await self._history.agent(name)
        archived = False
        with contextlib.suppress(NotFound):
            archived = "resume" in agent.can and (await self._history.chat(name)).archived
        if archived:
            await self.restore(name)

    async def restore(
        self, name: str, version: int | None = None, *, overwrite: bool = False
    ) -> Restored:
        """Write every file of the chat that is missing. `overwrite` replaces only its own file."""
        identity = await self._history.resolve(name)
        key, session_id = (*session_key(identity), ""), identity.session_id
        provider = self._history.provider_of(key[0])
        if isinstance(provider, ContainerProvider):
            raise Conflict(
                f"The hub can't put this chat back, as {key[0]} keeps its chats in a database. Run "
                f"`agent-hub export {session_id} --format native -o FILE`. {provider.import_hint}"
            )
        assert isinstance(provider, ChatProvider)
        agent = await self._history.agent(session_id)
        if agent.lifecycle.live and overwrite:
            raise Conflict(f"{session_id} is live, so its file can't be replaced. Stop it first.")
        try:
            written = await self._work.run(
                key[1],
                f"Restoring {session_id}",
                lambda: self._restore(provider, key, agent.cwd, version, overwrite),
            )
        except OSError as error:
            why = f"Can't restore {session_id}: {error.strerror} ({error.filename})."
            raise Unavailable(why) from error
        self._history.changes.start_over()
        await self._history.settle()
        await self._history.catch_up(session_id)
        command = (await self._history.agent(session_id)).resume_command
        return Restored(session_id=session_id, files=written, resume_command=command)

    def _restore(
        self,
        provider: ChatProvider,
        key: Key,
        cwd: str | None,
        version: int | None,
        overwrite: bool,
    ) -> list[str]:
        with self._store.lock(key[:2]):
            own = self._reader.find(key, version)
            if (target := _place(provider, own.copy, cwd)) is None:
                raise NotFound(
                    f"The hub does not know where {key[0]} keeps this chat. Export it with "
                    "`--format native`, and put the file in the agent's folder yourself."
                )
            there = _existing(target)
            if there and not overwrite:
                raise Conflict(
                    f"{there} is there already, and was left as it is. To replace it, run "
                    f"`agent-hub export {key[1]} --restore --force`. The archive then keeps it as "
                    "another version."
                )
            if there:
                own = self._save(key, there, own)
            others: list[Copy] = []
            for session in (key[:2], *self._store.ancestors(key)):
                others += self._store.side_copies(session)
                for each in sorted(self._store.keys(session)):
                    others += self._store.copies(each)
            written = []
            for copy in others:
                place = _place(provider, copy, cwd) if copy.path != own.copy.path else None
                if place and place != target and not _existing(place):
                    written.append(self._write(CopyVersion(copy), place, overwrite=False))
            # It comes last, so that a restore which was cut short can be run again.
            return [self._write(own, there or target, overwrite=bool(there)), *written]

    def _save(self, key: Key, path: Path, own: CopyVersion) -> CopyVersion:
        """Archive the file that is about to be replaced. That may add a version after `own`."""
        found = FoundFile(
            key[0], Transcript(str(path), key[1]), CopyOrigin.AGENT, FileStamp.of(path.stat())
        )
        same = [each for each, _ in versions_of(self._store, key) if each.copy == own.copy]
        pinned = same[-1] if own.index < 0 and same else own
        try:
            self._copier.copy(found, quiet=True)
        except (StillWritten, Unreadable) as error:
            raise Conflict(f"{path} can't be archived just now, so it was not replaced.") from error
        return pinned

    def _write(self, version: CopyVersion, target: Path, *, overwrite: bool) -> str:
        """The file gets today's time, or the agent's clean-up would delete it again at once."""
        make_private_folder(target.parent)
        with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".restoring-") as file:
            write_as_original(file, str(target), version, version.copy.path.parent)
            file.flush()
            if overwrite:
                target.unlink()
            os.link(file.name, target)  # unlike a rename, it fails if the agent was quicker
        return str(target)


def _place(provider: ChatProvider, copy: Copy, cwd: str | None) -> Path | None:
    """Give a file's place, which is always inside one of the agent's present folders."""
    original = copy.state.original
    if not original.path:
        return provider.place(*copy.key[1:], cwd)
    path = Path(os.path.normpath(original.path))
    if any(map(path.is_relative_to, (*provider.homes, *provider.roots()))):
        return path
    # The archive comes from another machine, or the agent's folder has moved.
    if original.home and provider.homes and path.is_relative_to(original.home):
        return provider.homes[0] / path.relative_to(original.home)
    return None


def _existing(path: Path) -> Path | None:
    plain = str(path).removesuffix(SUFFIX)
    return next((Path(one) for one in (plain, plain + SUFFIX) if os.path.lexists(one)), None)
