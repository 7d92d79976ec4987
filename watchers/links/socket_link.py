"""A link to the hub behind a Unix socket: this hub's own, or one that `ssh` forwards."""

import asyncio
import contextlib
import re
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from agent_hub.daemon.core.access import Access
from agent_hub.daemon.machines.link import (
    ACCESS_HEADER,
    MAX_EVENT_BYTES,
    MAX_REPLY_BYTES,
    ORIGIN_HEADER,
    LinkDown,
    LinkEvent,
    LinkReply,
    LinkRequest,
    NotSent,
    ReplyLost,
)

_TARGET = re.compile(r"/api/[!-~]{1,32000}")
_ORIGIN = re.compile(r"[ -~]{0,8000}")
_METHODS = ("GET", "POST", "PATCH", "DELETE")


class SocketLink:
    """The hub holds every request of this link to `access`, whatever the request says."""

    kind = "socket"

    def __init__(self, socket: Path, access: Access = Access.CONTROL) -> None:
        self._socket, self._access = socket, access

    async def events(self) -> AsyncGenerator[LinkEvent, None]:
        with _failures():
            async with (
                self._session() as session,
                session.get("http://localhost/api/stream/events", allow_redirects=False) as answer,
            ):
                if answer.status != 200:
                    raise LinkDown(f"The hub refused its event stream with status {answer.status}.")
                parser = FrameParser()
                async for chunk in answer.content.iter_any():
                    for event in parser.feed(chunk):
                        yield event
        raise LinkDown("The hub has stopped.")

    async def request(self, request: LinkRequest) -> LinkReply:
        if not (
            request.method in _METHODS
            and _TARGET.fullmatch(request.target)
            and _ORIGIN.fullmatch(request.origin)
        ):
            raise NotSent("The request is not one that a hub takes.")
        with _failures():
            async with (
                self._session() as session,
                session.request(
                    request.method,
                    URL(f"http://localhost{request.target}", encoded=True),
                    data=request.body or None,
                    headers={ORIGIN_HEADER: request.origin},
                    allow_redirects=False,
                ) as answer,
            ):
                body = bytearray()
                async for chunk in answer.content.iter_any():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise ReplyLost(f"The reply is over {MAX_REPLY_BYTES:,} bytes.")
                return LinkReply(answer.status, bytes(body))

    async def close(self) -> None:
        """There is nothing to let go of, as each call has a connection of its own."""

    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.UnixConnector(str(self._socket), force_close=True),
            headers={ACCESS_HEADER: self._access},
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
        )


class FrameParser:
    """Splits a hub's server-sent events. A comment becomes an event without a name."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> Iterator[LinkEvent]:
        start = max(len(self._buffer) - 1, 0)
        self._buffer += chunk
        while (end := self._buffer.find(b"\n\n", start)) >= 0:
            lines = bytes(self._buffer[:end]).split(b"\n", 8)
            del self._buffer[: end + 2]
            fields, start = dict(line.partition(b": ")[::2] for line in lines), 0
            name = fields.get(b"event", b"")[:64].decode(errors="replace")
            yield LinkEvent(name, fields.get(b"data", b"{}"))
        if len(self._buffer) > MAX_EVENT_BYTES:
            raise LinkDown(f"The hub sent an event of over {MAX_EVENT_BYTES:,} bytes.")


@contextlib.contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except aiohttp.ClientConnectorError:
        raise NotSent("The hub does not take connections.") from None
    except (aiohttp.ClientError, HttpProcessingError, OSError, asyncio.IncompleteReadError):
        raise ReplyLost("The connection to the hub broke.") from None
