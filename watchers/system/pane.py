"""Reading a tmux pane, and typing into it only while it still is as it was read."""

import contextlib
import re
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from agent_hub.daemon.control.screen import Capture
from agent_hub.daemon.core.errors import Conflict, HubError
from agent_hub.daemon.presence.agent import Terminal
from agent_hub.watchers.system import tmux

# If any of these has changed since a pane was read, tmux itself drops the keys.
_GUARDED = ("cursor_x", "cursor_y", "pane_pid", "pane_in_mode", "pane_synchronized", "alternate_on")
_FIELDS = (*_GUARDED, "pane_input_off", "pane_dead", "pane_tty", "pane_current_command")
_ESCAPE = re.compile(r"\x1b\[([0-9;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x0e\x0f]")
# tmux gives a client's last key in whole seconds.
_TYPING_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Pane:
    """A pane at one moment."""

    terminal: Terminal
    capture: Capture
    fields: dict[str, str]
    # Somebody who looks at this pane has just pressed a key, which may not show yet.
    in_use: bool

    @property
    def tty(self) -> str:
        return self.fields["pane_tty"]

    def obstacle(self) -> str | None:
        """Say why keys would not reach this pane's program, and it alone."""
        if self.fields["pane_in_mode"] != "0":
            return "Its tmux pane is in copy mode. Press q there to leave it."
        if self.fields["pane_synchronized"] == "1":
            return "Its tmux pane has `synchronize-panes` on, so keys would reach other panes too."
        if "1" in (self.fields["pane_input_off"], self.fields["pane_dead"]):
            return "Its tmux pane takes no input."
        return None

    async def paste(self, text: str) -> bool:
        """Paste a text, in brackets. Give False, with nothing typed, if the pane has changed."""
        buffer, pasted = f"agent-hub-{uuid.uuid4().hex}", False
        try:
            paste = self._guarded(f"paste-buffer -p -r -d -b {buffer} -t {self.terminal.pane}")
            load = ("load-buffer", "-b", buffer, "-", ";")
            pasted = bool(await tmux.run(self.terminal.socket, *load, *paste, data=text.encode()))
        finally:
            if not pasted:
                with contextlib.suppress(HubError):
                    await tmux.run(self.terminal.socket, "delete-buffer", "-b", buffer)
        return pasted

    async def press(self, keys: Sequence[str]) -> bool:
        """Press keys. Give False, with nothing typed, if the pane has changed."""
        press = self._guarded(f"send-keys -t {self.terminal.pane} {' '.join(keys)}")
        return bool(await tmux.run(self.terminal.socket, *press))

    def _guarded(self, command: str) -> list[str]:
        """Have the tmux server compare and type in one step, so that no output comes in between."""
        then = f"{command} ; display-message -p typed"
        return ["if-shell", "-F", "-t", self.terminal.pane, self._unchanged(), then]

    def _unchanged(self) -> str:
        names = (*_GUARDED, "pane_current_command")
        literal = {name: re.sub(r"([#,}])", r"#\1", self.fields[name]) for name in names}
        tests = [f"#{{==:#{{{name}}},{value}}}" for name, value in literal.items()]
        return reduce(lambda left, right: f"#{{&&:{left},{right}}}", tests)


async def read_pane(terminal: Terminal) -> Pane:
    pane = terminal.pane
    said = await tmux.run(
        terminal.socket,
        *("list-clients", "-F", "#{pane_id} #{client_activity}", ";"),
        *("display-message", "-p", "-t", pane, "|" + "|".join(f"#{{{f}}}" for f in _FIELDS), ";"),
        *("capture-pane", "-p", "-e", "-t", pane),
    )
    clients, _, rest = said.partition("|")
    header, _, screen = rest.partition("\n")
    fields = dict(zip(_FIELDS, header.split("|", len(_FIELDS) - 1), strict=False))
    if not fields.get("cursor_x", "").isdecimal():
        raise Conflict("Its tmux pane has closed.")
    capture = Capture(
        lines=_ESCAPE.sub("", screen).split("\n"),
        bright_lines=_without_faint(screen).split("\n"),
        cursor_x=int(fields["cursor_x"]),
        cursor_y=int(fields["cursor_y"]),
    )
    activity = (line.partition(" ") for line in clients.splitlines())
    in_use = any(
        shown == pane and time.time() - int(at) < _TYPING_SECONDS for shown, _, at in activity
    )
    return Pane(terminal, capture, fields, in_use)


def _without_faint(screen: str) -> str:
    """Drop the escapes of a captured screen, and blank the text that they make faint."""
    kept, faint = [], False
    for index, piece in enumerate(_ESCAPE.split(screen)):
        if index % 2 == 0:
            kept.append(re.sub(r"[^\n]", " ", piece) if faint else piece)
        elif piece is not None:
            # The numbers within a colour are no attributes.
            for code in re.sub(r"\b[345]8;(5;\d+|2;\d+;\d+;\d+)", "colour", piece).split(";"):
                faint = code == "2" or (faint and code not in ("", "0", "22"))
    return "".join(kept)
