"""One login to a machine, which makes its hub's socket a socket on this one.

The login runs a `sh`, which is asked where the hub's socket is. The forward is added afterwards,
through a control socket, for two reasons: its path is not known before, and the option that clears
the user's own forwards would clear this one too. No port is opened on either side.

A tunnel has a connection of its own, whose loss it notices, unless it is told to borrow the user's.
"""

import contextlib
import os
import re
import shutil
import tempfile

from agent_hub.daemon.machines.link import LinkDown
from agent_hub.watchers.links.ssh import remote
from agent_hub.watchers.links.ssh.environment import ssh_environment
from agent_hub.watchers.links.ssh.problems import last_words, ssh_failure
from agent_hub.watchers.links.ssh.programs import Guarded, run
from agent_hub.watchers.links.ssh.target import Target

# ssh reads these characters in a forward's path, and its versions differ in how to escape them.
_FORWARDABLE = re.compile(r"/[^\x00-\x1f\x7f$%\[\]]{1,106}")
_MAX_OUTPUT_BYTES = 1024 * 1024


class Tunnel:
    def __init__(
        self,
        target: Target,
        ssh: Guarded,
        folder: str,
        borrowed: str | None,
        users_control: str | None,
    ) -> None:
        self._target, self._ssh, self._folder, self._borrowed = target, ssh, folder, borrowed
        # The ControlPath of the user's config, at which a login of theirs may be open.
        self.users_control = users_control
        self.socket = f"{folder}/hub"
        # The socket over there that `socket` leads to.
        self.forwarded: str | None = None

    @classmethod
    async def start(
        cls, target: Target, agent_socket: str | None, borrowed: str | None
    ) -> "Tunnel":
        """Begin to log in, or to use the login at `borrowed`. `find_hub` tells if that worked."""
        if not shutil.which("ssh"):
            raise LinkDown("ssh is not on the hub's PATH. Install OpenSSH, and restart the hub.")
        env = await ssh_environment(agent_socket)
        settings = await run(target.settings_command(), env)
        if not settings.succeeded:
            raise ssh_failure(target, settings.errors)
        known = dict(line.partition(" ")[::2] for line in settings.lines)
        # A socket's path must be short, which one under TMPDIR or the hub's folder may not be.
        folder = tempfile.mkdtemp(prefix="agent-hub-ssh-", dir="/tmp")
        try:
            command = target.shell_command(borrowed or f"{folder}/control", known, own=not borrowed)
            ssh = await Guarded.start(command, env, folder)
            return cls(target, ssh, folder, borrowed, known.get("controlpath"))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    @property
    def running(self) -> bool:
        """False too once a cleaner of /tmp has removed the socket."""
        return self._ssh.running and (not self.forwarded or os.path.exists(self.socket))

    def take_errors(self) -> str:
        return self._ssh.take_errors()

    async def find_hub(self) -> remote.HubLocation:
        """Ask the other machine for its hub. After a cancellation, close the tunnel."""
        self._ssh.input.write(remote.script(self._target))
        try:
            await self._read_until(remote.BEGIN)
            lines = await self._read_until(remote.END)
        except EOFError:
            failure = ssh_failure(self._target, self._ssh.take_errors())
            await self.close()
            raise failure from None
        return remote.read_answer(self._target, lines)

    async def forward(self, socket: str) -> None:
        host = self._target.destination
        if not _FORWARDABLE.fullmatch(socket):
            raise LinkDown(
                f"ssh can't forward the socket of the hub on {host}, as its path is too long or "
                "has one of $ % [ ]. Give that hub another AGENT_HUB_HOME."
            )
        own_control = f"{self._folder}/control"
        control = (self._borrowed or own_control).replace("%", "%%")
        ask = ["-O", "forward", "-L", f"{self.socket}:[{socket}]"]
        done = await run(["ssh", "-F", "none", "-S", control, *ask, "hub"], os.environ)
        if not done.succeeded:
            said = last_words(self._ssh.take_errors() or done.errors)
            await self.close()
            raise LinkDown(f"ssh did not forward the socket of the hub on {host}. {said}".strip())
        # Whoever reaches the control socket has a shell over there, and it is not needed again.
        with contextlib.suppress(FileNotFoundError):
            os.unlink(own_control)
        self.forwarded = socket

    async def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        await self._ssh.close()

    async def _read_until(self, mark: str) -> list[str]:
        lines: list[str] = []
        size = 0
        with contextlib.suppress(ValueError):  # a line past the reader's limit
            while size < _MAX_OUTPUT_BYTES:
                if not (data := await self._ssh.output.readline()):
                    raise EOFError
                if (line := data.decode(errors="replace").rstrip("\r\n")) == mark:
                    return lines
                lines.append(line)
                size += len(data)
        await self.close()
        raise LinkDown(f"A login to {self._target.destination} prints more than 1 MiB.")
