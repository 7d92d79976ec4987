"""Where a machine is, and the `ssh` command lines that lead there. Standard library only."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass

from agent_hub.daemon.core.errors import Invalid
from agent_hub.daemon.core.text import one_line

# A destination can end up in a ProxyCommand, which a shell reads, so it has no shell syntax.
_DESTINATION = re.compile(r"(?!-)(?!.*[@/]-)[\w.:@%+=,/\[\]-]{1,255}", re.ASCII)
_PANE = re.compile(r"%\d{1,9}", re.ASCII)
# sh, csh and fish agree on single quotes only while these are not between them.
_QUOTABLE_PATH = re.compile(r"/[^'\\!]{1,1000}")
# A command's PATH may lack Homebrew's folders.
_ATTACH = 'PATH=$PATH:/opt/homebrew/bin:/usr/local/bin; exec tmux -u -S "$1" attach -t "$2"'

# What a user's config may set for logins, and a command of the hub must not inherit.
_NO_EXTRAS = {"ClearAllForwardings": "yes", "RemoteCommand": "none", "PermitLocalCommand": "no"}
_UNATTENDED = {
    "BatchMode": "yes",
    "RequestTTY": "no",
    "ForwardAgent": "no",
    "ForwardX11": "no",
    "Tunnel": "no",
    "ControlPersist": "no",
    "LogLevel": "INFO",
    "ConnectTimeout": "10",
    "ServerAliveInterval": "4",
    "ServerAliveCountMax": "2",
    # These three are unknown before OpenSSH 8.7.
    "ForkAfterAuthentication": "no",
    "SessionType": "default",
    "StdinNull": "no",
}
_RECENT = ("ForkAfterAuthentication", "SessionType", "StdinNull")


@dataclass(frozen=True, slots=True)
class Target:
    destination: str
    # The ssh config file, in place of the user's usual one.
    config: str | None = None
    # The path of `agent-hub` over there.
    command: str | None = None

    def __post_init__(self) -> None:
        if not _DESTINATION.fullmatch(self.destination):
            raise Invalid(
                f"{one_line(self.destination, 80)!r} is not an ssh destination. Give a host, "
                "user@host or ssh://user@host:port, and put any option in your ssh config."
            )
        if self.config is not None and not (self.config[:1] == "/" and self.config.isprintable()):
            raise Invalid("The ssh config file needs an absolute path.")
        if self.command is not None and not (
            self.command.isprintable() and self.command[:1] not in ("", "-")
        ):
            raise Invalid("The command is the path of agent-hub on the other machine.")

    def ssh(self, *options: str) -> list[str]:
        return ["ssh", *(("-F", self.config) if self.config else ()), *options]

    def login_hint(self, *command: str) -> str:
        """Give the line that a user types to log in, or to run a command there."""
        return shlex.join([*self.ssh(), self.destination, *command])

    def settings_command(self) -> list[str]:
        """Print the settings that hold for the destination."""
        return [*self.ssh("-G"), "--", self.destination]

    def shell_command(self, control_path: str, known: Collection[str], *, own: bool) -> list[str]:
        """Log in with no prompt, and run a `sh` that reads its input.

        `known` are the settings that this ssh has, in lower case. How host keys are checked is
        left to the user's config. Unless the connection is to be its `own`, it uses the one that
        is open at `control_path`.
        """
        settings = {
            name: value
            for name, value in (_NO_EXTRAS | _UNATTENDED).items()
            if name not in _RECENT or name.lower() in known
        }
        settings["ControlMaster"] = "yes" if own else "no"
        options = ("-S", control_path.replace("%", "%%"), *_options(settings))
        return [*self.ssh(*options), "--", self.destination, "exec sh"]

    def attach_command(self, socket: str, pane: str) -> list[str]:
        """Attach to a tmux pane. The other machine named it, so it is checked and quoted."""
        if not (
            _PANE.fullmatch(pane) and _QUOTABLE_PATH.fullmatch(socket) and socket.isprintable()
        ):
            raise Invalid(f"{self.destination} named a tmux pane that can't be attached to.")
        attach = shlex.join(["sh", "-c", _ATTACH, "sh", socket, pane])
        return [*self.ssh("-t", *_options(_NO_EXTRAS)), "--", self.destination, attach]


def _options(settings: dict[str, str]) -> list[str]:
    return [f"-o{name}={value}" for name, value in settings.items()]
