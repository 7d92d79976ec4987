"""Finding the hub on the other machine: a script for its `sh`, and the reading of the answer."""

import shlex
from dataclasses import dataclass

from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.machines.link import LinkDown
from agent_hub.watchers.links.ssh.problems import last_words
from agent_hub.watchers.links.ssh.target import Target

# Start-up files may print anything, so the answer stands between these lines.
BEGIN, END = "agent-hub-answer-begins", "agent-hub-answer-ends"
_RUNNING, _NO_SUCH_SUBCOMMAND, _STOPPED, _NO_PROGRAM = "0", "2", "3", "127"

# A login without a terminal often has no ~/.local/bin on its PATH. The usual places of the socket
# serve for a release that has no `machine socket`, and for a hub that runs from a checkout.
_SCRIPT = """
program={program}
[ -n "$program" ] || program=$(command -v agent-hub) || program=$HOME/.local/bin/agent-hub
usual=${{XDG_DATA_HOME:-$HOME/.local/share}}/agent-hub
[ -d "$usual" ] || usual="$HOME/Library/Application Support/agent-hub"
usual=${{AGENT_HUB_HOME:-$usual}}/hub.sock
[ -S "$usual" ] || usual=
said=$("$program" machine socket 2>&1 </dev/null)
printf '\\n%s\\n' {begin}"
$?
$program
$usual
$said
"{end}
"""


@dataclass(frozen=True, slots=True)
class HubLocation:
    program: str
    socket: str
    # None where its command can't tell.
    running: bool | None


def script(target: Target) -> bytes:
    given = target.command or ""
    program = f'"$HOME"/{shlex.quote(given[2:])}' if given[:2] == "~/" else shlex.quote(given)
    return _SCRIPT.format(program=program, begin=BEGIN, end=END).encode()


def read_answer(target: Target, lines: list[str]) -> HubLocation:
    """`lines` are those between BEGIN and END. Raises LinkDown if they name no socket."""
    code, program, usual, *said = [*lines, "", "", ""]
    host, program = target.destination, one_line(program, 300)
    named = [line for line in said if line.startswith("/") and line.endswith("/hub.sock")]
    if code in (_RUNNING, _STOPPED) and named:
        return HubLocation(program, named[-1], code == _RUNNING)
    if usual and (code == _NO_SUCH_SUBCOMMAND or (code == _NO_PROGRAM and not target.command)):
        return HubLocation(program, usual, None)
    if code == _NO_PROGRAM:
        places = f"at {program}" if target.command else "on the PATH or in ~/.local/bin"
        raise LinkDown(
            f"{host} has no agent-hub {places}. Install it there with `make install` and "
            "`agent-hub setup`, or give its path with `agent-hub machine add --command PATH`."
        )
    if code == _NO_SUCH_SUBCOMMAND:
        raise LinkDown(
            f"The agent-hub on {host} is too old to say where its hub is. Upgrade it there with "
            f"`make install`, then run `{target.login_hint(program, 'service', 'install')}`."
        )
    complaint = last_words("\n".join(said))
    raise LinkDown(
        f"{program} fails on {host}. {complaint}Try `{target.login_hint(program, 'doctor')}`."
    )


def why_silent(target: Target, hub: HubLocation) -> LinkDown:
    """Explain why a connection to the hub's socket was not taken."""
    host = target.destination
    if hub.running:
        return LinkDown(
            f"The hub on {host} runs, but its sshd does not forward the hub's socket. It needs "
            "AllowTcpForwarding and AllowStreamLocalForwarding, and a key that may forward."
        )
    folder = one_line(hub.socket.rpartition("/")[0], 300)
    return LinkDown(
        f"No hub runs on {host} for {folder}. "
        f"Start it with `{target.login_hint(hub.program, 'service', 'install')}`."
    )
