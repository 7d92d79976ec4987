"""The PermissionRequest hook that puts a request in the inbox, and waits for the answer.

Run as `python -m agent_hub.watchers.agents.qwen.answer_hook SOCKET`. Standard library only.

Qwen shows no dialog while it waits. Printing nothing lets the dialog open, and that is what every
failure does. So this hook does not wait for a daemon that has stopped.
"""

import contextlib
import json
import os
import sys
import time

from agent_hub.daemon.core.text import scrub
from agent_hub.watchers.agents.qwen.tools import REFUSAL, category_of
from agent_hub.watchers.formats.fields import Json, mapping
from agent_hub.watchers.formats.parts.content import describe_call
from agent_hub.watchers.formats.parts.hook import agent_pid
from agent_hub.watchers.hooks.answering import MAX_BYTES, wait_for_decision
from agent_hub.watchers.system.files import read_text


def main() -> None:
    asked_at = time.time()
    payload = scrub(json.loads(sys.stdin.buffer.read(MAX_BYTES)))
    name, arguments = payload["tool_name"], payload["tool_input"]
    # Qwen takes no answer to a question or a plan from a hook.
    if category_of(name) in ("question", "plan") or not _is_in_terminal(payload):
        return
    need = {
        "tool_name": name,
        "tool_input": arguments,
        "summary": describe_call(name, arguments),
        "subagent": payload.get("agent_id"),
    }
    request = {"session": payload["session_id"], "asked_at": asked_at, "need": need}
    if decision := wait_for_decision(sys.argv[1], request, None):
        denial = {
            "behavior": "deny",
            "message": f"{REFUSAL} {decision.get('message') or ''}".strip(),
        }
        answer = {"behavior": "allow"} if decision.get("allow") is True else denial
        output = {"hookEventName": "PermissionRequest", "decision": answer}
        print(json.dumps({"hookSpecificOutput": output}))


def _is_in_terminal(payload: Json) -> bool:
    """A run without a terminal would stall here, and an editor or a hub chat asks by itself."""
    home = payload["transcript_path"].rpartition("/projects/")[0]
    text = read_text(os.path.join(home, "sessions", f"{agent_pid()}.json"), MAX_BYTES)
    return mapping(json.loads(text)).get("kind") == "tui"


if __name__ == "__main__":
    with contextlib.suppress(Exception, KeyboardInterrupt):
        main()
