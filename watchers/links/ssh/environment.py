"""The environment in which the hub runs ssh."""

import contextlib
import os
import shutil
import socket

from agent_hub.watchers.links.ssh.programs import run


async def ssh_environment(agent_socket: str | None) -> dict[str, str]:
    """Give the daemon's environment with an ssh-agent that answers, and with no way to prompt.

    A service often starts without SSH_AUTH_SOCK. `agent_socket` is that of the terminal in which
    the machine was added. Once it is gone, the service manager may know a newer one.
    """
    # BatchMode does not reach the ssh of a jump host, which would ask in a window.
    env = os.environ | {"SSH_ASKPASS_REQUIRE": "never", "SSH_ASKPASS": "false"}
    agent = next(filter(listens, (agent_socket, env.get("SSH_AUTH_SOCK"))), None)
    if agent := agent or await _agent_of_service_manager():
        env["SSH_AUTH_SOCK"] = agent
    return env


def listens(path: str | None) -> bool:
    """Tell whether a Unix socket takes connections."""
    with contextlib.suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as connection:
        connection.setblocking(False)
        return bool(path) and connection.connect_ex(path or "") == 0
    return False


async def _agent_of_service_manager() -> str | None:
    # systemd sets INVOCATION_ID for a service. launchd gives its jobs the agent by itself.
    if "INVOCATION_ID" not in os.environ or not shutil.which("systemctl"):
        return None
    done = await run(["systemctl", "--user", "show-environment"], os.environ)
    variables = dict(line.partition("=")[::2] for line in done.lines)
    return variables.get("SSH_AUTH_SOCK")
