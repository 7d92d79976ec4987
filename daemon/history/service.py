"""Gives a session's conversation by any of its ids. Other features use history through this."""

import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from msgspec import msgpack
from msgspec.structs import replace

from agent_hub.daemon.core.clock import Clock, deadline
from agent_hub.daemon.core.errors import Conflict, HubError, NotFound, Unavailable
from agent_hub.daemon.core.memory import MemoryTrimmer
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.core.work_queue import WorkQueue
from agent_hub.daemon.history.announcer import TranscriptAnnouncer
from agent_hub.daemon.history.catalog import Catalog, ChatRow, facts_of, subagents_of
from agent_hub.daemon.history.chat import BlockPlace, Page, ToolCall, Window
from agent_hub.daemon.history.clipping import write_block
from agent_hub.daemon.history.digest import Digest, Transcript
from agent_hub.daemon.history.index import files, queries, writes
from agent_hub.daemon.history.index.connections import Index
from agent_hub.daemon.history.index.queries import IndexedRound
from agent_hub.daemon.history.indexer import Indexer
from agent_hub.daemon.history.model import Chat, ChatPage, Progress
from agent_hub.daemon.history.packing import STEP_BYTES, CopyOrigin, FoundFile, Key
from agent_hub.daemon.history.provider import ConversationSource
from agent_hub.daemon.history.retention import ForgetListener, Retention, session_key
from agent_hub.daemon.history.retention_store import RetentionStore
from agent_hub.daemon.history.search.service import Search
from agent_hub.daemon.presence.agent import Agent
from agent_hub.daemon.presence.identity import Identity
from agent_hub.daemon.presence.sessions import Sessions

_READ_SECONDS = 200
_MAX_EXCLUDED_STATES = 16
# With more than this left to index, a chat's newest page does not wait for it.
_LARGE_BYTES = 32 * 1024 * 1024
log = logging.getLogger(__name__)


class TranscriptChanges(Protocol):
    """What watches the transcript files."""

    def unplanned(self) -> int: ...

    def start_over(self) -> None: ...

    async def settle(self) -> None: ...

    async def find_new(self) -> None: ...

    async def drop_missing(self, gone: list[FoundFile]) -> None: ...

    async def current(self, held: list[FoundFile]) -> list[FoundFile | None]: ...


class ArchivedChats(Protocol):
    """What holds the copies of the transcripts that their agents have deleted."""

    def unindexed(self) -> int: ...

    async def wait_indexed(self) -> None: ...

    async def index_now(self, sdk_uuid: str) -> None: ...

    async def open(self, key: Key) -> tuple[Transcript, bytes]: ...


@dataclass(eq=False)
class History:
    index: Index
    indexer: Indexer
    catalog: Catalog
    search: Search
    retention: Retention
    retention_store: RetentionStore
    changes: TranscriptChanges
    archive: ArchivedChats
    sessions: Sessions
    announcer: TranscriptAnnouncer
    work: WorkQueue
    clock: Clock
    # Gives an agent's provider, or raises a HubError that says why it has none.
    provider_of: Callable[[str], ConversationSource]

    def __post_init__(self) -> None:
        # By location: how far an excluded transcript was read, which is held in memory only.
        self._excluded_states: dict[str, bytes] = {}
        self._trimmer = MemoryTrimmer()

    def progress(self, *, output: bool = False) -> Progress:
        """Count the files whose messages are searchable, or with `output` their tool output too."""
        unplanned = self.changes.unplanned() + self.archive.unindexed()
        return self.indexer.progress(unplanned, output=output)

    async def settle(self) -> None:
        """Index the changes that were just seen, so that an answer agrees with the events."""
        # With a full disk, what is indexed can still be read.
        with contextlib.suppress(Unavailable):
            await self.changes.settle()

    async def wait_indexed(self) -> None:
        await self.changes.settle()
        await self.archive.wait_indexed()
        await self.indexer.wait_idle()

    async def check_index(self) -> None:
        with contextlib.suppress(Unavailable):  # damage starts a rebuild; health shows other faults
            await self._match_ids()
            await self.changes.settle()
            await self.index.check()
            await self.search.words.check()

    async def rename(self, kept: Identity) -> None:
        """Give a session's rows the hub id that it kept when two ids turned out to be one."""
        await self.index.write(writes.rename, *session_key(kept), kept.session_id)

    async def _match_ids(self) -> None:
        """Rebuild an index whose hub ids come from another `hub.db`, as after a restore."""
        if row := await self.index.read(queries.sample):
            with contextlib.suppress(NotFound, Conflict):
                if row["sdk_uuid"] in (await self.sessions.resolve(row["session_id"])).names:
                    return
            await self.index.discard("its ids are not those of hub.db")

    async def resolve(self, name: str) -> Identity:
        """Find a session as `Sessions.resolve` does, also one that still waits to be indexed."""
        with contextlib.suppress(NotFound):
            return await self.sessions.resolve(name)
        with contextlib.suppress(Unavailable):
            await self.changes.find_new()
        if self.archive.unindexed():
            await self.archive.index_now(name)
        await self.indexer.begin(self.indexer.waiting(name)[:1])
        with contextlib.suppress(NotFound):
            return await self.sessions.resolve(name)
        await self.indexer.update(self.indexer.waiting(name), now=True)
        return await self.sessions.resolve(name)

    async def chat(self, name: str) -> Chat:
        """Give a chat's facts. NotFound says why there is no transcript."""
        own, *_ = await self._rows(await self.resolve(name))
        return (await self.catalog.describe([own]))[0]

    async def read(self, name: str, window: Window, subagent: str = "") -> ChatPage:
        """Give a page of a chat, or of one of its subagents, as its files are now."""
        identity = await self.resolve(name)
        rows, page = await self._unindexed_end(identity, window) if not subagent else ([], None)
        partial = page is not None
        if page is None:
            rows, transcript, state = await self._locate(identity, subagent)
            async with self.provider(identity.agent) as provider:
                page = Page.model_validate(await provider.read(transcript, state, window))
        self._trimmer.soon()
        own, *others = rows
        subagents = subagents_of(own, others)
        started = {one.call_id: one.id for one in subagents if one.call_id}
        for block in (block for message in page.messages for block in message.blocks):
            if isinstance(block, ToolCall) and block.id in started:
                block.subagent = started[block.id]
        [chat] = await self.catalog.describe([own])
        if partial:  # the index has only seen how full the context was long ago
            chat.used_tokens = chat.context_pct = None
        return ChatPage(**dict(page), session=chat, subagents=subagents, partial=partial)

    async def save_block(self, name: str, subagent: str, place: BlockPlace, target: Path) -> None:
        """Write one block of a chat to a file, without cutting it."""
        identity = await self.resolve(name)
        _, transcript, state = await self._locate(identity, subagent)
        async with self.provider(identity.agent) as provider:
            if not await provider.save_block(transcript, state, place, target):
                page = Page.model_validate(await provider.read(transcript, state, place.window()))
                what = f"Saving a block of {transcript.location}"
                await self.work.run(transcript.location, what, write_block, page, place, target)
        self._trimmer.soon()

    async def locate(self, name: str, subagent: str) -> tuple[Transcript, bytes]:
        """Give the transcript and the state from which a provider reads a chat."""
        _, transcript, state = await self._locate(await self.resolve(name), subagent)
        return transcript, state

    async def catch_up(self, name: str) -> None:
        """Index a session's files to their ends now."""
        await self._catch_up(await self.resolve(name))

    async def agent(self, name: str) -> Agent:
        """Give any session's Agent. A finished session's is completed from its transcript."""
        agent = await self.sessions.last_known(name)
        if agent.lifecycle.live:
            return agent
        return self.sessions.agent_builder.with_actions(await self._with_facts(agent))

    async def _with_facts(self, agent: Agent) -> Agent:
        try:
            chat = await self.chat(agent.session_id)
        except (NotFound, Conflict):
            return agent.model_copy(update={"has_transcript": False})
        except Unavailable:
            return agent
        known = ("title", "cwd", "project", "branch", "model")
        fields = {name: getattr(agent, name) or getattr(chat, name) for name in known}
        if chat.used_tokens is not None or agent.used_tokens is None:
            gauge = ("used_tokens", "context_window", "context_source", "context_pct")
            fields |= {name: getattr(chat, name) for name in gauge}
        if chat.cwd and not agent.cwd:
            identity = await self.sessions.resolve(agent.session_id)
            agent = self.sessions.agent_builder.of_history(
                identity, agent.model_copy(update=fields)
            )
        fields |= {"has_transcript": True, "since": agent.since or chat.updated_at}
        return agent.model_copy(update=fields)

    def keep(self, name: str) -> None:
        """Keep a session in the archive for good, by any whole id."""
        self.retention.keep(name)

    async def rounds(self, after: int, limit: int) -> list[IndexedRound]:
        """List the answered questions of all sessions, in the order in which they were indexed."""
        return await self.index.read(queries.rounds, after, limit)

    def on_rounds(self, callback: Callable[[], object]) -> None:
        self.indexer.on_rounds(callback)

    def on_transcript(self, callback: Callable[[str], object]) -> None:
        """Call back with the hub id at each `transcript` event."""
        self.announcer.on_sent(callback)

    def on_forget(self, listener: ForgetListener) -> None:
        """Await this within each `forget`. It may be called again for the same sessions."""
        self.retention.on_forget(listener)

    def is_forgotten(self, agent: str, sdk_uuid: str) -> bool:
        return self.retention_store.is_forgotten(agent, sdk_uuid)

    async def _locate(
        self, identity: Identity, subagent: str
    ) -> tuple[list[ChatRow], Transcript, bytes]:
        """Give a chat's rows, and the transcript and the state from which to read a page."""
        rows = await self._rows(identity)
        if (row := _row_of(rows, subagent)) is None:
            await self.changes.find_new()
            rows = await self._rows(identity)
            if (row := _row_of(rows, subagent)) is None:
                raise NotFound(f"{identity.session_id} has no subagent {one_line(subagent, 80)}.")
        if row["origin"] == CopyOrigin.ARCHIVE:
            transcript, state = await self.archive.open(files.file_of(row).key)
            return rows, replace(transcript, subagent=subagent), state
        if row["state"] is None:
            row = await self._read_excluded(identity, row)
        return rows, replace(files.file_of(row).transcript, subagent=subagent), row["state"]

    async def _unindexed_end(
        self, identity: Identity, window: Window
    ) -> tuple[list[ChatRow], Page | None]:
        """Give a chat's rows so far and its newest page, if much of it waits in the backlog."""
        agent, uuid = key = session_key(identity)
        wants_end = not (window.oldest or window.before or window.around)
        if not wants_end or self.indexer.unread(uuid) <= _LARGE_BYTES or self.is_forgotten(*key):
            return [], None
        own = [file for file in self.indexer.waiting(uuid) if file.key == (agent, uuid, "")]
        if not (rows := await self.index.read(queries.session, *key)) or rows[0]["subagent"]:
            await self.indexer.begin(own)
            rows = await self.index.read(queries.session, *key)
        if not rows or not rows[0]["listed"] or rows[0]["origin"] == CopyOrigin.ARCHIVE:
            return [], None
        transcript = (own[0] if own else files.file_of(rows[0])).transcript
        async with self.provider(agent) as provider:
            return list(rows), await provider.read_end(transcript, window)

    async def _catch_up(self, identity: Identity) -> list[ChatRow]:
        agent, uuid = session_key(identity)
        rows = await self.index.read(queries.session, agent, uuid)
        missing = not rows or bool(rows[0]["subagent"])
        if missing:
            await self.changes.find_new()
        behind, gone = self.indexer.waiting(uuid), []
        held = list(map(files.file_of, rows))
        try:
            current = await self.changes.current(held)
        except OSError as error:
            raise _unreadable(error) from error
        for before, file in zip(held, current, strict=True):
            if file is None:
                gone.append(before)
            elif file.stamp != before.stamp:
                behind.append(file)
        if gone:
            await self.changes.drop_missing(gone)
            behind += self.indexer.waiting(uuid)
        if unindexed := self.archive.unindexed():
            with contextlib.suppress(Unavailable):  # health says why it can't be unpacked
                await self.archive.index_now(uuid)
        if behind or gone or missing or unindexed:
            try:
                await self.indexer.update(behind, now=True)
            except Unavailable:  # with a full disk, a chat still opens as far as it is indexed
                if missing:
                    raise
            rows = await self.index.read(queries.session, agent, uuid)
        return list(rows)

    async def _rows(self, identity: Identity) -> list[ChatRow]:
        """Give the rows of a chat and then its subagents, or say why there are none."""
        name = identity.session_id
        if self.is_forgotten(*session_key(identity)):
            raise NotFound(f"{name} has no transcript here: it was removed by `agent-hub forget`.")
        self.provider_of(identity.agent)
        rows = await self._catch_up(identity)
        if not rows or rows[0]["subagent"]:
            raise NotFound(f"{name} has no transcript: {self._why_none(identity)}.")
        if rows[0]["excluded"]:
            rows[0] = await self._read_excluded(identity, rows[0])
        elif not rows[0]["listed"] and not self._is_live(identity):
            raise NotFound(f"{name} has no transcript: its file holds no message.")
        rows[0] = {**rows[0], "session_id": name}
        return rows

    def _is_live(self, identity: Identity) -> bool:
        seen = self.sessions.peek(identity.session_id)
        return seen is not None and seen.lifecycle.live

    def _why_none(self, identity: Identity) -> str:
        if identity.sdk_uuid is None:
            return "its agent never reported its own id for the session"
        if why := self.indexer.failure(identity.agent, identity.sdk_uuid):
            return f"its file was passed over, as {why}"
        if self._is_live(identity):
            return "its agent has written none yet, as before the first prompt"
        return "its agent wrote none or has deleted it, and the archive has no copy"

    async def _read_excluded(self, identity: Identity, row: ChatRow) -> ChatRow:
        """Read an excluded transcript for this request, and store nothing of it."""
        transcript = files.file_of(row).transcript
        if row["origin"] == CopyOrigin.ARCHIVE:
            transcript, _ = await self.archive.open(files.file_of(row).key)
        place = transcript.location
        digester, state = (
            self.provider_of(identity.agent).digest,
            self._excluded_states.get(place),
        )

        def to_the_end() -> Digest:
            found = digester(transcript, state, STEP_BYTES)
            while found.more:
                found = digester(transcript, found.state, STEP_BYTES)
            return found

        try:
            found = await self.work.run(place, f"Reading {place}", to_the_end)
        except OSError as error:
            raise _unreadable(error) from error
        if len(self._excluded_states) >= _MAX_EXCLUDED_STATES:
            self._excluded_states.clear()
        self._excluded_states[place] = found.state
        return {**row, "state": found.state, "facts": msgpack.encode(found.facts)}

    @contextlib.asynccontextmanager
    async def provider(self, agent: str) -> AsyncIterator[ConversationSource]:
        """Give an agent's provider a deadline, and turn its failures into errors for the user."""
        try:
            async with deadline(self.clock, _READ_SECONDS):
                yield self.provider_of(agent)
        except HubError:
            raise
        except TimeoutError:
            raise Unavailable(f"Reading this chat of {agent} took too long. Try again.") from None
        except OSError as error:
            raise _unreadable(error) from error
        except Exception as error:
            log.warning("The chat provider of %s failed: %r", agent, error)
            raise Unavailable(
                one_line(f"The chat provider of {agent} failed: {error!r}")
            ) from error


def _row_of(rows: list[ChatRow], subagent: str) -> ChatRow | None:
    """Give the row of the file that holds a subagent's messages, or for "" the chat's own."""
    inline = rows[0] if subagent == facts_of(rows[0]).inline_subagent else None
    return next((row for row in rows if row["subagent"] == subagent), inline)


def _unreadable(error: OSError) -> HubError:
    kind = NotFound if isinstance(error, FileNotFoundError) else Unavailable
    return kind(one_line(f"Can't read {error.filename}: {error.strerror}.", 500))
