"""Builds the command that starts an agent in a terminal, from its manifest's `start`."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Mapping

from agent_hub.daemon.control.runs import Role
from agent_hub.daemon.control.services import RunServices
from agent_hub.daemon.core.errors import Conflict, Invalid, TooLarge
from agent_hub.daemon.core.text import one_line, printable
from agent_hub.daemon.launch.model import AgentChoice
from agent_hub.daemon.launch.ports import AgentCommand, Assignment, NewSession
from agent_hub.watchers.adapters import SESSION_MAKER, Adapters
from agent_hub.watchers.control.plain_text import escape, escape_for_chat
from agent_hub.watchers.manifest import Manifest
from agent_hub.watchers.system import tmux

# A prompt becomes one argument of a command, which Linux limits to 128 KiB.
MAX_PROMPT_BYTES = 128_000
_PLACEHOLDER = re.compile(r"\{(id|model|title|role|tool|mcp|prompt)\}")


class ManifestCommands:
    def __init__(self, adapters: Adapters, services: RunServices) -> None:
        self._adapters, self._services = adapters, services
        # The PATH as it was last read. Under a service, reading it takes a login shell.
        self._path: str | None = None

    def label(self, agent: str) -> str:
        adapter = self._adapters.by_id.get(agent)
        return adapter.manifest.label if adapter else agent

    async def choices(self) -> list[AgentChoice]:
        """List the agents, and first those that have been used on this machine."""
        path, present = self._path or await self._read_path(), self._adapters.present
        return [
            AgentChoice(
                id=manifest.id,
                label=manifest.label,
                no_terminal=_why_no_terminal(manifest, path),
                no_headless=None if manifest.runtime else "Its adapter can't run a hub chat.",
            )
            for manifest in sorted(self._adapters.manifests(), key=lambda m: m.id not in present)
        ]

    async def choose(self, agent: str | None) -> str:
        await self._read_path()
        choices = await self.choices()
        named = [each for each in choices if agent is None or each.id == agent.lower()]
        if not named:
            known = ", ".join(each.id for each in choices)
            raise Invalid(f"There is no agent {one_line(agent or '', 80)!r}. There are: {known}.")
        chosen = min(named, key=lambda each: bool(each.no_terminal))
        if chosen.no_terminal:
            other_way = "" if chosen.no_headless else " Or run it headless, as a hub chat."
            raise Conflict(f"{chosen.no_terminal}{other_way}")
        return chosen.id

    def check_prompt(self, prompt: str, role: Role | None) -> None:
        size = len(printable(prompt).encode()) + (len(role.text.encode()) if role else 0)
        if size > MAX_PROMPT_BYTES:
            raise TooLarge(
                f"The first prompt has {size:,} bytes, and an agent in a terminal takes at most "
                f"{MAX_PROMPT_BYTES:,}. Put the text in a file and name that, or run it headless."
            )

    async def command(self, agent: str, cwd: str, assignment: Assignment) -> AgentCommand:
        prompt, role, model = assignment.prompt, assignment.role, assignment.model
        title = assignment.title
        adapter = self._adapters.by_id[agent]
        manifest, start = adapter.manifest, adapter.manifest.start
        assert start is not None
        if model and not start.model:
            raise Conflict(f"The hub can't choose the model of {manifest.label} in a terminal.")
        env = adapter.without_session(await self._services.environment())
        env.pop(manifest.home_variable or "", None)  # a login shell's may be one that isn't watched
        env |= adapter.environment_of(None, ())
        role_text = printable(role.text) if role else ""
        instructions = "" if start.role else role_text

        sdk_uuid = None
        if adapter.has(SESSION_MAKER):
            maker = self._adapters.part(agent, SESSION_MAKER)
            sdk_uuid = await maker.make(NewSession(cwd, env, model, instructions, title))
        else:
            prompt = "\n\n".join(filter(None, (instructions, prompt)))
            if any("{id}" in word for word in start.command):
                sdk_uuid = str(uuid.uuid4())

        program, *arguments = self._services.mcp_command()
        server = {"mcpServers": {"agent-hub": {"command": program, "args": arguments}}}
        words = _filled([*start.command, *start.mcp], {"id": sdk_uuid, "mcp": json.dumps(server)})
        words += _filled(start.model, {"model": model}) if model else []
        words += _filled(start.title, {"title": title}) if title else []
        words += _filled(start.role, {"role": role_text}) if role_text else []
        for tool in role.hub_tools if role else ():
            words += _filled(start.allow_tool, {"tool": tool})
        words += (
            _filled(start.prompt, {"prompt": self._as_argument(agent, prompt)}) if prompt else []
        )
        return AgentCommand(words, env, sdk_uuid)

    def question_on(self, agent: str, screen: str) -> str | None:
        adapter, shown = self._adapters.by_id.get(agent), " ".join(screen.split())
        questions = adapter.manifest.start.questions if adapter and adapter.manifest.start else {}
        return next((asks for words, asks in questions.items() if words in shown), None)

    def as_chat_prompt(self, agent: str, prompt: str) -> str:
        return escape_for_chat(self._adapters, agent, prompt)

    async def _read_path(self) -> str:
        self._path = (await self._services.environment()).get("PATH", os.defpath)
        return self._path

    def _as_argument(self, agent: str, prompt: str) -> str:
        prompt = escape(self._adapters, agent, printable(prompt))
        # Even after `--`, a program may look its first argument up among its subcommands.
        return f"{prompt} " if re.fullmatch(r"[a-z][a-z0-9-]{0,40}", prompt) else prompt


def _why_no_terminal(manifest: Manifest, path: str | None) -> str | None:
    if manifest.start is None:
        return f"The adapter of {manifest.label} does not say how to start it in a terminal."
    if not shutil.which(program := manifest.start.command[0], path=path):
        return f"`{program}` is not on the hub's PATH. Install {manifest.label}."
    if not tmux.is_installed():
        return tmux.NOT_INSTALLED
    return None


def _filled(words: Iterable[str], values: Mapping[str, str | None]) -> list[str]:
    """Fill placeholders in one pass, so that those within a value stay as they are."""
    return [_PLACEHOLDER.sub(lambda found: values.get(found[1]) or "", word) for word in words]
