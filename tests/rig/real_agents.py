"""Drive the real Copilot CLI, OpenCode, Gemini CLI, Qwen Code or pi, as a person would.

`fake_models` is the model. It and the agent share a network namespace that has loopback only, so
nothing depends on the agent honouring its offline settings. Files, pids and Unix sockets are the
host's, so the agent's hooks reach the hub by its socket, but not by its port.

    with AgentRig("copilot", hub) as rig:
        terminal = rig.interactive()
        terminal.prompt('SCRIPT: tool bash {"command": "touch x", "description": "t"}')
        terminal.choose("Do you want to run this command?")

The rig also puts the agent's command on the hub's PATH, for the sessions that the hub starts.
"""

import contextlib
import os
import re
import shlex
import subprocess
import sys

import psutil

from tests.rig import binaries, fake_models, offline
from tests.rig.hub import eventually
from tests.rig.terminal import Terminal, Tmux

# What the screen shows once the agent takes a prompt.
READY = {
    "copilot": "mock-model",
    "opencode": "mock-model",
    "gemini": "Type your message",
    "qwen": "Type your message",
    "pi": "mock-model",
}


class AgentRig:
    """The agent `name` on the HOME of `hub`, which need not have started."""

    def __init__(self, name, hub, env=None):
        self.name, self.home, self.project = name, hub.user_home, hub.project
        binary = binaries.binary(name)
        self._tmux = Tmux(hub.root)
        model = f"ip link set lo up && exec {shlex.join([sys.executable, fake_models.__file__])}"
        self._model = subprocess.Popen(
            ["unshare", "--map-root-user", "--net", "sh", "-c", model],
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = self._model.stdout.readline().strip()
        if not self.url:
            raise RuntimeError("The agents' tests need `ip`, `unshare` and user namespaces")
        self.env = hub.env | {"TERM": "xterm-256color", "SHELL": "/bin/bash"} | (env or {})
        self.program = self.home / "bin" / name
        self._install(binary, offline.AGENTS[name](self.home, self.url))

    def _install(self, binary, variables):
        """Write the command. It replaces itself with the agent, so it adds no process."""
        inside = ["nsenter", "-t", str(self._model.pid), "-U", "-n", "--preserve-credentials"]
        folders = shlex.quote(f"{binary.parent}:{binaries.binary('node').parent}")
        lines = [
            "#!/bin/sh",
            *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()),
            f'export PATH={folders}:"$PATH"',
            f'exec {shlex.join([*inside, str(binary)])} "$@"\n',
        ]
        self.program.parent.mkdir(exist_ok=True)
        self.program.write_text("\n".join(lines))
        self.program.chmod(0o755)

    def command(self, *args):
        return [str(self.program), *args]

    def interactive(self, *args, cwd=None, kind=Terminal, ready=None):
        """Start it in a tmux terminal, and wait until the screen matches `ready`."""
        terminal = self._tmux.open(self.command(*args), self.env, cwd or self.project, kind)
        pattern = re.compile(ready or READY[self.name])
        eventually(lambda: pattern.search(terminal.screen()), 180, terminal.screen)
        return terminal

    def run(self, *args, cwd=None):
        """Run it to its end with no terminal, and return its output."""
        done = subprocess.run(
            self.command(*args),
            cwd=cwd or self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def processes(self):
        """List every process in the rig's namespace, whoever started it, but for the model."""
        own = _network_of(self._model.pid)
        others = (each for each in psutil.process_iter() if each.pid != self._model.pid)
        return [each for each in others if own and _network_of(each.pid) == own]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux.close()
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._model.kill()
        self._model.communicate()


def _network_of(pid):
    try:
        return os.readlink(f"/proc/{pid}/ns/net")
    except OSError:
        return None
