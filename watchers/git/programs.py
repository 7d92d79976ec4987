"""Running git or `gh` as the user would: with their environment, hooks and credentials."""

import contextlib
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass

from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.text import duration
from agent_hub.watchers.git.reading import LOCATION_VARIABLES
from agent_hub.watchers.system.programs import end_of_output, signal_group

# Hooks may run a test suite.
TIMEOUT_SECONDS = 300
_MAX_QUOTED_BYTES = 4000
_NO_QUESTIONS = {"GIT_TERMINAL_PROMPT": "0", "GH_PROMPT_DISABLED": "1"}


@dataclass(frozen=True, slots=True)
class ProgramResult:
    failed: bool
    output: str
    errors: str

    @property
    def words(self) -> str:
        return f"{self.output}\n{self.errors}".strip()


def run_as_user(folder: str, environment: Mapping[str, str], *command: str) -> ProgramResult:
    """Give the end of what a program printed. One that takes too long is ended, and has failed."""
    kept = {key: value for key, value in environment.items() if key not in LOCATION_VARIABLES}
    # Files, not pipes: a pipe would keep us waiting for whatever a hook left in the background.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=kept | _NO_QUESTIONS,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as error:
            raise Unavailable(f"Can't run {command[0]} in {folder}: {error.strerror}.") from None
        late = ""
        try:
            process.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            _end(process)
            late = f"\nIt did not finish within {duration(TIMEOUT_SECONDS)}, so it was ended."
        printed, reported = (end_of_output(file, _MAX_QUOTED_BYTES) for file in (output, errors))
    return ProgramResult(process.returncode != 0, printed, reported + late)


def _end(process: subprocess.Popen[bytes]) -> None:
    """SIGTERM comes first, because on that git removes its locks."""
    for signum in (signal.SIGTERM, signal.SIGKILL):
        signal_group(process.pid, signum)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(2)
