"""tmux: bringing a pane to the front, and opening a command in a new window."""

import asyncio
import os
import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE

from agent_hub.daemon.core.errors import Conflict, Unavailable
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.presence.agent import Terminal
from agent_hub.watchers.system.systemd import OWN_SCOPE, in_user_service, manager_address

# The tmux session that holds the hub's windows.
SESSION = "agent-hub"
NOT_INSTALLED = (
    "tmux is not on the hub's PATH. Install it. If the hub is a service that was installed "
    "earlier, run `agent-hub service install` again."
)
_TIMEOUT_SECONDS = 5
# tmux and the shell set these for each pane.
_PANE_VARIABLES = ("TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE", "PWD")


@dataclass(frozen=True, slots=True)
class TmuxWindow:
    terminal: Terminal
    # The process of its command.
    pid: int


def is_installed() -> bool:
    return shutil.which("tmux") is not None


def _program() -> str:
    """Always give the daemon's tmux: a server may refuse a client of another version."""
    if program := shutil.which("tmux"):
        return os.path.abspath(program)
    raise Unavailable(NOT_INSTALLED)


async def focus(terminal: Terminal) -> bool:
    """Select the pane, and show it in the client last used. Tell whether there is a client."""
    socket, pane = terminal.socket, terminal.pane
    await run(socket, "select-window", "-t", pane, ";", "select-pane", "-t", pane)
    listing = await run(socket, "list-clients", "-F", "#{client_activity} #{client_name}")
    if clients := listing.splitlines():
        await run(socket, "switch-client", "-c", max(clients).partition(" ")[2], "-t", pane)
    return bool(clients)


async def open_window(
    command: Sequence[str], *, cwd: str, env: Mapping[str, str], name: str
) -> TmuxWindow:
    """Run a command in a new window of the user's tmux server, which is started if none runs.

    `env` is the command's whole environment. The window opens in the background, in the tmux
    session `agent-hub`, and closes when the command exits.
    """
    program = shutil.which(command[0], path=env.get("PATH"))
    if program is None:
        raise Conflict(f"{command[0]} is not on the PATH. Install it, and restart the hub.")
    if not os.path.isdir(cwd):
        raise Conflict(f"The folder {cwd} is not there.")
    script = _write_script([program, *command[1:]], cwd, env)
    # tmux expands `#` in a name, and ends a command at a `;`.
    name = one_line(name, 40).replace("#", "##").replace(";", ",")
    rest = ["-d", "-P", "-F", "#{pane_id} #{pane_pid} #{socket_path}", "-n", name]
    rest += ["-c", cwd.replace("#", "##") + "/", "/bin/sh", script]
    new_window = ["new-window", "-t", f"={SESSION}:", *rest]
    try:
        try:
            return _window(await run(None, *new_window, env=env))
        except Conflict:
            try:
                first = ["new-session", "-s", SESSION, "-x", "160", "-y", "50", *rest]
                return _window(await _run_outside_service(first, env))
            except Conflict:  # another start made the session meanwhile
                return _window(await run(None, *new_window, env=env))
    except BaseException:
        os.unlink(script)
        raise


def _window(said: str) -> TmuxWindow:
    if not said.strip():
        raise Conflict("The tmux server ended before it opened the window.")
    pane, pid, socket = said.rstrip("\n").split(" ", 2)
    return TmuxWindow(Terminal(pane=pane, socket=socket), int(pid))


async def close_window(terminal: Terminal) -> None:
    await run(terminal.socket, "kill-pane", "-t", terminal.pane)


async def _run_outside_service(arguments: Sequence[str], env: Mapping[str, str]) -> str:
    """Run a command that may start the server, which must not end when the daemon's unit does."""
    if not in_user_service():
        return await run(None, *arguments, env=env)
    # The words go to a shell's input, as newer versions of systemd-run expand `$` in arguments.
    script = os.fsencode(f"exec {shlex.join([_program(), '-u', *arguments])}\n")
    return await _output_of([*OWN_SCOPE, "/bin/sh"], script, {**manager_address(), **env})


def _write_script(command: Sequence[str], cwd: str, env: Mapping[str, str]) -> str:
    """Write a private script that deletes itself and runs the command.

    tmux takes a command line of only 16 KB, and other users can read command lines.
    """
    kept = " ".join(f'{name}="${name}"' for name in _PANE_VARIABLES)
    exports = [
        f"export {name}={shlex.quote(value)}"
        for name, value in env.items()
        if name.isascii() and name.isidentifier() and name not in _PANE_VARIABLES
    ]
    lines = [
        f'[ "$1" = clean ] || exec /usr/bin/env -i {kept} /bin/sh "$0" clean',
        'command -p rm -f -- "$0"',
        *(f"command {line} 2>/dev/null" for line in exports),  # a shell has read-only variables
        f"cd {shlex.quote(cwd)} && exec {shlex.join(command)}",
    ]
    descriptor, path = tempfile.mkstemp(prefix="agent-hub-window-")
    with open(descriptor, "wb") as file:
        file.write(os.fsencode("\n".join(lines) + "\n"))
    return path


async def run(
    socket: str | None,
    *arguments: str,
    data: bytes | None = None,
    env: Mapping[str, str] | None = None,
) -> str:
    """Run tmux against a server, by default the user's own, and give what it prints.

    If the server ends meanwhile, tmux may succeed and print nothing.
    """
    command = [_program(), "-u", *(("-S", socket) if socket else ()), *arguments]
    return await _output_of(command, data, env)


async def _output_of(
    command: Sequence[str], data: bytes | None, env: Mapping[str, str] | None
) -> str:
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=DEVNULL if data is None else PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=env,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise Unavailable(f"{command[0]} is not on the daemon's PATH.") from None
    try:
        output, errors = await asyncio.wait_for(process.communicate(data), _TIMEOUT_SECONDS)
    except TimeoutError:
        process.kill()
        raise Unavailable("tmux did not answer.") from None
    if process.returncode:
        raise Conflict(f"tmux says: {one_line(errors.decode(errors='replace'))}")
    return output.decode(errors="replace")
