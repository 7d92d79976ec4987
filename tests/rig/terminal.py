"""Terminals under a private tmux server (Debian package `tmux`), used as a person would."""

import os
import shlex
import subprocess
import time
import uuid

from tests.rig.hub import eventually


class Terminal:
    """One interactive program."""

    def __init__(self, tmux, name):
        self._tmux, self._name = tmux, name
        self.pid = int(self._run("display-message", "-p", "#{pane_pid}"))

    def _run(self, verb, *args):
        return subprocess.check_output([*self._tmux, verb, "-t", self._name, *args], text=True)

    def screen(self):
        return self._run("capture-pane", "-p")

    def keys(self, *keys):
        self._run("send-keys", *keys)

    def paste(self, text):
        self._run("set-buffer", "--", text)
        self._run("paste-buffer", "-p", "-d")

    def resize(self, columns, rows):
        self._run("resize-window", "-x", str(columns), "-y", str(rows))

    def copy_mode(self):
        self._run("copy-mode")

    def prompt(self, text):
        """Type a line. An Enter that is read along with its text would count as part of a paste."""

        def shown():
            return self._before_cursor().endswith(("".join(text.split())[-12:], "]"))

        self.keys("-l", text)
        eventually(shown, what=self.screen)  # a long one shows as [Pasted text #1]
        time.sleep(0.3)
        self.keys("Enter")

    def _before_cursor(self):
        x, y = map(int, self._run("display-message", "-p", "#{cursor_x} #{cursor_y}").split())
        lines = self.screen().split("\n")
        return "".join("".join([*lines[:y], lines[y][:x]]).split())

    def move_to(self, choice):
        """Press Down until this shows and stays.

        A dialog that has only just opened ignores the key, or shows the move and takes it back.
        """
        for _ in range(12):
            self.keys("Down")
            deadline = time.monotonic() + 5
            while choice not in self.screen() and time.monotonic() < deadline:
                time.sleep(0.05)
            time.sleep(1)  # nothing on the screen says that a move is final
            if choice in self.screen():
                return
        raise AssertionError(f"{choice!r} never came:\n{self.screen()}")

    def choose(self, dialog, key="Enter"):
        """Press a key in a dialog, and wait until it closes.

        A dialog ignores keys for its first half second. A second press comes only after a long
        wait, as one that follows a slow first one would land in whatever comes next.
        """
        self.wait_for(dialog)
        for _ in range(3):
            time.sleep(1)
            self.keys(key)
            deadline = time.monotonic() + 15
            while time.monotonic() < deadline:
                if dialog not in self.screen():
                    return
                time.sleep(0.05)
        raise AssertionError(f"{dialog!r} never left:\n{self.screen()}")

    def wait_for(self, text, seconds=60):
        eventually(lambda: text in self.screen(), seconds, lambda: f"{text!r} on\n{self.screen()}")

    def wait_without(self, text):
        eventually(lambda: text not in self.screen(), what=lambda: f"no {text!r}\n{self.screen()}")


class Tmux:
    def __init__(self, folder):
        """The server's socket goes into `folder`."""
        socket = folder / f"tmux-{uuid.uuid4().hex[:8]}"
        self._command = ["tmux", "-S", str(socket), "-f", os.devnull]

    def open(self, command, env, cwd, kind=Terminal):
        """Run a command with `env` alone, but for the variables by which the hub finds its pane."""
        name = uuid.uuid4().hex[:8]
        words = shlex.join([*(f"{key}={value}" for key, value in env.items()), *command])
        line = f'exec env -i TMUX="$TMUX" TMUX_PANE="$TMUX_PANE" {words}'
        window = ["new-session", "-d", "-s", name, "-x", "160", "-y", "50", "-c", str(cwd), line]
        # A server that left with its last terminal could take the next one's request with it.
        stay = ["set-option", "-s", "exit-empty", "off"]
        subprocess.run([*self._command, "-u", *window, ";", *stay], check=True)
        return kind(self._command, name)

    def close(self):
        subprocess.run([*self._command, "kill-server"], stderr=subprocess.DEVNULL, check=False)
