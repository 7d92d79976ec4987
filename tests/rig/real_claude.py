"""Drive the real Claude Code binary offline, as a person at a terminal would.

The binary is the one inside the claude-agent-sdk wheel. It gets a scratch home, an
environment of its own and `fake_anthropic` as its model, so nothing leaves loopback.
The interactive terminal runs under a private tmux server (Debian package `tmux`).

    with Rig(tmp_path) as rig:
        claude = rig.interactive()
        claude.prompt('SCRIPT: tool Bash {"command": "touch x"} ;; say done')
        claude.wait_for("Do you want to proceed")
        claude.keys("Enter")
"""

from __future__ import annotations

import importlib.util
import json
import os
import shlex
import subprocess
import time
import uuid
from pathlib import Path

from tests.rig import fake_anthropic

DUMMY_KEY = "offline-test-not-a-real-key"


def claude_binary() -> Path:
    spec = importlib.util.find_spec("claude_agent_sdk")
    if spec is None or spec.origin is None:
        raise RuntimeError("install claude-agent-sdk: its wheel holds the Claude Code binary")
    return Path(spec.origin).parent / "_bundled" / "claude"


class Terminal:
    """One interactive Claude Code process."""

    def __init__(self, tmux: list[str], name: str) -> None:
        self._tmux, self._name = tmux, name
        self.pid = int(self._run("display-message", "-p", "#{pane_pid}"))

    def _run(self, verb: str, *args: str) -> str:
        return subprocess.check_output([*self._tmux, verb, "-t", self._name, *args], text=True)

    def screen(self) -> str:
        return self._run("capture-pane", "-p")

    def keys(self, *keys: str) -> None:
        self._run("send-keys", *keys)

    def prompt(self, text: str) -> None:
        self.keys("-l", text)
        time.sleep(0.5)  # an Enter that follows at once counts as part of a paste
        self.keys("Enter")

    def choose(self, dialog: str, key: str = "Enter") -> None:
        """Press a key in a dialog until it closes: it ignores keys in its first moments."""
        self.wait_for(dialog)
        for _ in range(15):
            time.sleep(0.5)
            self.keys(key)
            for _ in range(30):
                if dialog not in self.screen():
                    return
                time.sleep(0.05)
        raise TimeoutError(f"{dialog!r} never left:\n{self.screen()}")

    def wait_for(self, text: str, seconds: float = 30) -> None:
        deadline = time.monotonic() + seconds
        while text not in (screen := self.screen()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{text!r} never appeared on:\n{screen}")
            time.sleep(0.05)


class Rig:
    """A scratch home, a project folder and the scripted model."""

    def __init__(self, root: Path) -> None:
        self.home, self.project = root / "home", root / "project"
        self.config = self.home / ".claude"
        self.config.mkdir(parents=True, exist_ok=True)
        self.project.mkdir(exist_ok=True)
        self._model = fake_anthropic.serve()
        self._tmux = ["tmux", "-L", f"rig-{uuid.uuid4().hex[:8]}", "-f", os.devnull]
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
        return subprocess.Popen(
            [str(claude_binary()), "-p", prompt, *args],
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )

    def interactive(self, *args: str, cwd: Path | None = None) -> Terminal:
        """Start it in the project, or in `cwd`, which must be the project's or be trusted."""
        name = uuid.uuid4().hex[:8]
        variables = [f"{key}={value}" for key, value in self.env.items()]
        words = [*variables, str(claude_binary()), "--permission-mode", "manual", *args]
        command = f'exec env -i TMUX="$TMUX" TMUX_PANE="$TMUX_PANE" {shlex.join(words)}'
        window = ["-d", "-s", name, "-x", "160", "-y", "50", "-c", str(cwd or self.project)]
        subprocess.run([*self._tmux, "-u", "new-session", *window, command], check=True)
        terminal = Terminal(self._tmux, name)
        terminal.wait_for("❯")
        return terminal

    def __enter__(self) -> Rig:
        return self

    def __exit__(self, *_: object) -> None:
        subprocess.run([*self._tmux, "kill-server"], stderr=subprocess.DEVNULL, check=False)
        self._model.shutdown()
