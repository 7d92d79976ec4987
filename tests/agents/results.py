"""What the scenarios found for each agent, as kept in `results/`, and the manual's table of it."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

FOLDER = Path(__file__).with_name("results")
AGENTS = sorted(path.stem for path in Path(__file__).with_name("drivers").glob("*.py"))
MODES = {"plain": "without `setup`", "setup": "with `setup`"}
# In the order in which they run.
SCENARIOS = {
    "start": "Start",
    "work": "Work",
    "permission": "Permission",
    "question": "Question",
    "deny": "Deny",
    "interrupt": "Interrupt",
    "api_error": "API error",
    "send": "Send",
    "two_in_one_folder": "Two in one folder",
    "sigkill": "SIGKILL",
    "clean_exit": "Clean exit",
    "resume": "Resume",
}


class Grade(StrEnum):
    """From best to worst."""

    EXACT = "exact"
    PARTIAL = "partial"
    IMPOSSIBLE = "not possible"
    FAILED = "failed"


@dataclass(frozen=True)
class Cell:
    grade: str
    # The states that the hub showed, in order.
    shown: str = ""
    reason: str = ""

    def is_worse_than(self, other):
        return list(Grade).index(self.grade) > list(Grade).index(other.grade)


@dataclass(frozen=True)
class Run:
    version: str
    cells: dict[str, Cell]


def load(agent):
    """Give an agent's recorded runs by mode."""
    path = FOLDER / f"{agent}.json"
    stored = json.loads(path.read_text()) if path.exists() else {}
    return {
        mode: Run(run["version"], {name: Cell(**cell) for name, cell in run["cells"].items()})
        for mode, run in stored.items()
    }


def save(agent, mode, run):
    runs = {name: asdict(each) for name, each in sorted((load(agent) | {mode: run}).items())}
    (FOLDER / f"{agent}.json").write_text(json.dumps(runs, indent=2) + "\n")


def regressions(run, recorded):
    """Describe each cell that failed, or that is worse than the recorded one."""
    for name, cell in run.cells.items():
        before = recorded.cells.get(name) if recorded else None
        if before and cell.is_worse_than(before):
            yield f"{name} was {before.grade} in {recorded.version}, and is now {cell.grade}"
        elif cell.grade == Grade.FAILED:
            yield f"{name} failed"


def table():
    """Yield the lines of a table for each mode, and then the numbered reasons."""
    runs, notes = {agent: load(agent) for agent in AGENTS}, {}

    def entry(cell):
        number = cell.reason and notes.setdefault(cell.reason, len(notes) + 1)
        return f"{cell.grade} ({number})" if number else cell.grade

    for mode, title in MODES.items():
        columns = {agent: run[mode] for agent, run in runs.items() if mode in run}
        heads = (f"`{agent}` {run.version}" for agent, run in columns.items())
        yield from (f"### Results {title}", "", f"| Scenario | {' | '.join(heads)} |")
        yield "|---" * (len(columns) + 1) + "|"
        for name, label in SCENARIOS.items():
            yield f"| {label} | {' | '.join(entry(run.cells[name]) for run in columns.values())} |"
        yield ""
    yield from ("### Reasons", "")
    yield from (f"{number}. {reason}" for reason, number in notes.items())
