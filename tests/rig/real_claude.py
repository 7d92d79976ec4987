"""Drive the real Claude Code binary offline, as a person at a terminal would.

The binary is the one inside the claude-agent-sdk wheel. It gets a scratch home, an
environment of its own and `fake_anthropic` as its model, so nothing leaves loopback.

    with Rig(tmp_path) as rig:
        claude = rig.interactive()
        claude.prompt('SCRIPT: tool Bash {"command": "touch x"} ;; say done')
        claude.choose("Do you want to proceed")
"""

from __future__ import annotations

import importlib.util
import json
import os
import shlex
import subprocess
from pathlib import Path

import psutil

from tests.rig import binaries, fake_anthropic
from tests.rig.terminal import Terminal, Tmux

DUMMY_KEY = "offline-test-not-a-real-key"


def claude_binary() -> Path:
    if binaries.version("claude"):
        return binaries.binary("claude")
    spec = importlib.util.find_spec("claude_agent_sdk")
    if spec is None or spec.origin is None:
        raise RuntimeError("install claude-agent-sdk: its wheel holds the Claude Code binary")
    return Path(spec.origin).parent / "_bundled" / "claude"


class Rig:
    """A scratch home, a project folder and the scripted model."""

    def __init__(self, root: Path) -> None:
        self.home, self.project = root / "home", root / "project"
        self.config = self.home / ".claude"
        self.config.mkdir(parents=True, exist_ok=True)
        self.project.mkdir(exist_ok=True)
        self._model = fake_anthropic.serve()
        self._tmux = Tmux(root)
        self._children: list[subprocess.Popen[str]] = []
        self.env = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self._model.server_port}",
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        first_run_answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]], "rejected": []},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        (self.home / ".claude.json").write_text(json.dumps(first_run_answers))

    def headless(self, prompt: str, *args: str) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [str(claude_binary()), "-p", prompt, *args],
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._children.append(process)
        return process

    def interactive(self, *args: str, cwd: Path | None = None) -> Terminal:
        """Start it in the project, or in `cwd`, which must be the project's or be trusted."""
        command = [str(claude_binary()), "--permission-mode", "manual", *args]
        terminal = self._tmux.open(command, self.env, cwd or self.project)
        terminal.wait_for("❯")
        return terminal

    def in_shell(self, *prefix: str) -> Terminal:
        """Start it as a job of an interactive shell, which takes the terminal back at Ctrl+Z."""
        terminal = self._tmux.open(["bash", "--norc", "-i"], self.env, self.project)
        command = [*prefix, str(claude_binary()), "--permission-mode", "manual"]
        terminal.keys(shlex.join(command), "Enter")
        terminal.wait_for("❯")
        terminal.pid = psutil.Process(terminal.pid).children()[0].pid
        return terminal

    def __enter__(self) -> Rig:
        return self

    def __exit__(self, *_: object) -> None:
        self._tmux.close()
        for child in self._children:
            child.kill()
            child.wait()
        self._model.shutdown()
        self._model.server_close()
