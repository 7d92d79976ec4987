"""The PermissionRequest hook that puts a terminal's dialog in the inbox, and waits for the answer.

Run as `python -m agent_hub.watchers.agents.claude.answer_hook SOCKET`. Standard library only.

Printing nothing leaves the decision to the terminal, and that is what every failure does: no
daemon, or a reply that makes no sense.
"""

import contextlib
import json
import os
import sys
import time

from agent_hub.watchers.agents.claude.dialogs import describe, hook_verdict
from agent_hub.watchers.agents.claude.suggestions import in_words
from agent_hub.watchers.hooks.answering import MAX_BYTES, wait_for_decision


def main() -> None:
    asked_at = time.time()
    payload = json.loads(sys.stdin.buffer.read(MAX_BYTES))
    # A headless run shows no dialog and would stall here. The hub's own chats ask directly.
    if os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk-"):
        return
    tool_input, offered = payload["tool_input"], payload.get("permission_suggestions")
    body = {
        "session": payload["session_id"],
        "asked_at": asked_at,
        "need": describe(
            payload["tool_name"], tool_input, payload.get("agent_id"), in_words(offered)
        ),
    }
    # A subagent's dialog may stay hidden while its hook runs, so that hook waits for no restart.
    agent_pid = None if payload.get("agent_id") else os.environ.get("CLAUDE_PID")
    if decision := wait_for_decision(sys.argv[1], body, agent_pid):
        answer = hook_verdict(payload["tool_name"], tool_input, decision, offered)
        output = {"hookEventName": "PermissionRequest", "decision": answer}
        print(json.dumps({"hookSpecificOutput": output}))


if __name__ == "__main__":
    with contextlib.suppress(Exception, KeyboardInterrupt):
        main()
