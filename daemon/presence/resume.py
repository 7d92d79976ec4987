"""The command that takes a session up again."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Resume:
    words: tuple[str, ...]
    # Where to run it. None if no folder of the session is known, or still there.
    folder: str | None
    # The variables to set, beside those of the user's shell.
    environment: Mapping[str, str]

    def shell_line(self) -> str:
        """Give the command as one line to paste into a shell."""
        variables = [f"{name}={shlex.quote(value)}" for name, value in self.environment.items()]
        command = " ".join([*variables, shlex.join(self.words)])
        return f"cd {shlex.quote(self.folder)} && {command}" if self.folder else command
