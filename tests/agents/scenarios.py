"""The one table of scenarios. They run in order on one hub, and start the agent three times."""

import contextlib
import shlex
import shutil
import tempfile
import traceback
from pathlib import Path

import psutil

from tests.agents.driver import Impossible
from tests.agents.observer import Observer, Session
from tests.agents.results import SCENARIOS, Cell, Grade
from tests.rig.hub import Hub, eventually


class Scenarios:
    """Each public method is a scenario. It leaves the first session at rest, until that exits."""

    def __init__(self, driver, observer):
        self._driver, self._hub, self._observer = driver, driver.hub, observer
        self._expect, self._require = observer.expect, observer.require
        self._first = self._second = None

    def start(self):
        self._first = Session(self._driver.open())
        self._expect(self._first, "idle", cwd=str(self._hub.project))

    def work(self):
        session = self._first
        gate = self._hold(session, "quince")
        self._expect(session, "working")
        self._release(session, gate)
        self._expect(session, "idle")
        self._require(lambda: self._observer.holder_of("quince"), "Search did not find the prompt.")

    def permission(self):
        self._ask_permission("allowed")
        self._driver.allow(self._first.terminal)
        eventually((self._hub.project / "allowed").exists, 60, self._first.terminal.screen)
        self._rests(self._first)

    def question(self):
        driver, terminal = self._driver, self._first.terminal
        driver.prompt(terminal, driver.question_script())
        driver.wait_for(terminal, driver.question_dialog)
        self._expect(self._first, "waiting", waiting_for="question")
        driver.answer(terminal)
        self._rests(self._first)

    def deny(self):
        self._ask_permission("denied")
        self._driver.deny(self._first.terminal)
        self._rests(self._first)
        assert not (self._hub.project / "denied").exists(), "The driver allowed the command."

    def interrupt(self):
        self._hold(self._first, "medlar")
        self._expect(self._first, "working")
        self._driver.interrupt(self._first.terminal)
        self._rests(self._first)

    def api_error(self):
        driver, terminal = self._driver, self._first.terminal
        driver.prompt(terminal, driver.error_script())
        driver.wait_for(terminal, driver.error_text)
        driver.wait_idle(terminal)
        self._expect(self._first, "failed")

    def send(self):
        session, text = self._first, self._driver.reply_script("damson")
        answer = self._hub.request("POST", f"/api/sessions/{session.id}/send", {"text": text})
        if answer.status != 200:
            self._observer.fall_short(f"The hub refused: {answer.error['message']}")
            return
        self._require(
            lambda: "damson" in session.terminal.screen(),
            f"The hub answered {answer.json}, and the terminal never showed the prompt.",
        )
        self._require(
            lambda: "damson" in ((self._observer.row(session) or {}).get("last_reply") or ""),
            "The hub never showed the reply.",
        )
        self._rests(session)

    def two_in_one_folder(self):
        first, second = self._first, Session(self._driver.open_second())
        self._second = second
        self._release(first, self._hold(first, "rowan"))
        gate = self._hold(second, "sloe")
        self._expect(second, "working")
        self._expect(first, "idle")
        self._release(second, gate)
        self._expect(second, "idle")

        def told_apart():
            self._observer.row(second)
            holders = [self._observer.holder_of(word) for word in ("rowan", "sloe")]
            return holders == [first.id, second.id] and first.id != second.id

        self._require(told_apart, "The hub mixed up the two sessions.")

    def sigkill(self):
        self._hold(self._second, "bilberry")
        processes = self._second.processes()
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._expect(self._second, "dead")
        self._expect(self._first, "idle")

    def clean_exit(self):
        self._driver.exit(self._first.terminal)
        eventually(lambda: not self._first.processes(), 60, self._first.processes)
        self._expect(self._first, "ended")

    def resume(self):
        """Run the command that the hub gives, and expect the session under its old id."""
        line = self._hub.get(f"/api/sessions/{self._first.id}")["resume_command"]
        words = shlex.split(line or "")
        assert self._driver.name in words, f"The hub's resume command is {line!r}."
        arguments = words[words.index(self._driver.name) + 1 :]
        session = Session(self._driver.open(*arguments), self._first.id)
        gate = self._hold(session, "juniper")
        self._expect(session, "working")
        self._release(session, gate)
        self._expect(session, "idle")
        self._require(
            lambda: self._observer.holder_of("juniper") == session.id,
            "The new prompt is not in the old session.",
        )

    def _hold(self, session, word):
        """Start a turn that lasts until `_release`."""
        gate = self._hub.root / word
        self._driver.prompt(session.terminal, self._driver.held_script(gate, word))
        self._driver.wait_busy(session.terminal)
        session.word = session.word or word
        return gate

    def _release(self, session, gate):
        gate.touch()
        self._driver.wait_idle(session.terminal)

    def _ask_permission(self, file):
        driver, terminal = self._driver, self._first.terminal
        driver.prompt(terminal, driver.permission_script(file))
        driver.wait_for(terminal, driver.permission_dialog)
        self._expect(self._first, "waiting", waiting_for="permission")

    def _rests(self, session):
        self._driver.wait_idle(session.terminal)
        self._expect(session, "idle")


def run(driver_class, with_setup, report):
    """Run every scenario, and give the agent's version and the cells. `report` gets each cell."""
    root = Path(tempfile.mkdtemp(prefix="hub-", dir="/tmp")).resolve()
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, root, ignore_errors=True)
        hub = stack.enter_context(Hub(root))
        driver = driver_class(hub, with_setup)
        stack.enter_context(driver.rig)
        if with_setup:
            hub.cli("setup", "--yes", "--agent", driver.name, *driver.setup_options)
            driver.after_setup()
        cells = {}
        for name, cell in _cells(driver, Observer(hub.start(), driver.name)):
            cells[name] = cell
            report(name, cell)
        assert "Traceback" not in hub.log.read_text(), hub.log.read_text()
        return driver.version(), cells


def _cells(driver, observer):
    scenarios, limits, stopped = Scenarios(driver, observer), driver.limits(), None
    assert limits.keys() <= SCENARIOS.keys(), f"No such scenario: {limits.keys() - SCENARIOS}"
    for name in SCENARIOS:
        limit = limits.get(name)
        if isinstance(limit, Impossible):
            yield name, Cell(Grade.IMPOSSIBLE, reason=limit.reason)
        elif stopped:
            yield name, Cell(Grade.FAILED, reason=f"It was not run, as {stopped} broke off.")
        else:
            observer.begin(limit)
            try:
                getattr(scenarios, name)()
                cell = observer.cell()
            except Exception:
                stopped, cell = name, Cell(Grade.FAILED, reason=traceback.format_exc())
            yield name, cell
