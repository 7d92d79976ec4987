"""Installing the daemon as a user service: a systemd unit, or on macOS a launchd agent."""

import contextlib
import os
import plistlib
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agent_hub import systemd
from agent_hub.daemon.core.errors import Unavailable
from agent_hub.daemon.core.text import one_line
from agent_hub.watchers.adapters import read_manifests
from agent_hub.watchers.system.files import write_atomically
from agent_hub.watchers.system.home import Home

UNIT, LABEL = "agent-hub.service", "local.agent-hub"
# What the service must share with the terminal that installs it. No secret is among them.
_VARIABLES = (
    *("PATH", "LANG", "AGENT_HUB_HOME"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"),
)
_IN_THE_WAY = "An `agent-hub serve` runs already, and the service can't start until you stop it."
# launchd gives a job 20 seconds to stop, and the daemon serves within a few.
_STOP_SECONDS, _START_SECONDS = 30.0, 20.0


@dataclass(frozen=True, slots=True)
class Service:
    path: Path
    content: bytes
    start: list[list[str]]
    stop: list[list[str]]


def describe(home: Home, platform: str = sys.platform) -> Service:
    command = [sys.executable, "-P", "-m", "agent_hub.api", "serve"]
    names = [*_VARIABLES, *filter(None, (each.home_variable for each in read_manifests(home)))]
    variables = {name: os.environ[name] for name in names if os.environ.get(name)}
    if "AGENT_HUB_HOME" in variables:
        variables["AGENT_HUB_HOME"] = str(home.root)
    if platform == "darwin":
        return _launchd(home, command, variables)
    return _systemd(command, variables)


def install(home: Home, dry_run: bool = False) -> list[str]:
    """Write the service and start it. Return lines to print, or raise if it did not start."""
    service = describe(home)
    if dry_run:
        return [
            f"Would write {service.path}",
            *(f"Would run {shlex.join(c)}" for c in service.start),
        ]
    home.create()
    try:
        service.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(service.path, service.content, mode=0o644)
    except OSError as error:
        raise Unavailable(f"Can't write {service.path}: {error.strerror}.") from None
    if fault := _start_launchd(home, service) if sys.platform == "darwin" else _run(service.start):
        commands = " && ".join(map(shlex.join, service.start))
        in_the_way = f" {_IN_THE_WAY}" if _serves(home) else ""
        raise Unavailable(
            f"Wrote {service.path}. It is not started: {fault.rstrip('.')}.{in_the_way} "
            f"Start it with: {commands}"
        )
    return [f"Wrote {service.path}", "Started it. It starts again at each login."]


def uninstall(home: Home, dry_run: bool = False) -> list[str]:
    service = describe(home)
    if not service.path.exists():
        return ["The service is not installed."]
    if dry_run:
        return [f"Would stop the service and remove {service.path}"]
    fault = _run(service.stop)
    service.path.unlink()
    return [f"It was not stopped: {fault}" if fault else "Stopped it.", f"Removed {service.path}"]


def installed_program(home: Home) -> str | None:
    """Return the interpreter that the installed service runs, or None if there is no service."""
    try:
        content = describe(home).path.read_bytes()
        if sys.platform == "darwin":
            return str(plistlib.loads(content)["ProgramArguments"][0])
        line = next(s for s in content.decode().splitlines() if s.startswith("ExecStart="))
        program = shlex.split(line.removeprefix("ExecStart="))[0]
    except (OSError, ValueError, LookupError, StopIteration):
        return None
    return "%".join(part.replace("%h", str(Path.home())) for part in program.split("%%"))


def _start_launchd(home: Home, service: Service) -> str | None:
    """Start the agent afresh, and return why that failed.

    launchd refuses to load an agent twice. Its `bootout` returns before the old one has gone, and
    its `bootstrap` succeeds whether or not the program then runs.
    """
    _run(service.stop)
    is_loaded = [["launchctl", "print", f"gui/{os.getuid()}/{LABEL}"]]
    if not _wait_until(lambda: _run(is_loaded) is not None, _STOP_SECONDS):
        return "the service that ran before has not stopped"
    if _serves(home):
        return "another daemon answers"
    if fault := _run(service.start):
        return fault
    if not _wait_until(lambda: _serves(home), _START_SECONDS):
        return f"the daemon does not answer, and {home.root / 'daemon.log'} may say why"
    return None


def _wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def _serves(home: Home) -> bool:
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        probe.connect(str(home.socket))
        return True
    return False


def _systemd(command: list[str], variables: dict[str, str]) -> Service:
    ours = [f"ExecStart={' '.join(map(_quoted, command))}"]
    ours += [f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()]
    template = Path(systemd.__file__).with_name(UNIT).read_text("utf-8").splitlines()
    lines = ["\n".join(ours) if line.startswith("ExecStart=") else line for line in template]
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    control = ["systemctl", "--user"]
    return Service(
        config / "systemd" / "user" / UNIT,
        os.fsencode("\n".join(lines) + "\n"),
        start=[
            [*control, "daemon-reload"],
            [*control, "enable", UNIT],
            [*control, "restart", UNIT],
        ],
        stop=[[*control, "disable", "--now", UNIT]],
    )


def _quoted(word: str) -> str:
    """Quote as systemd.syntax(7) says."""
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("%", "%%")):
        word = word.replace(plain, escaped)
    return f'"{word}"'


def _launchd(home: Home, command: list[str], variables: dict[str, str]) -> Service:
    path = Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"
    agent = {
        "Label": LABEL,
        "ProgramArguments": command,
        "EnvironmentVariables": variables,
        "RunAtLoad": True,
        # Without this, launchd throttles the CPU and disk of the daemon and of every chat in it.
        "ProcessType": "Interactive",
        "KeepAlive": {"SuccessfulExit": False},
        "StandardErrorPath": str(home.root / "daemon.log"),
    }
    domain = f"gui/{os.getuid()}"
    return Service(
        path,
        plistlib.dumps(agent),
        start=[["launchctl", "bootstrap", domain, str(path)]],
        stop=[["launchctl", "bootout", f"{domain}/{LABEL}"]],
    )


def _run(commands: list[list[str]]) -> str | None:
    """Run commands until one fails, and return why it did."""
    for command in commands:
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
            )
        except OSError as error:
            return f"{command[0]} can't be run ({error.strerror})"
        except subprocess.TimeoutExpired:
            return f"{command[0]} did not finish within a minute"
        if done.returncode:
            return f"{command[0]}: {one_line(done.stderr) or f'exit code {done.returncode}'}"
    return None
