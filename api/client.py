"""A client for the status socket. Standard library only, and little of it: it runs in prompts.

It speaks HTTP/1.0, whose answers simply end when the connection does. `http.client` would cost
more to import than the whole call takes.
"""

import contextlib
import json
import socket
import time
from collections.abc import Generator, Mapping, Sequence
from typing import Any, BinaryIO
from urllib.parse import quote, urlencode

from agent_hub.daemon.core.errors import HubError, Unavailable
from agent_hub.watchers.formats.fields import Json
from agent_hub.watchers.system.home import Home

Parameter = str | float | Sequence[str] | None
Query = Mapping[str, Parameter]
_ERRORS = {error.category: error for error in HubError.__subclasses__()}


class NoDaemon(Unavailable):
    """Nothing answers on the socket."""


def segment(text: str) -> str:
    """Make a user's text one part of a path."""
    return quote(text, safe="", errors="replace").replace(".", "%2E") or "%20"


class Client:
    """Each call raises the HubError that the daemon answered with, or NoDaemon."""

    def __init__(self, home: Home | None = None, *, timeout: float | None = 30) -> None:
        self.home = home or Home.find()
        self.timeout = timeout

    def get(self, path: str, **query: Parameter) -> Json:
        return self.call("GET", path, query)

    def post(self, path: str, body: object = None, **query: Parameter) -> Json:
        return self.call("POST", path, query, {} if body is None else body)

    def patch(self, path: str, body: object, **query: Parameter) -> Json:
        return self.call("PATCH", path, query, body)

    def delete(self, path: str, **query: Parameter) -> Json:
        return self.call("DELETE", path, query)

    def call(self, method: str, path: str, query: Query, body: object = None) -> Json:
        """Parameters that are None are left out."""
        try:
            with (
                socket.socket(socket.AF_UNIX) as connection,
                self._request(connection, method, path, query, body) as answer,
            ):
                fields: Json = json.loads(answer.read())
                return fields
        except (OSError, ValueError) as error:
            raise _lost(error) from None

    def download(self, path: str, **query: Parameter) -> Generator[bytes, None, None]:
        """Yield a file in pieces. It raises if the answer ends before the file does."""
        headers: dict[bytes, bytes] = {}
        try:
            with (
                socket.socket(socket.AF_UNIX) as connection,
                self._request(connection, "GET", path, query, None, headers) as answer,
            ):
                left = int(headers.get(b"content-length", 0))
                while piece := answer.read(256 * 1024):
                    left -= len(piece)
                    yield piece
        except OSError as error:
            raise _lost(error) from None
        if left > 0:
            raise Unavailable(_GONE)

    def events(self, *, seconds: float | None = None) -> Generator[tuple[str, Any], None, None]:
        """Yield each event's kind and data, or `("", None)` for a heartbeat.

        It ends `seconds` after the first event, and otherwise only by raising.
        """
        deadline = None
        try:
            with (
                socket.socket(socket.AF_UNIX) as connection,
                self._request(connection, "GET", "/api/stream/events", {}, None) as stream,
            ):
                kind = ""
                for line in stream:
                    if line.startswith(b"event: "):
                        kind = line[7:].decode().strip()
                    elif line.startswith(b"data: ") and line.endswith(b"\n"):
                        yield kind, json.loads(line[6:])
                        if deadline is None and seconds is not None:
                            deadline = time.monotonic() + seconds
                    elif line.startswith(b":"):
                        yield "", None
                    if deadline is not None:
                        if (left := deadline - time.monotonic()) <= 0:
                            return
                        connection.settimeout(left)
        except OSError as error:
            if deadline is not None and isinstance(error, TimeoutError):
                return
            raise _lost(error) from None
        raise NoDaemon("The stream ended: the daemon stopped, or this reader fell far behind.")

    def _request(
        self,
        connection: socket.socket,
        method: str,
        path: str,
        query: Query,
        body: object,
        headers: dict[bytes, bytes] | None = None,
    ) -> BinaryIO:
        """Give the answer's body. Its headers are added to `headers`."""
        if given := {name: value for name, value in query.items() if value is not None}:
            path += "?" + urlencode(given, doseq=True, errors="replace")
        data = b"" if body is None else json.dumps(body).encode()
        head = f"{method} {path} HTTP/1.0\r\nHost: localhost\r\nContent-Length: {len(data)}\r\n"
        connection.settimeout(self.timeout)
        try:
            connection.connect(str(self.home.socket))
        except PermissionError:
            raise Unavailable(
                f"Access to the daemon's socket {self.home.socket} is denied, as it is inside "
                "an agent's sandbox. Use the hub's MCP tools, or run this outside the sandbox."
            ) from None
        except (BlockingIOError, TimeoutError):  # its queue of connections is full
            raise TimeoutError from None
        except OSError:
            raise NoDaemon(
                f"No daemon runs for {self.home.root}. Start one with `agent-hub serve`, "
                "or for good with `agent-hub service install`."
            ) from None
        answer = connection.makefile("rb")
        # If the daemon refuses the body and closes early, its answer still says why.
        with contextlib.suppress(BrokenPipeError):
            connection.sendall(f"{head}Content-Type: application/json\r\n\r\n".encode() + data)
        status = answer.readline().split()[1:2]
        while line := answer.readline().strip():
            if headers is not None:
                name, _, value = line.partition(b":")
                headers[name.lower()] = value
        if status == [b"200"]:
            return answer
        with answer:
            raise _failure(answer.read())


def _failure(body: bytes) -> HubError:
    try:
        error = json.loads(body)["error"]
        return _ERRORS.get(error["category"], HubError)(error["message"])
    except (ValueError, KeyError, TypeError):
        said = body[:200].decode(errors="replace")
        return Unavailable(f"The daemon refused the request: {said}" if said else _GONE)


_GONE = "The daemon went away before it answered."


def _lost(error: Exception) -> HubError:
    slow = isinstance(error, TimeoutError)
    return Unavailable("The daemon did not answer in time." if slow else _GONE)
