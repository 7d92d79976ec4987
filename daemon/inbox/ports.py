"""How an adapter puts a terminal's dialogs in the inbox, if the agent's protocol reports them."""

from typing import Protocol

from agent_hub.daemon.inbox.questions import Decision, Need
from agent_hub.daemon.presence.agent import Agent


class OpenDialog(Protocol):
    async def __call__(
        self, agent: Agent, need: Need, *, key: str, asked_at: float
    ) -> Decision | None:
        """List a request until the user answers it here. None leaves it to the terminal.

        The caller cancels the call once the dialog has closed. `key` names the request within its
        session, so that its item keeps its id when the hub restarts.
        """


class DialogSource(Protocol):
    """An adapter's `dialogs`."""

    async def run(self, ask: OpenDialog) -> None:
        """Go on until cancelled. If it raises, it is run again after a pause."""
