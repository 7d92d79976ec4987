"""Finds the user's own `claude`, and checks that it is new enough for a hub chat."""

import os
import re
import shutil
import subprocess

# An older one would run a slash command in the prompt of a session that may only read.
OLDEST_VERSION = (2, 1, 248)
# Where its installers put it, which a service's PATH may lack.
_INSTALL_FOLDERS = ("~/.local/bin", "~/.claude/local")
_VERSION_SECONDS = 20.0


def installed_program(path: str) -> str | None:
    """Find the user's own `claude`. With None, the SDK runs the one in its wheel."""
    folders = [*path.split(os.pathsep), *map(os.path.expanduser, _INSTALL_FOLDERS)]
    return shutil.which("claude", path=os.pathsep.join(filter(os.path.isabs, folders)))


def version_problem(program: str) -> str | None:
    """Say why this program can't run a chat, or return None if it can. It blocks."""
    try:
        done = subprocess.run(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_VERSION_SECONDS,
            check=True,
        )
    except subprocess.CalledProcessError as error:
        said = error.stderr.strip()[-300:]
        return f"Claude Code did not start: {program} exited with {error.returncode}. {said}"
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"Claude Code did not start: {error}."
    found = re.search(r"(\d+)\.(\d+)\.(\d+) \(Claude Code\)", done.stdout)
    if found and tuple(map(int, found.groups())) >= OLDEST_VERSION:
        return None
    what = f"is Claude Code {'.'.join(found.groups())}" if found else "does not say its version"
    return (
        f"{program} {what}, and a hub chat needs {'.'.join(map(str, OLDEST_VERSION))} or later. "
        "Run `claude update`, and send again."
    )
