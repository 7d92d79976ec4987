"""Opening windows and typing into panes, with a real tmux and a program that logs its input."""

import asyncio
import os
import pty
import subprocess

import pytest

from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.presence.agent import Terminal
from agent_hub.watchers.launch.start_windows import TmuxStartWindows
from agent_hub.watchers.system import tmux
from agent_hub.watchers.system.foreground import terminal_role
from agent_hub.watchers.system.pane import read_pane
from tests.rig.hub import Hub, eventually
from tests.rig.launching import install

# It logs each key. Once the file `ask` is there, it prints a question, which moves the cursor.
LOGGER = r"""
stty raw -echo; printf '> \033[2mhint\033[0m \033[38;5;2mgreen\033[0m'
(while [ ! -e ask ]; do sleep 0.02; done; printf '\r\nAllow?') &
exec cat > keys
"""


@pytest.fixture
def env(unstarted_hub, own_tmux):
    return unstarted_hub.env


def test_a_window_gets_its_words_folder_and_environment_unchanged(env, root):
    folder = root / "a #{pane_id} 'folder';"
    folder.mkdir()
    words = ["ends with;", "$(touch made) `id` \"'\n" * 4000]
    report = (
        'printf "%s|" "$PWD" "$ONLY" "$TMUX_PANE" "$@" > "$ONLY.tmp"; mv "$ONLY.tmp" "$ONLY"; cat'
    )

    async def open_two():
        command = ["sh", "-c", report, "sh", *words]
        return await asyncio.gather(
            *(
                tmux.open_window(command, cwd=str(folder), env=env | {"ONLY": name}, name="#(id);")
                for name in ("one", "two")
            )
        )

    for name, window in zip(("one", "two"), asyncio.run(open_two()), strict=True):
        eventually((folder / name).exists)
        expected = [str(folder), name, window.terminal.pane, *words, ""]
        assert (folder / name).read_text() == "|".join(expected)
    with pytest.raises(Conflict, match="no-such-agent is not on the PATH"):
        asyncio.run(tmux.open_window(["no-such-agent"], cwd=str(root), env=env, name="x"))


def test_nothing_is_typed_into_a_pane_that_has_changed_since_it_was_read(env, root):
    run = asyncio.run
    window = run(tmux.open_window(["sh", "-c", LOGGER], cwd=str(root), env=env, name="logger"))
    socket, target = window.terminal.socket, ("-t", window.terminal.pane)

    def pane_showing(text):
        def look():
            pane = run(read_pane(window.terminal))
            return (
                pane.fields["pane_current_command"] == "cat" and text in pane.capture.lines and pane
            )

        return eventually(look)

    before = pane_showing("> hint green")
    assert before.capture.bright_lines[0] == ">      green"
    for portable in (False, True):
        assert run(terminal_role(window.pid, before.tty, portable=portable)) == (True, True)
        assert not run(terminal_role(os.getpid(), before.tty, portable=portable))[0]
    assert run(before.paste("first"))

    (root / "ask").touch()
    after = pane_showing("Allow?")
    assert not run(before.paste("y"))
    assert not run(before.press(["Enter"]))
    assert run(tmux.run(socket, "list-buffers")) == ""
    run(tmux.run(socket, "set-option", "-w", *target, "synchronize-panes", "on"))
    assert not run(after.press(["Enter"]))
    assert "synchronize-panes" in run(read_pane(window.terminal)).obstacle()
    run(tmux.run(socket, "set-option", "-w", *target, "synchronize-panes", "off"))
    assert run(after.press(["."]))
    assert (
        eventually(lambda: (keys := (root / "keys").read_text()).endswith(".") and keys) == "first."
    )

    assert not after.in_use
    keyboard, screen = pty.openpty()
    attach = ["tmux", "-S", socket, "attach-session"]
    with subprocess.Popen(attach, stdin=screen, stdout=screen, env=env | {"TERM": "xterm"}) as user:
        eventually(lambda: os.write(keyboard, b"x") and run(read_pane(window.terminal)).in_use)
        user.kill()
    os.close(keyboard)
    os.close(screen)


def test_under_a_systemd_unit_the_server_starts_in_a_scope_of_its_own(env, root, monkeypatch):
    """`tests/bench/service.py` does this with a live systemd, which needs root."""
    install(
        Hub(root), "systemd-run", ["sh", "-c", 'echo "$@" > "$0"; exec /bin/sh', root / "asked"]
    )
    monkeypatch.setattr(tmux, "in_user_service", lambda: True)
    window = asyncio.run(tmux.open_window(["cat"], cwd=str(root), env=env, name="$HOME's"))
    assert (root / "asked").read_text() == "--user --scope --quiet --collect /bin/sh\n"
    name = ("display-message", "-p", "-t", window.terminal.pane, "#{window_name}")
    assert asyncio.run(tmux.run(window.terminal.socket, *name)).replace("\\", "") == "$HOME's\n"


async def test_the_empty_answer_of_a_server_that_is_ending_counts_as_a_closed_window(
    tmp_path, monkeypatch
):
    (tmp_path / "tmux").write_text("#!/bin/sh\n")
    (tmp_path / "tmux").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    terminal = Terminal(pane="%0", socket=str(tmp_path / "socket"))
    assert await TmuxStartWindows(queue=None).look(terminal) is None
    with pytest.raises(Conflict, match="has closed"):
        await read_pane(terminal)
    with pytest.raises(Conflict, match="server ended"):
        await tmux.open_window(["true"], cwd="/", env=dict(os.environ), name="late")
