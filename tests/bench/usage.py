"""Compare the hub's tokens and costs with ccusage's, and time the usage reports.

    python -m tests.bench.usage [--sessions N] [--history CLAUDE_FOLDER] [FOLDER ...]

The comparison runs on a generated history, and on each FOLDER: one that holds `claude/`, laid out
as `~/.claude`, and `codex/` with rollouts. ccusage comes from npm and runs offline.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import threading
import time
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from tests.bench.measure import median_ms, report, resident_mib, scratch_hub
from tests.rig import binaries, rollouts
from tests.rig.make_history import make_history
from tests.rig.stand_ins import assistant, user
from tests.rig.transcripts import Script

CCUSAGE = "20.0.24"
START = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
CLAUDE_MODELS = ("claude-opus-4-7", "claude-sonnet-4-6", "claude-haiku-4-5-20251001")
# These have higher prices for a long context.
TIERED_CLAUDE, TIERED_CODEX = "claude-sonnet-4-5-20250929", "gpt-5.5"
COUNTS = {
    "input_tokens": ("inputTokens", "cacheReadTokens", "cacheCreationTokens"),
    "output_tokens": ("outputTokens",),
    "cache_read_tokens": ("cacheReadTokens",),
    "cache_write_tokens": ("cacheCreationTokens",),
}


def claude_replies(rng, model):
    """Each takes two lines, of which the first has too low an output count."""
    at = START + rng.randrange(60 * 86_400)
    yield user("go", at=at)
    for n in range(rng.randrange(3, 40)):
        written = rng.randrange(5000)
        hourly = rng.choice([0, written])
        usage = {
            "input_tokens": rng.randrange(50),
            "cache_read_input_tokens": rng.randrange(150_000),
            "cache_creation_input_tokens": written,
            "cache_creation": {
                "ephemeral_1h_input_tokens": hourly,
                "ephemeral_5m_input_tokens": written - hourly,
            },
            "output_tokens": rng.randrange(10, 3000),
        }
        whole = assistant("ok", at=at + 90 * n, model=model, usage=usage)
        whole["requestId"] = f"req_{rng.getrandbits(64):x}"
        yield whole | {"message": whole["message"] | {"usage": usage | {"output_tokens": 1}}}
        yield whole


def write_claude(script, records, **fields):
    for record in records:
        script.record(record["type"], **record, **fields)
    compact(script.path)


def compact(path):
    """ccusage looks for fields as the agents spell them, without spaces."""
    lines = map(json.loads, path.read_text().splitlines())
    path.write_text("".join(json.dumps(it, separators=(",", ":")) + "\n" for it in lines))


def generate(home):
    """Write forks, subagents, both kinds of cache write, and Codex's long contexts and repeats."""
    rng = random.Random(1)
    for n in range(80):
        model = rng.choice([*CLAUDE_MODELS, TIERED_CLAUDE])
        script, records = Script.under(home / ".claude"), list(claude_replies(rng, model))
        write_claude(script, records)
        if n % 4 == 0:
            write_claude(script.subagent("helper"), claude_replies(rng, CLAUDE_MODELS[2]))
        if n % 5 == 0:
            fork = [*records, *claude_replies(rng, model)]
            parent = {"sessionId": script.sdk_uuid}
            write_claude(Script.under(home / ".claude"), fork, forkedFrom=parent)
    for n in range(30):
        model, total = rng.choice([TIERED_CODEX, "gpt-5.3-codex"]), (0, 0)
        rollout = rollouts.Rollout(home / ".codex", rollouts.uuid7(rollouts.T, n))
        rollout.append({"type": "turn_context", "payload": {"model": model}}, rollouts.prompt("go"))
        for _ in range(rng.randrange(3, 30)):
            last = rng.randrange(1000, 350_000, 2), rng.randrange(10, 3000)
            total = total[0] + last[0], total[1] + last[1]
            rollout.append(*[rollouts.tokens(last, total)] * rng.choice([1, 2]))
        compact(rollout.path)


def copy(folder, home):
    if (folder / "claude").is_dir():
        shutil.copytree(folder / "claude" / "projects", home / ".claude" / "projects")
    day = home / ".codex" / "sessions" / "2026" / "01" / "01"
    day.mkdir(parents=True)
    for path in (folder / "codex").rglob("*.jsonl"):
        with path.open() as file:
            thread = json.loads(file.readline()).get("payload", {}).get("id")
        named = path.name.startswith("rollout-")
        if thread:
            shutil.copy(path, day / (path.name if named else f"rollout-2026-01-01-{thread}.jsonl"))


def ccusage(hub):
    """Give its sums by model, its tokens by day, and how long it took."""
    program = binaries.install("ccusage", "ccusage", CCUSAGE)
    env, began = hub.env | {"PATH": binaries.search_path("node")}, time.perf_counter()
    said = subprocess.check_output([program, "daily", "--offline", "--json"], env=env, cwd=hub.root)
    took, days = time.perf_counter() - began, json.loads(said)["daily"]
    models = defaultdict(lambda: defaultdict(int))
    for row in (row for day in days for row in day["modelBreakdowns"]):
        models[row["modelName"]]["cost_usd"] += row["cost"]
        for ours, theirs in COUNTS.items():
            models[row["modelName"]][ours] += sum(row[name] for name in theirs)
    return models, {day["period"]: day["totalTokens"] for day in days}, took


def compare(name, fill):
    with scratch_hub() as hub:
        fill(hub.user_home)
        hub.start().wait_indexed()
        models, days, _ = ccusage(hub)
        ours = {row["key"]: row for row in hub.get("/api/cognition/usage", by="model")["rows"]}
        rows = hub.get("/api/cognition/usage", by="day")["rows"]
    our_days = {row["key"]: row["input_tokens"] + row["output_tokens"] for row in rows}
    print(f"\n{name}: {sum(our_days.values()):,} tokens, {len(ours)} models, {len(our_days)} days")
    assert ours, "The history has no replies."
    apart = sum(
        abs(ours.get(model, {}).get(count, 0) - models[model][count])
        for model in {*ours, *models}
        for count in COUNTS
    )
    met = [report("Tokens that differ from ccusage's, by model and kind", apart, "", 0)]
    apart = sum(abs(our_days.get(day, 0) - days.get(day, 0)) for day in {*days, *our_days})
    met.append(report("Tokens that differ from ccusage's, by day", apart, "", 0))
    for model, row in ours.items():
        mine, theirs = row["cost_usd"], models[model]["cost_usd"]
        if mine and theirs:
            label = f"{model}: ${mine:.4f} against ${theirs:.4f}"
            met.append(report(label, percent(mine, theirs), "%", 0.1))
        else:
            print(f"{model}: only one has a price ({mine} against {theirs})")
            met.append(False)
    return all(met)


def long_context():
    """Show the one rule in which the two differ, on a request with 300,000 tokens of input."""
    with scratch_hub() as hub:
        reply = assistant("ok", at=START, model=TIERED_CLAUDE)
        reply["message"]["usage"] = {"input_tokens": 300_000, "output_tokens": 1000}
        write_claude(Script.under(hub.claude_dir), [user("go", at=START), reply])
        hub.start().wait_indexed()
        ours = hub.get("/api/cognition/usage")["cost_usd"]
        theirs = ccusage(hub)[0][TIERED_CLAUDE]["cost_usd"]
    print(f"\nA long context of {TIERED_CLAUDE}: ${ours:.4f} against ${theirs:.4f}")
    whole = (300_000 * 6 + 1000 * 22.5) / 1e6
    excess = (200_000 * 3 + 100_000 * 6 + 1000 * 15) / 1e6
    return report(
        "The hub, from the higher rates for the whole request", percent(ours, whole), "%", 0.1
    ) & report(
        "ccusage, from the higher rate past 200,000 tokens only", percent(theirs, excess), "%", 0.1
    )


def percent(value, reference):
    return 100 * abs(value - reference) / reference


def slowest_during(hub, action):
    """Give the longest that a request for presence waits while the action runs, in ms."""
    worker, waits = threading.Thread(target=action), []
    worker.start()
    while worker.is_alive():
        waits.append(median_ms(lambda: hub.get("/api/presence/agents"), runs=1))
        time.sleep(0.005)
    return max(waits)


def timings(sessions, history):
    with scratch_hub() as hub:
        if history:
            hub.claude_dir.symlink_to(history.resolve())
        else:
            make_history(hub.claude_dir, sessions)
        hub.configure(archive=False)
        hub.start().wait_indexed(600)
        time.sleep(5)  # the indexing processes end
        before = resident_mib(hub.process.pid)

        def ask(**query):
            return hub.get("/api/cognition/usage", **query)

        first, whole = median_ms(ask, runs=1), ask()
        print(f"\n{whole['chats']:,} chats, {whole['replies']:,} replies")
        met = [report("First report after a start, with the price list", first, "ms", 2000)]
        # Each has another first day, so that none is answered from the one before.
        days = (f"{n}d" for n in range(9000, 9999))
        every = median_ms(lambda: ask(since=next(days)), runs=5)
        met.append(report("A report on all of the history", every, "ms", 500))
        report("The same by another grouping", median_ms(lambda: ask(by="task"), runs=5), "ms")
        waited = slowest_during(hub, lambda: ask(since=next(days)))
        met.append(report("Slowest request for presence meanwhile", waited, "ms", 50))
        report("ccusage on the same history", 1000 * ccusage(hub)[2], "ms")
        time.sleep(7)  # what a report keeps is dropped
        grown = resident_mib(hub.process.pid) - before
        met.append(report("Resident memory that stays after the reports", grown, "MiB", 5))
    return all(met)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--sessions", type=int, default=2000, help="0 leaves the timings out")
    parser.add_argument("--history", type=Path, help="time this history, not a generated one")
    options = parser.parse_args()
    met = [compare("Generated", generate), long_context()]
    met += [compare(each, lambda home, it=each: copy(it, home)) for each in options.folders]
    if options.sessions:
        met.append(timings(options.sessions, options.history))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
