"""One connection to the server, and its failures in plain words. It never connects again."""

import asyncio
import contextlib
import logging
import re
import ssl
from collections.abc import Iterator
from typing import NoReturn
from urllib.parse import unquote, urlsplit

import nats.errors
import nkeys
from nats.aio.client import Client, RawCredentials

from agent_hub.daemon.core.clock import Clock, deadline
from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.machines.fleet_model import without_credentials
from agent_hub.daemon.machines.link import LinkDown
from agent_hub.watchers.links.nats import subjects
from agent_hub.watchers.links.nats.credentials import Credentials

_CONNECT_SECONDS = 5
_CLOSE_SECONDS = 1.0
# Pulses tell who is reachable. These pings only find a connection that has died in silence.
_PING_SECONDS = 15
_REFUSAL = re.compile(r'permissions violation for (\w+) to "([^"]*)"')

# nats-py's way of starting TLS makes asyncio warn, without cause, whenever a connection closes.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received()" not in str(record.msg))


class Connection:
    def __init__(self, url: str, credentials: Credentials, name: str, clock: Clock) -> None:
        self._url, self._credentials, self._name, self._clock = url, credentials, name, clock
        self.server = without_credentials(url)
        self.client = Client()
        # False once the server has refused to show this member the others.
        self.may_watch = True
        self._failure: LinkDown | None = None
        self._failed = asyncio.Event()

    async def open(self, *, certified_as: str | None = None) -> None:
        """`certified_as` is the name in the server's certificate, if the URL has another."""
        given, url = self._credentials, urlsplit(self._url)
        user, password = (part and unquote(part) for part in (url.username, url.password))
        with self.explaining():
            async with deadline(self._clock, 2 * _CONNECT_SECONDS):
                await self.client.connect(
                    self.server,
                    name=self._name,
                    user=given.user or (user if password else None),
                    password=given.password or password,
                    token=None if password else user,
                    user_credentials=_creds_file(given) if given.jwt else None,
                    nkeys_seed_str=None if given.jwt else given.seed,
                    tls=tls_context(given.ca) if given.ca else None,
                    tls_hostname=certified_as,
                    inbox_prefix=subjects.inbox(self._name),
                    no_echo=True,
                    allow_reconnect=False,
                    max_reconnect_attempts=1,
                    reconnect_time_wait=0,
                    connect_timeout=_CONNECT_SECONDS,
                    ping_interval=_PING_SECONDS,
                    max_outstanding_pings=1,
                    error_cb=self._on_error,
                    closed_cb=self._on_closed,
                )

    async def close(self) -> None:
        with contextlib.suppress(OSError, nats.errors.Error):
            async with deadline(self._clock, _CLOSE_SECONDS):
                await self.client.close()

    def fail(self, failure: LinkDown) -> None:
        self._failure = self._failure or failure
        self._failed.set()

    async def raise_on_failure(self) -> NoReturn:
        await self._failed.wait()
        assert self._failure
        raise self._failure

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn the library's errors into LinkDown, and raise a cancellation that it swallows."""
        task = asyncio.current_task()
        assert task
        cancellations = task.cancelling()
        try:
            yield
        except nkeys.NkeysError:
            raise Invalid("The nkey seed in the credentials is damaged.") from None
        except (OSError, nats.errors.Error) as error:
            raise self._explain(error) from None
        if task.cancelling() > cancellations:
            raise asyncio.CancelledError

    def _explain(self, error: Exception) -> LinkDown:
        server = f"The NATS server at {self.server}"
        if self._failure:
            return self._failure
        if isinstance(error, ssl.SSLCertVerificationError):
            why = error.verify_message.rstrip(".")
            return LinkDown(
                f"{server} has a certificate that is not trusted: {why}. Use the host name that it "
                "was made for. A private CA comes with --credentials or --ca."
            )
        if isinstance(error, nats.errors.SecureConnWantedError):
            return LinkDown(f"{server} offers no TLS, so the credentials were not sent.")
        if "authorization violation" in str(error).lower():
            return LinkDown(f"{server} refused the login. Give valid --credentials.")
        if isinstance(error, nats.errors.UnexpectedEOF | nats.errors.ConnectionClosedError):
            return LinkDown(f"{server} closed the connection.")
        if isinstance(error, TimeoutError):
            return LinkDown(f"{server} does not answer.")
        if isinstance(error, ConnectionRefusedError):
            return LinkDown(f"{server} takes no connections. Is it running?")
        return LinkDown(f"{server} can't be used: {str(error).removeprefix('nats: ')}.")

    async def _on_error(self, error: Exception) -> None:
        refusal = _REFUSAL.search(str(error).lower())
        if not refusal:
            self.fail(self._explain(error))
        elif refusal[1] == "subscription" and refusal[2] == subjects.pulse("*"):
            self.may_watch = False
        elif ".stream.create." in refusal[2]:
            self.fail(
                LinkDown(
                    f"The NATS server at {self.server} has no bucket for presence. "
                    "Start it with `agent-hub machine server start`, which makes one."
                )
            )
        else:
            self.fail(
                LinkDown(
                    f"The NATS server does not let these credentials speak as {self._name}: it "
                    f"refused {refusal[2]}. Set `machine` to the name that they were made for."
                )
            )

    async def _on_closed(self) -> None:
        self.fail(LinkDown(f"The connection to the NATS server at {self.server} was lost."))


def tls_context(ca: str) -> ssl.SSLContext:
    """Trust this CA and no other."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        # The comments of a bundle may hold other characters, which `ssl` refuses.
        context.load_verify_locations(cadata=ca.encode("ascii", "ignore").decode())
    except (ssl.SSLError, ValueError):
        raise Invalid("The CA must be a certificate in PEM format.") from None
    return context


def _creds_file(given: Credentials) -> RawCredentials:
    """Write the file as the library expects it, whatever line endings the user's copy had."""
    return RawCredentials(
        f"-----BEGIN NATS USER JWT-----\n{given.jwt}\n------END NATS USER JWT------\n"
        f"-----BEGIN USER NKEY SEED-----\n{given.seed}\n------END USER NKEY SEED------\n"
    )
