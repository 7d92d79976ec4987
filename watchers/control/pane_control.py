"""Terminal control through tmux, for every agent whose adapter describes its screen.

No key may choose anything in a dialog. These checks stand between a prompt and a dialog:

1. The hub sends only between turns, when the agent has no reason to ask anything.
2. The agent's process is in the foreground of the pane, which shows its input box, empty.
3. tmux types only if the cursor has not moved since then, and a dialog moves it.
4. The text goes as one bracketed paste without control characters, so it holds no key.
5. The submit keys follow only while the box shows that text and nothing else.

What remains is a dialog that the agent has opened and not drawn yet. Against that, an adapter names
submit keys that no dialog takes, if its agent has any.
"""

from collections.abc import Collection, Sequence

from agent_hub.daemon.control.screen import Screen, visible
from agent_hub.daemon.control.terminal import NotNow, OutgoingPrompt, TerminalControl
from agent_hub.daemon.core.clock import Clock
from agent_hub.daemon.core.errors import Conflict
from agent_hub.daemon.core.text import printable
from agent_hub.daemon.presence.agent import Action, Agent, Lifecycle
from agent_hub.watchers.system.foreground import terminal_role
from agent_hub.watchers.system.pane import Pane, read_pane

_POLL_SECONDS = 0.05
# How long an agent may take to show a paste.
_PASTE_SECONDS = 10.0
_CLEAR_SECONDS, _RETURN_SECONDS = 3.0, 5.0
# No agent shows a placeholder for a line as short as this.
_SHORT_CHARS = 200
_NO_INPUT_BOX = "Its terminal shows a dialog or another view in place of its input box."
_CHANGED = "Its terminal changed just as the hub was about to type."
_LEFT_IN_BOX = (
    "The text was pasted into its input box and not submitted, as the terminal changed meanwhile. "
    "Submit or clear it there."
)


class PaneControl(TerminalControl):
    def __init__(self, screen: Screen, clock: Clock, *, portable: bool) -> None:
        self._screen, self._clock, self._portable = screen, clock, portable
        # By session: the prompt of a turn that the hub interrupted, and when it did.
        self._interrupted: dict[str, tuple[str, float]] = {}

    def offers(self, agent: Agent) -> Collection[Action]:
        if not (agent.terminal and agent.pid):
            return ()
        return (
            Action.SEND,
            Action.INTERRUPT,
            *([Action.STOP] if self._screen.exit_command else []),
        )

    async def check(self, agent: Agent) -> None:
        await self._empty_box(agent)

    async def send(self, agent: Agent, prompt: OutgoingPrompt) -> None:
        screen, text = self._screen, _without_keys(prompt.text)
        if not prompt.command:
            text = screen.as_plain_text(text)
        pane = await self._empty_box(agent)
        if screen.would_choose(pane.capture, text):
            raise NotNow("Its terminal shows a poll that would take this text as an answer.")
        if not await pane.paste(text):
            raise NotNow(_CHANGED)
        self._interrupted.pop(agent.session_id, None)
        await self._submit(agent, text)

    async def submit_again(self, agent: Agent, prompt: OutgoingPrompt) -> None:
        pane, held = await self._input_box(agent)
        if not pane.in_use and self._shows(held, prompt.text):
            await pane.press(self._screen.submit_keys)

    async def took_command(self, agent: Agent) -> bool:
        if self._screen.records_commands or not agent.terminal:
            return False
        return not self._screen.input_text((await read_pane(agent.terminal)).capture)

    async def interrupt(self, agent: Agent, last_prompt: str | None) -> None:
        pane, held = await self._input_box(agent)
        if held and agent.subagents and "C-c" in self._screen.interrupt_keys:
            # While only a subagent works, there is no turn for the keys to end.
            raise NotNow("An interrupt could wipe the text in its input box. Interrupt it there.")
        await self._press(pane, self._screen.interrupt_keys)
        # A slow terminal may still show the prompt that it has just taken.
        if (
            last_prompt
            and self._screen.clear_keys
            and (not held or visible(held) == visible(last_prompt))
        ):
            self._interrupted[agent.session_id] = (last_prompt, self._clock.monotonic())

    async def _press(self, pane: Pane, keys: Sequence[str]) -> None:
        if not await pane.press(keys):
            raise NotNow(_CHANGED)

    async def stop(self, agent: Agent) -> None:
        if agent.lifecycle not in (Lifecycle.IDLE, Lifecycle.FAILED):
            raise NotNow("It is in the middle of a turn.")
        await self.send(agent, OutgoingPrompt(self._screen.exit_command or "", command=True))

    async def _empty_box(self, agent: Agent) -> Pane:
        pane, held = await self._input_box(agent)
        if held and not pane.in_use and self._is_returned(agent, held):
            await self._press(pane, self._screen.clear_keys)
            # The keys go only once, as an agent may exit at a second press.
            del self._interrupted[agent.session_id]
            deadline = self._clock.monotonic() + _CLEAR_SECONDS
            while held and self._clock.monotonic() < deadline:
                await self._clock.sleep(_POLL_SECONDS)
                pane, held = await self._input_box(agent)
        if held:
            raise NotNow("Its input box holds text that is not sent yet. Send or clear that there.")
        if pane.in_use:
            raise NotNow("Somebody is typing in its terminal.")
        return pane

    def _is_returned(self, agent: Agent, held: str) -> bool:
        """Tell whether the box holds just the prompt that the agent put back after an interrupt.

        A placeholder could stand for something that the user has pasted since.
        """
        if agent.session_id not in self._interrupted:
            return False
        prompt, at = self._interrupted[agent.session_id]
        if visible(held) == visible(prompt):
            return True
        is_recent = self._clock.monotonic() - at < _RETURN_SECONDS
        return (
            is_recent
            and ("\n" in prompt or len(prompt) > _SHORT_CHARS)
            and self._shows(held, prompt)
        )

    async def _input_box(self, agent: Agent) -> tuple[Pane, str]:
        """Give the pane and what its input box holds. Raises unless the box has the keyboard."""
        assert agent.terminal and agent.pid
        pane = await read_pane(agent.terminal)
        on_it, in_front = await terminal_role(agent.pid, pane.tty, portable=self._portable)
        if not on_it:
            raise Conflict(
                "It was started from a tmux pane, but has another terminal or none, as inside an "
                "editor. Start it in the pane itself."
            )
        if not in_front:
            raise NotNow("It is suspended or in the background. Run `fg` in its terminal.")
        if why := pane.obstacle():
            raise NotNow(why)
        if (held := self._screen.input_text(pane.capture)) is None:
            raise NotNow(_NO_INPUT_BOX)
        return pane, held

    async def _submit(self, agent: Agent, text: str) -> None:
        """Press the submit keys once the box shows the paste."""
        await self._clock.sleep(self._screen.submit_delay)
        deadline = self._clock.monotonic() + _PASTE_SECONDS
        while self._clock.monotonic() < deadline:
            try:
                pane, held = await self._input_box(agent)
            except NotNow:
                pass  # a screen that is half drawn looks like this too
            else:
                alone = self._shows(held, text) and not pane.in_use
                if alone and await pane.press(self._screen.submit_keys):
                    return
            await self._clock.sleep(_POLL_SECONDS)
        raise Conflict(_LEFT_IN_BOX)

    def _shows(self, held: str, text: str) -> bool:
        """Tell whether the box holds the text alone. A tall text shows only its last lines."""
        if self._screen.paste_placeholder.fullmatch(held.strip()):
            return True
        shown, whole = visible(held), visible(text)
        if shown in (whole, visible(self._screen.escape(text))):
            return True
        return held.count("\n") >= 2 and bool(shown) and whole.endswith(shown)


def _without_keys(text: str) -> str:
    """Replace each control character, as one could end the paste and make keys of the rest."""
    return printable(text.replace("\r\n", "\n").replace("\r", "\n"))
