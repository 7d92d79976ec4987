"""The Link port over a tunnel. The tunnel stays while the other hub restarts."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from pathlib import Path

from agent_hub.daemon.core.clock import Clock, deadline
from agent_hub.daemon.machines.link import (
    LinkDown,
    LinkEvent,
    LinkReply,
    LinkRequest,
    NotSent,
    ReplyLost,
)
from agent_hub.daemon.machines.model import SshTarget
from agent_hub.watchers.links.socket_link import SocketLink
from agent_hub.watchers.links.ssh import remote
from agent_hub.watchers.links.ssh.environment import listens
from agent_hub.watchers.links.ssh.problems import LoginRefused, NoCredentials, too_slow
from agent_hub.watchers.links.ssh.target import Target
from agent_hub.watchers.links.ssh.tunnel import Tunnel
from agent_hub.watchers.system.home import Home

_CONNECT_SECONDS = 20.0
# Asking for the hub starts a program over there, so an answer holds for this long.
_ANSWER_SECONDS = 15.0
# Servers ban an address whose logins keep failing.
_FIRST_LOGIN_PAUSE, _LONGEST_LOGIN_PAUSE = 15.0, 600.0


class SshLink:
    kind = "ssh"

    def __init__(self, name: str, target: SshTarget, home: Home, clock: Clock) -> None:
        """Does no I/O. Raises Invalid for a target that ssh could take for something else."""
        self._target = Target(target.destination, target.config, target.command)
        self._agent_socket, self._clock = target.agent_socket, clock
        self._tunnel: Tunnel | None = None
        # What the other machine said of its hub or of the login, and until when that holds.
        self._answer: remote.HubLocation | LinkDown | None = None
        self._answer_expires = 0.0
        self._login_pause = _FIRST_LOGIN_PAUSE
        # The user's ControlPath, once the hub has found that it can't log in by itself.
        self._users_control: str | None = None

    async def events(self) -> AsyncGenerator[LinkEvent, None]:
        if not self._is_open():
            await self._find_hub()
        # A hub may start between a connection that fails and the question why, so it gets two.
        for last_try in (False, True):
            heard = False
            try:
                async with contextlib.aclosing(self._socket_link().events()) as events:
                    async for event in events:
                        heard, self._answer = True, None
                        yield event
            except (NotSent, ReplyLost):
                if heard:
                    raise LinkDown(f"The connection to {self._target.destination} broke.") from None
            hub = await self._find_hub()
            if last_try or not hub.running:
                raise remote.why_silent(self._target, hub)

    async def request(self, request: LinkRequest) -> LinkReply:
        return await self._socket_link().request(request)

    async def close(self) -> None:
        tunnel, self._tunnel = self._tunnel, None
        if tunnel:
            await tunnel.close()

    def _is_open(self) -> bool:
        return bool(self._tunnel and self._tunnel.running and self._tunnel.forwarded)

    def _socket_link(self) -> SocketLink:
        if not (self._tunnel and self._is_open()):
            raise NotSent(f"There is no connection to {self._target.destination}.")
        return SocketLink(Path(self._tunnel.socket))

    async def _find_hub(self) -> remote.HubLocation:
        """Log in if need be, and forward the hub's socket."""
        logged_in = bool(self._tunnel and self._tunnel.running)
        refused = isinstance(self._answer, LoginRefused) and not listens(self._users_control)
        holds = logged_in or refused
        if self._answer is None or not holds or self._clock.monotonic() > self._answer_expires:
            seconds = _ANSWER_SECONDS
            try:
                self._answer = await self._ask()
                self._login_pause = _FIRST_LOGIN_PAUSE
            except LinkDown as error:
                self._answer = error
                if isinstance(error, LoginRefused):
                    seconds = self._login_pause
                    self._login_pause = min(2 * seconds, _LONGEST_LOGIN_PAUSE)
            self._answer_expires = self._clock.monotonic() + seconds
        if isinstance(self._answer, LinkDown):
            raise LinkDown(str(self._answer))
        return self._answer

    async def _ask(self) -> remote.HubLocation:
        async with self._in_time():
            if self._tunnel and self._tunnel.running:
                tunnel, hub = self._tunnel, await self._tunnel.find_hub()
            else:
                tunnel, hub = await self._log_in()
            if tunnel.forwarded is None:
                await tunnel.forward(hub.socket)
            elif tunnel.forwarded != hub.socket:
                await self.close()
                raise LinkDown(f"The hub on {self._target.destination} has moved its folder.")
            return hub

    async def _log_in(self) -> tuple[Tunnel, remote.HubLocation]:
        """A host that asks for a password or a code is reached through the user's open login."""
        await self.close()
        borrowed = self._users_control if listens(self._users_control) else None
        tunnel = self._tunnel = await Tunnel.start(self._target, self._agent_socket, borrowed)
        try:
            return tunnel, await tunnel.find_hub()
        except LoginRefused as error:
            may_borrow = isinstance(error, NoCredentials) and not borrowed
            self._users_control = tunnel.users_control if may_borrow else None
            if not listens(self._users_control):
                raise
        return await self._log_in()

    @contextlib.asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        """End the login if a step is cut short, as its late answer would go to the next one."""
        try:
            async with deadline(self._clock, _CONNECT_SECONDS):
                yield
        except LinkDown:
            raise
        except BaseException as error:
            errors = self._tunnel.take_errors() if self._tunnel else ""
            await self.close()
            if isinstance(error, TimeoutError):
                raise too_slow(self._target, errors) from None
            if isinstance(error, OSError):
                raise LinkDown(f"ssh could not be started: {error.strerror}.") from None
            raise
