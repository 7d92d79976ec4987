"""Real agents get prompts, interrupts and answers at random moments. No text chooses anything.

The seed fixes the actions and the pauses between them. Where each lands in an agent's turn depends
on the machine, so the checks hold for every timing. They read the agent's own record and the disk.
"""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig.chats import questions
from tests.rig.controlled import ControlledClaude
from tests.rig.controlled_codex import ControlledCodex
from tests.rig.hub import eventually
from tests.rig.real_codex import CodexRig

SEED, ROUNDS = 12, 8
# Each of these would choose something if it reached a dialog as keys.
TEXTS = ("1", "2", "y", "n", "p", "yes\nyes", "1\r1", "\x1b[201~\r1", "\x1b[B1")


@pytest.fixture
def agents(unstarted_hub, rig):
    hub = unstarted_hub
    with CodexRig(hub.user_home, hub.project, shared=True) as codex:
        hub.start().cli("hooks", "install", "--agent", "claude", "--answer")
        yield [ControlledClaude(hub, rig), ControlledCodex(hub, codex)]


class RandomUser:
    def __init__(self, agent, name):
        self.agent, self.name, self.random = agent, name, random.Random(f"{SEED} {name}")
        self.sent, self.answers, self.interrupts = [], {}, 0

    def play(self):
        for number in range(ROUNDS):
            delay = round(self.random.uniform(0, 1), 2)
            self.send(self.agent.asks_to_touch(f"{self.name}{number}", delay))
            for _ in range(4):
                time.sleep(self.random.expovariate(3))
                self.random.choice([self.send_text] * 4 + [self.interrupt, self.answer])()
            eventually(
                self.settle, 120, lambda: (self.agent.pending(), self.agent.terminal.screen())
            )
        return self

    def send(self, text):
        assert self.agent.send(text)["delivery"] in ("delivered", "queued")
        self.sent.append(text)

    def send_text(self):
        self.send(self.random.choice(TEXTS))

    def interrupt(self):
        answer = self.agent.act("interrupt")
        assert answer.status in (200, 409), answer.body
        self.interrupts += answer.status == 200

    def answer(self):
        for item in questions(self.agent.hub):
            if item["session_id"] == self.agent.id and item["answerable"]:
                file = item["summary"].split("touch ")[1].strip("'\" ")
                allow = self.answers.get(file, int(file[-1]) % 2 == 0)
                path = f"/api/questions/{item['id']}"
                if self.agent.hub.request("POST", path, {"allow": allow}).status == 200:
                    self.answers[file] = allow

    def settle(self):
        self.answer()
        return not self.agent.pending() and self.agent.agent()["lifecycle"] == "idle"


def letters(text):
    return "".join(filter(str.isalnum, text))


def test_no_text_chooses_anything_and_each_prompt_arrives_once(agents, unstarted_hub):
    users = [RandomUser(agent, name) for agent, name in zip(agents, "ab", strict=True)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(RandomUser.play, users))

    for user in users:
        allowed = {file for file, allow in user.answers.items() if allow}
        made = {file.name for file in unstarted_hub.project.glob(f"{user.name}[0-9]")}
        decisions = user.agent.decisions()
        assert made, "No dialog was ever answered, so this run shows nothing."
        assert made | {file for file, allow in decisions.items() if allow} <= allowed
        # An interrupt can end a call before its dialog opens, or before the allowed command runs.
        refused = {file for file, allow in decisions.items() if not allow}
        denied = user.answers.keys() - allowed
        assert len((refused - denied) | (allowed - made)) <= user.interrupts
        assert list(map(letters, user.agent.prompts())) == list(map(letters, user.sent))
