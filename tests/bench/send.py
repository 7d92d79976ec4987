"""How soon a prompt that the hub sends to a terminal is in the agent's own transcript."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from tests.bench.measure import report, scratch_hub
from tests.rig.controlled import ControlledClaude
from tests.rig.real_claude import Rig

SENDS = {"A line": ("Go on", 20), "100 KB": ("A line of twenty five ch\n" * 4000, 3)}


def timed_send(claude, text):
    """Give the seconds until the transcript has the text, and until the hub says so."""
    marker, began = text[-12:].encode(), time.perf_counter()
    [transcript] = claude.rig.config.glob("projects/*/*.jsonl")
    with ThreadPoolExecutor() as pool, transcript.open("rb") as file:
        file.seek(0, 2)
        sending, added = pool.submit(claude.send, text), b""
        while marker not in added:
            assert time.perf_counter() - began < 60, claude.terminal.screen()
            time.sleep(0.005)
            added += file.read()
        written = time.perf_counter() - began
        assert sending.result()["delivery"] == "delivered"
    return written, time.perf_counter() - began


def main():
    with scratch_hub() as hub, Rig(hub.root) as rig:
        rig.env |= hub.env
        claude = ControlledClaude(hub.start(), rig)
        claude.send("The first prompt makes the transcript.")
        for name, (text, runs) in SENDS.items():
            times = []
            for number in range(runs):
                claude.becomes("idle")
                times.append(timed_send(claude, f"{text} number {number:05}"))
            written, answered = zip(*times, strict=True)
            report(f"{name}: in the transcript, median", statistics.median(written), "s", 1)
            report(f"{name}: in the transcript, slowest of {runs}", max(written), "s", 1)
            report(f"{name}: `delivered`, median", statistics.median(answered), "s")


if __name__ == "__main__":
    main()
