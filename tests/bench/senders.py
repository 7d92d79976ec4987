"""A hub with a linked machine, and prompts through that hub to a real Claude Code on each."""

import contextlib
import itertools
import time
from collections import Counter

from tests.rig.controlled import ControlledClaude
from tests.rig.hub import eventually
from tests.rig.linked import add_machine, far_hub
from tests.rig.real_claude import Rig

MACHINE = "devbox"


class Sender:
    """Sends one prompt at a time. The agent's own transcript says what arrived."""

    def __init__(self, hub, claude, session_id):
        self.hub, self.claude, self.path = hub, claude, f"/api/sessions/{session_id}"
        self.numbers, self.tried = itertools.count(), set()
        # By prompt: `delivered` or `queued`, and the seconds until that answer.
        self.answers, self.seconds = {}, []
        self.not_sent = set()

    def _pending(self, state):
        prompts = self.hub.get(f"{self.path}/prompts")["prompts"]
        return {prompt["text"] for prompt in prompts if prompt["state"] == state}

    def write(self):
        if self._pending("queued"):
            time.sleep(0.05)
            return
        text, began = f"Prompt number {next(self.numbers)}.", time.perf_counter()
        self.tried.add(text)
        self.answers[text] = self.hub.post(f"{self.path}/send", {"text": text})["delivery"]
        self.seconds.append(time.perf_counter() - began)

    def acknowledged(self):
        return len(self.answers)

    def faults(self):
        """A queued prompt may end as not sent, where the hub keeps it for the user."""
        eventually(lambda: not self._pending("queued"), 120, self.claude.terminal.screen)
        self.not_sent, arrived = self._pending("not_sent"), Counter(self.claude.prompts())
        for text, times in arrived.items():
            if times > 1 or text not in self.tried:
                yield f"the agent got {text!r} {times} times"
        for text, answer in self.answers.items():
            if not arrived[text] and (answer == "delivered" or text not in self.not_sent):
                yield f"{text!r} was {answer}, and is lost"


@contextlib.contextmanager
def two_machines(hub):
    """Start the hub and a linked one. Yield that one, and a Sender for each machine."""
    with far_hub(hub) as far, Rig(hub.root) as near_rig, Rig(far.root) as far_rig:
        senders = []
        for each, rig, suffix in ((hub, near_rig, ""), (far, far_rig, f"@{MACHINE}")):
            rig.env |= each.env
            claude = ControlledClaude(each.start(), rig)
            senders.append(Sender(hub, claude, claude.id + suffix))
        add_machine(hub, far, MACHINE)
        yield far, senders
