"""Keeps a prompt from being taken as one of its agent's commands."""

from agent_hub.daemon.control.runtime import abilities_of
from agent_hub.daemon.control.screen import visible
from agent_hub.watchers.adapters import RUNTIME, SCREEN, Adapters


def escape(adapters: Adapters, agent: str, text: str) -> str:
    if screen := adapters.working_part(agent, SCREEN):
        return screen.as_plain_text(text)
    return f"\\{text}" if visible(text).startswith(("/", "!")) else text


def escape_for_chat(adapters: Adapters, agent: str, text: str) -> str:
    """Leave the text as it is if the agent's hub chats take no commands."""
    runtime = adapters.working_part(agent, RUNTIME)
    return text if runtime and abilities_of(runtime).verbatim else escape(adapters, agent, text)
