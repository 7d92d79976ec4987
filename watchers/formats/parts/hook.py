"""What Gemini CLI's and Qwen Code's hook payloads have in common. Standard library only."""

import time

from agent_hub.watchers.formats.fields import Json, epoch
from agent_hub.watchers.hooks import ancestry, program
from agent_hub.watchers.hooks.event import HookEvent, Kind


def agent_pid() -> int | None:
    """Give the process that started the hook. One that outlives its agent is adopted by init."""
    first = next((p for p in ancestry.ancestors() if p.name not in ancestry.SHELLS), None)
    return first.pid if first and first.pid > 1 and first.name != "systemd" else None


def event_of(kind: Kind, payload: Json, *, names_process: bool = True) -> HookEvent:
    # The last hooks of an exit may run when the agent is gone.
    pid = agent_pid() if names_process and kind is not Kind.END else None
    at = epoch(payload.get("timestamp")) or time.time()
    event = program.read_event(kind, payload, at, ancestry.process_facts(pid))
    if kind is Kind.START:
        event.facts["source"] = event.data.get("source")
    return event
