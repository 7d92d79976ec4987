"""Finds the user's own `codex`, and checks that the hub can speak to its app-server."""

import asyncio
import contextlib
import importlib.util
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from subprocess import DEVNULL, PIPE

from agent_hub.watchers.sdk import Unavailable

# The protocol is still experimental, and this is the oldest version whose form of it is tested.
OLDEST_VERSION = (0, 167, 0)
# Where its installers put it, which a service's PATH may lack.
_INSTALL_FOLDERS = ("~/.local/bin", "/opt/homebrew/bin", "/usr/local/bin")
_VERSION_SECONDS = 20.0
_NOT_FOUND = (
    "The hub finds no `codex` command. Install Codex, such as with `npm install -g @openai/codex`, "
    "so that a login shell has it on its PATH."
)


async def find_program(env: Mapping[str, str]) -> str:
    """Give the user's `codex`, or else that of the `codex` extra. Raises why neither will do."""
    folders = [*env.get("PATH", "").split(os.pathsep), *map(os.path.expanduser, _INSTALL_FOLDERS)]
    own = shutil.which("codex", path=os.pathsep.join(filter(os.path.isabs, folders)))
    # The extra's never stands in for an old one, as it would upgrade that one's databases.
    program = own or _of_extra()
    if program is None:
        raise Unavailable(_NOT_FOUND)
    found = re.search(r"codex-cli (\d+)\.(\d+)\.(\d+)", await _version_text(program, env))
    if found and tuple(map(int, found.groups())) >= OLDEST_VERSION:
        return program
    what = f"is Codex {'.'.join(found.groups())}" if found else "does not say its version"
    raise Unavailable(
        f"{program} {what}, and the hub needs {'.'.join(map(str, OLDEST_VERSION))} or later. "
        "Run `codex update`."
    )


def _of_extra() -> str | None:
    if importlib.util.find_spec("codex_cli_bin") is None:
        return None
    path: Path = importlib.import_module("codex_cli_bin").bundled_codex_path()
    return str(path)


async def _version_text(program: str, env: Mapping[str, str]) -> str:
    try:
        process = await asyncio.create_subprocess_exec(
            program, "--version", env=env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
        )
    except OSError as error:
        raise Unavailable(f"Codex did not start: {program}: {error.strerror}.") from None
    try:
        output, errors = await asyncio.wait_for(process.communicate(), _VERSION_SECONDS)
    except TimeoutError:
        raise Unavailable(f"`{program} --version` took over {_VERSION_SECONDS:.0f} s.") from None
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        said = errors.decode(errors="replace").strip()[-300:]
        raise Unavailable(
            f"Codex did not start: {program} exited with {process.returncode}. {said}"
        )
    return output.decode(errors="replace")
