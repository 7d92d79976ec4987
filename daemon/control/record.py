"""Looking for a prompt in the agent's own record, which alone proves that it was delivered."""

import contextlib
from collections.abc import Awaitable, Callable, Sequence

from agent_hub.daemon.control.screen import visible
from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.history.chat import Message, Notice, NoticeKind, Text, Window
from agent_hub.daemon.history.model import ChatPage

# An agent may change a long text further on, as by cutting it.
_COMPARED_CHARS = 2000
# Some records cut their times to whole seconds.
_TIME_SLACK = 1.0
_MAX_PAGES = 20
# In place of a cursor: only its time can show that a message is new.
BY_TIME = ""


class AgentRecords:
    def __init__(self, read: Callable[[str, Window], Awaitable[ChatPage]]) -> None:
        self._read = read

    async def end(self, session_id: str) -> str | None:
        """Give the cursor after which the next message will stand. None if there is no record."""
        with contextlib.suppress(HubError):
            return (await self._read(session_id, Window(limit=1))).after
        return None

    async def from_prompt(
        self, session_id: str, text: str, *, cursor: str | None, since: float
    ) -> list[Message]:
        """Give the first message past `cursor` that holds the text, and the messages after it."""
        wanted = visible(text)[:_COMPARED_CHARS]
        messages = await self._after(session_id, cursor or None)
        for index, message in enumerate(messages):
            recent = cursor != BY_TIME if message.ts is None else message.ts >= since - _TIME_SLACK
            if recent and (said := prompt_in(message)) and wanted in visible(said):
                return messages[index:]
        return []

    async def last_prompt(self, session_id: str) -> str | None:
        """Give the latest prompt, if it is among the last few messages."""
        with contextlib.suppress(HubError):
            page = await self._read(session_id, Window(limit=4))
            return next(filter(None, map(prompt_in, reversed(page.messages))), None)
        return None

    async def _after(self, session_id: str, cursor: str | None) -> list[Message]:
        messages: list[Message] = []
        with contextlib.suppress(HubError):
            for _ in range(_MAX_PAGES):
                page = await self._read(session_id, Window(after=cursor, rewound=cursor is None))
                messages += page.messages
                if not page.has_newer:
                    break
                cursor = page.after
        return messages


def prompt_in(message: Message) -> str:
    """Give the prompt in a message, whether the user or another agent sent it."""
    kinds = (NoticeKind.COMMAND, NoticeKind.NOTIFICATION)
    return "\n".join(
        block.text
        for block in message.blocks
        if (isinstance(block, Text) and message.role == "user")
        or (isinstance(block, Notice) and block.kind in kinds and block.ends is None)
    )


def reply_in(messages: Sequence[Message]) -> tuple[str | None, bool]:
    """Give the last reply in the turn that the first message opens, and whether it has ended."""
    reply = None
    for message in messages[1:]:
        if message.role == "assistant":
            said = [block.text for block in message.blocks if isinstance(block, Text)]
            reply = "\n\n".join(said) or reply
            if message.ends_turn:
                return reply, True
        for block in message.blocks:
            if isinstance(block, Notice) and block.kind is NoticeKind.COMMAND_OUTPUT:
                reply = block.text or reply
            if isinstance(block, Notice) and block.kind is NoticeKind.INTERRUPT:
                return reply, True
    return reply, False
