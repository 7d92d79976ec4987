"""Claude Code's inbox socket. The model is told that a message comes from another session."""

import asyncio
import contextlib
import json

from agent_hub.watchers.agents.claude.addresses import SessionAddresses
from agent_hub.watchers.sdk import AdapterContext, Agent, Conflict, deadline

_WRITE_SECONDS = 5.0


class ClaudePeerInbox:
    def __init__(self, context: AdapterContext) -> None:
        self._clock, self._addresses = context.clock, SessionAddresses(context)

    def reaches(self, agent: Agent) -> bool:
        return self._socket(agent) is not None

    async def post(self, agent: Agent, text: str) -> None:
        line = json.dumps({"type": "user", "message": {"role": "user", "content": text}})
        try:
            async with deadline(self._clock, _WRITE_SECONDS):
                _, writer = await asyncio.open_unix_connection(self._socket(agent))
                with contextlib.closing(writer):
                    writer.write(f"{line}\n".encode())
                await writer.wait_closed()
        except OSError as error:
            why = error.strerror or "it did not answer"
            raise Conflict(f"Its inbox did not take the message: {why}.") from None

    def _socket(self, agent: Agent) -> str | None:
        address = self._addresses.of(agent)
        return address.inbox_socket if address else None
