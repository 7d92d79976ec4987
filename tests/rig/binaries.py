"""Install the agents that come from npm, and the Node that they need.

Each version is installed once, into a cache that all checkouts share. `make test` runs this module.
To try another version of an agent, name it in a variable, such as TEST_PI_VERSION=1.11.0.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agent-hub-tests"

# The command, its package and the version that the tests use.
PACKAGES = {
    "node": ("node", "22.22.0"),
    "copilot": ("@github/copilot", "1.0.102"),
    "opencode": ("opencode-ai", "1.19.5"),
    "gemini": ("@google/gemini-cli", "0.72.0"),
    "qwen": ("@qwen-code/qwen-code", "0.24.4"),
    "pi": ("@earendil-works/pi-coding-agent", "1.10.0"),
    # Unless a version is named, the tests use the ones in these agents' Python packages.
    "claude": ("@anthropic-ai/claude-code", None),
    "codex": ("@openai/codex", None),
}


def version_variable(name):
    return f"TEST_{name.upper()}_VERSION"


def version(name):
    return os.environ.get(version_variable(name), PACKAGES[name][1])


def search_path(name):
    """Give a PATH that has the command and Node."""
    folders = dict.fromkeys(str(binary(each).parent) for each in (name, "node"))
    return os.pathsep.join([*folders, os.environ["PATH"]])


def binary(name):
    """Give the path of the command, and install it first if it is missing."""
    return install(name, PACKAGES[name][0], version(name))


def install(name, package, release):
    folder = CACHE / f"{name}-{release}"
    done = folder / ".installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            print(f"Installing {package} {release} in {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            path = os.environ["PATH"] if name == "node" else search_path("node")
            quiet = ["--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]
            subprocess.run(
                ["npm", "install", "--prefix", str(folder), *quiet, f"{package}@{release}"],
                env=os.environ | {"PATH": path},
                stdout=sys.stderr,
                check=True,
            )
            done.touch()
    return folder / "node_modules" / ".bin" / name


if __name__ == "__main__":
    for command in sys.argv[1:] or filter(version, PACKAGES):
        binary(command)
