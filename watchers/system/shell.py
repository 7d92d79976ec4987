"""The environment that a program would have in the user's terminal."""

import asyncio
import json
import logging
import os
import pwd
import shlex
import signal
import sys
import tempfile

from agent_hub.daemon.core.errors import HubError
from agent_hub.watchers.system.files import read_bytes
from agent_hub.watchers.system.programs import signal_group

_SHELL_SECONDS = 10.0
_DUMP = "import json, os, sys; json.dump(dict(os.environ), open(sys.argv[1], 'w'))"
# These describe the daemon's own process: its service, and the pane in which it was started.
_NOT_PASSED_ON = frozenset(
    {"NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC", "SYSTEMD_EXEC_PID", "TMUX", "TMUX_PANE"}
)
log = logging.getLogger(__name__)


async def user_environment() -> dict[str, str]:
    """Give the daemon's own environment. Under a service, the login shell's fills it in.

    A service manager reads no profile, so its PATH lacks what the user installed.
    """
    env = {key: value for key, value in os.environ.items() if key not in _NOT_PASSED_ON}
    if "TERM" in env and os.environ.get("SYSTEMD_EXEC_PID") != str(os.getpid()):
        return env
    login = await _login_environment(env)
    folders = f"{login.get('PATH', '')}:{env.get('PATH', os.defpath)}".split(":")
    # The hub's own variables would lead a chat's hooks and tools to another daemon.
    login = {
        key: value
        for key, value in login.items()
        if key not in _NOT_PASSED_ON and not key.startswith(("AGENT_HUB_", "XDG_"))
    }
    return login | env | {"PATH": ":".join(dict.fromkeys(filter(None, folders)))}


async def _login_environment(env: dict[str, str]) -> dict[str, str]:
    # A profile may print anything, and may leave a program running that holds a pipe open.
    try:
        shell = env.get("SHELL") or pwd.getpwuid(os.getuid()).pw_shell
        with tempfile.NamedTemporaryFile(prefix="agent-hub-env-") as dump:
            command = shlex.join([sys.executable, "-I", "-c", _DUMP, dump.name])
            await run_quietly([shell, "-l", "-i", "-c", command], env, _SHELL_SECONDS)
            return dict(json.loads(read_bytes(dump.name, 1024 * 1024)))
    except (OSError, KeyError, ValueError, HubError) as error:
        log.warning("The login shell gave no environment, so chats get the daemon's: %r", error)
        return {}


async def run_quietly(
    command: list[str], env: dict[str, str], seconds: float, data: bytes = b""
) -> int:
    """Run a program with `data` as its input, and give its exit status.

    Raises OSError; after `seconds`, that is TimeoutError, and the program's group is killed.
    """
    process = await asyncio.create_subprocess_exec(
        *command,
        env=env,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin
    try:
        process.stdin.write(data)
        process.stdin.close()
        return await asyncio.wait_for(process.wait(), seconds)
    finally:
        if process.returncode is None:
            signal_group(process.pid, signal.SIGKILL)
