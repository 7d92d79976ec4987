"""The hub's hooks as a file of its own, such as a plugin, which the agent loads from a folder."""

from abc import abstractmethod
from pathlib import Path

from agent_hub.daemon.core.errors import Conflict
from agent_hub.watchers.hooks.agent_setup import HOOKS_AGAIN, AgentSetup, Inspection
from agent_hub.watchers.hooks.settings_file import SettingsChange, read_content

# Every version of the file holds these words, so that no file of the user's is taken for it.
MARK = "Written by agent-hub setup"
# Of an agent that `can_answer`, only the version that answers dialogs holds these too.
ANSWER_MARK = f"{MARK} --answer"


class PluginFile(AgentSetup):
    @property
    @abstractmethod
    def plugin_file(self) -> Path: ...

    @abstractmethod
    def plugin_text(self, *, answer: bool, mark: str) -> str:
        """Give the file's text. It must hold `mark`, for example in a comment."""

    def plan_hooks(self, *, answer: bool) -> list[SettingsChange]:
        before = read_content(self.plugin_file)
        if before is not None and not _has(before, MARK):
            raise Conflict(f"{self.plugin_file} is not the hub's own file. Rename it first.")
        after = self._content(answer=answer or _has(before, ANSWER_MARK))
        return [SettingsChange(self.plugin_file, before, after, None)]

    def plan_hook_removal(self, *, only_answer: bool) -> list[SettingsChange]:
        before = after = read_content(self.plugin_file)
        if _has(before, ANSWER_MARK if only_answer else MARK):
            after = self._content(answer=False) if only_answer else None
        return [SettingsChange(self.plugin_file, before, after, None)]

    def inspect_hooks(self) -> Inspection | None:
        found = read_content(self.plugin_file)
        if not _has(found, MARK):
            return None
        if found == self._content(answer=_has(found, ANSWER_MARK)):
            return Inspection(self.plugin_file, self.obstacles())
        fault = f"{self.plugin_file} was edited, or is of another hub or version. {HOOKS_AGAIN}"
        return Inspection(self.plugin_file, [fault])

    def _content(self, *, answer: bool) -> bytes:
        answer = answer and self.can_answer
        return self.plugin_text(answer=answer, mark=ANSWER_MARK if answer else MARK).encode()


def _has(content: bytes | None, mark: str) -> bool:
    return mark.encode() in (content or b"")
