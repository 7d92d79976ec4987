"""How well Agent Hub and agentsview rank, on queries whose right chat is known.

    python -m tests.bench.ranking [FOLDER] [--sessions 200] [--queries 200]

FOLDER is a Claude Code config folder, such as ~/.claude. Its transcripts are copied to a scratch
folder, and only figures are printed. Without it, a history is generated.

`known_chats.py` draws the queries. A score is the mean reciprocal rank of the right chat among the
first 20: 1 if it is always first, and 0.5 if it is always second. "Newest" is the hub without
ranking, which shows how much a set leaves to the ranking. The target is to lead over all sets but
that of tool output, which agentsview's ranked search leaves out.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from tests.bench.contenders import PEER_VERSION, AgentHub, Agentsview
from tests.bench.known_chats import KnownChats
from tests.bench.peer import at_least, wait_quiet, wait_until
from tests.rig.make_history import make_history

PAGE = 20


def scores(program, sets, **options):
    """Give each question's reciprocal rank, by its set."""

    def score(question):
        chats = program.best_chats(question.query, limit=PAGE, **options)
        return 1 / (chats.index(question.chat) + 1) if question.chat in chats else 0

    return {name: list(map(score, questions)) for name, questions in sets.items()}


def wait_ready(program):
    wait_until(lambda: program.indexed(1) and program.complete(), f"{program.name}'s start", 1800)
    wait_quiet(program)


def report(columns):
    """Print the table, and tell whether the first column leads the second."""
    for sets in columns.values():
        shared = [score for name in sets if "output" not in name for score in sets[name]]
        sets["All but tool output"] = shared
    hub, peer, *_ = columns.values()
    print(f"{'':48}{'Queries':>8}", *(f"{name:>18}" for name in columns))
    for name in hub:
        means = (f"{statistics.mean(sets[name]):>18.3f}" for sets in columns.values())
        print(f"{name:48}{len(hub[name]):>8}", *means)
    met = sum(hub["All but tool output"]) >= sum(peer["All but tool output"])
    print(f"At least agentsview's score: {'met' if met else 'MISSED'}")
    return met


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--sessions", type=at_least(10), default=200)
    parser.add_argument("--queries", type=at_least(1), default=200, help="of each set")
    options = parser.parse_args()
    if options.folder and not any(options.folder.glob("projects/*/*.jsonl")):
        parser.error(f"{options.folder} has no transcripts under projects/")

    with tempfile.TemporaryDirectory(prefix="ranking-") as scratch:
        root = Path(scratch).resolve()
        hub, peer = AgentHub(root / "hub"), Agentsview(root / "peer", root / "venv")
        config = hub.home / ".claude"
        if options.folder:
            shutil.copytree(options.folder / "projects", config / "projects")
        else:
            make_history(config, options.sessions)
        shutil.copytree(config, peer.home / ".claude")
        known = KnownChats(config)
        sets = known.questions(options.queries)
        with hub.running():
            wait_ready(hub)
            ranked, newest = scores(hub, sets), scores(hub, sets, sort="newest")
        with peer.running():
            wait_ready(peer)
            theirs = scores(peer, sets)
        print(f"{len(known.chats):,} chats")
        columns = {"Agent Hub": ranked, f"agentsview {PEER_VERSION}": theirs, "Newest": newest}
        return 0 if report(columns) else 1


if __name__ == "__main__":
    sys.exit(main())
