"""The recorded results of `make agents` are whole and current, and its grading can fail."""

import importlib

import pytest

from tests.agents import observer, results
from tests.agents.driver import Partial
from tests.agents.results import Cell, Grade, Run
from tests.rig import binaries


@pytest.mark.parametrize("agent", results.AGENTS)
def test_each_agent_has_passed_both_runs_on_the_pinned_version(agent):
    assert importlib.import_module(f"tests.agents.drivers.{agent}").DRIVER.name == agent
    runs, pinned = results.load(agent), binaries.PACKAGES[agent][1]
    assert runs.keys() == results.MODES.keys(), f"Run `make agents ARGS={agent}`"
    for run in runs.values():
        assert list(run.cells) == list(results.SCENARIOS)
        assert list(results.regressions(run, None)) == []
        assert pinned in (None, run.version), f"Run `make agents ARGS={agent}`"


def test_a_cell_that_got_worse_is_named():
    exact, partial = (Run("1", {"work": Cell(grade)}) for grade in ("exact", "partial"))
    assert list(results.regressions(partial, exact)) == ["work was exact in 1, and is now partial"]
    assert list(results.regressions(exact, partial)) == []


def test_a_driver_can_excuse_a_lesser_claim_and_never_a_false_one(hub, stand_in, monkeypatch):
    monkeypatch.setattr(observer, "WAIT_SECONDS", 0.5)
    session = observer.Session.__new__(observer.Session)
    session.id = hub.wait_agent(pid=stand_in().status("busy").pid)["session_id"]
    watching, excuse = observer.Observer(hub, "claude"), Partial("Why.", shows=("working",))
    for true, limit, grade in [
        ("working", None, Grade.EXACT),
        ("waiting", None, Grade.FAILED),
        ("waiting", excuse, Grade.PARTIAL),
        ("idle", excuse, Grade.FAILED),
    ]:
        watching.begin(limit)
        watching.expect(session, true)
        assert watching.cell().grade == grade, (true, limit)
