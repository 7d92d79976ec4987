"""The `permissionRequest` hook that puts a call in the inbox, and waits for the answer.

Run as `python -m agent_hub.watchers.agents.copilot.answer_hook SOCKET`. Standard library only.

Copilot runs it before its own rules, and shows no dialog until it ends. Printing nothing leaves the
call to those rules and that dialog, and that is what every failure does, and a wait that runs out.
"""

import contextlib
import json
import os
import signal
import sys
import time
from pathlib import Path

from agent_hub.daemon.core.text import one_line, scrub
from agent_hub.watchers.formats.fields import Json, mapping, string
from agent_hub.watchers.hooks import journal
from agent_hub.watchers.hooks.answering import MAX_BYTES, wait_for_decision

WAIT_SECONDS = 60
# With one of these, Copilot asks nobody, or asks another program than its terminal.
_NO_DIALOG = {"--yolo", "--allow-all", "--allow-all-tools", "--acp", "--prompt", "-p"}


def holds_folder(socket: Path | str) -> Path:
    """A waiting hook keeps a file here, as Copilot's own records don't show that it waits."""
    return Path(socket).with_name("copilot-holds")


def main() -> None:
    socket, asked_at = sys.argv[1], time.time()
    payload = json.loads(sys.stdin.buffer.read(MAX_BYTES))
    session = journal.check_name("session id", payload["sessionId"])
    if not os.path.exists(socket) or _shows_no_dialog():
        return
    hold = holds_folder(socket) / f"{session}.{os.getpid()}"
    hold.parent.mkdir(exist_ok=True)
    for signum in (signal.SIGALRM, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signum, lambda *_: sys.exit())
    signal.alarm(WAIT_SECONDS)
    try:
        hold.touch()
        request = {"session": session, "asked_at": asked_at, "need": _need(payload)}
        decision = wait_for_decision(socket, request, None)
    finally:
        hold.unlink(missing_ok=True)
    if decision.get("allow") is True:
        print(json.dumps({"behavior": "allow"}))
    elif decision:
        message = decision.get("message") or "The user said no."
        print(json.dumps({"behavior": "deny", "message": message}))


def _need(payload: Json) -> Json:
    name, arguments = scrub(payload["toolName"]), scrub(mapping(payload.get("toolInput")))
    keys = ("command", "file_path", "path", "url")
    main_argument = next(filter(None, (string(arguments.get(key)) for key in keys)), None)
    summary = f"{name}: {main_argument}" if main_argument else name
    return {"tool_name": name, "tool_input": arguments, "summary": one_line(summary)}


def _shows_no_dialog() -> bool:
    if os.environ.get("COPILOT_ALLOW_ALL") == "true":
        return True
    with contextlib.suppress(OSError):
        line = Path(f"/proc/{os.environ.get('COPILOT_LOADER_PID')}/cmdline").read_bytes()
        return any(word.partition("=")[0] in _NO_DIALOG for word in os.fsdecode(line).split("\0"))
    return False


if __name__ == "__main__":
    with contextlib.suppress(Exception, KeyboardInterrupt):
        main()
