"""What a hub chat costs the daemon, and how soon the inbox reacts."""

import time

from tests.bench.measure import RESIDENT_MIB, report, resident_mib, scratch_hub
from tests.rig.chats import answer, outcome, script, start, touch
from tests.rig.hub import eventually
from tests.rig.real_claude import Rig

CHATS = 5


def main():
    with scratch_hub() as hub, Rig(hub.root) as rig:
        rig.env |= hub.env
        hub.env |= rig.env
        stream = hub.start().stream()
        report("Resident before a chat", resident_mib(hub.process.pid), "MiB", RESIDENT_MIB)
        first_words, answers = [], []
        for number in range(CHATS):
            seen, began = len(stream.events), time.perf_counter()
            chat = start(hub, script(touch(number), "say " + "word " * 2000))
            asked = stream.index("question", after=seen)
            first_words.append(stream.times[asked] - began)
            during, began = resident_mib(hub.process.pid), time.perf_counter()
            answer(hub, stream.events[asked][1], allow=True)
            answers.append(time.perf_counter() - began)
            outcome(hub, chat)
        report("From starting a chat to its first request, best", min(first_words), "s")
        report("An answer, best", min(answers) * 1000, "ms")
        report("Resident during a chat, with Claude Code", during, "MiB")
        eventually(lambda: resident_mib(hub.process.pid) < during / 2)
        report(f"Resident after {CHATS} chats", resident_mib(hub.process.pid), "MiB", RESIDENT_MIB)


if __name__ == "__main__":
    main()
