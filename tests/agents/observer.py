"""Compares what the hub shows with what the driver has made true, and grades it."""

import contextlib
import time

import psutil

from tests.agents.driver import ABSENT, Partial
from tests.agents.results import Cell, Grade

# How long the hub may take, and how long what it shows must then stay.
WAIT_SECONDS = 20
STEADY_SECONDS = 0.4
# A partial view gets this long to become an exact one.
PARTIAL_SECONDS = 2.5

# For each true state, what the hub may show instead without saying anything false. A turn that
# waits has not ended, and a session whose turn failed is at rest.
_LESS_EXACT = {"waiting": {"working"}, "failed": {"idle"}, "ended": {"dead"}, "dead": {"ended"}}


class Session:
    """A terminal, and the hub's id for its session once that is known."""

    def __init__(self, terminal, session_id=None):
        self.terminal, self.id = terminal, session_id
        self.pane = terminal._run("display-message", "-p", "#{pane_id}").strip()
        # A word that only this session's transcript holds.
        self.word = None

    def processes(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            top = psutil.Process(self.terminal.pid)
            if top.status() != psutil.STATUS_ZOMBIE:
                return [top, *top.children(recursive=True)]
        return []


class Observer:
    def __init__(self, hub, agent):
        self.hub, self.agent = hub, agent
        self._stream = hub.stream()
        self.begin(None)

    def begin(self, limit):
        """Start on a scenario, of which the driver may have declared a limit."""
        self._limit = limit if isinstance(limit, Partial) else None
        self._faults, self._shortfalls, self._shown = [], [], []
        self._first_event, self._true = len(self._stream.events), {}

    def row(self, session):
        rows = [row for row in self.hub.sessions() if row["agent"] == self.agent]
        session.id = session.id or self._find(session, rows)
        return next((r for r in rows if session.id in (r["session_id"], *r["aliases"])), None)

    def _find(self, session, rows):
        pids = {process.pid for process in session.processes()}
        for row in rows:
            in_pane = (row["terminal"] or {}).get("pane") == session.pane
            if row["group"] != "finished" and (row["pid"] in pids or in_pane):
                return row["session_id"]
        return session.word and self.holder_of(session.word)

    def holder_of(self, word):
        """Give the id of the session in which the hub's search finds a word."""
        hits = self.hub.get("/api/search", q=word)["hits"]
        return hits[0]["session_id"] if hits else None

    def expect(self, session, lifecycle, **fields):
        """Note how the hub shows a session that is really in this state."""
        wanted = {"lifecycle": lifecycle, **fields}
        honest = {ABSENT, "unknown", lifecycle, *_LESS_EXACT.get(lifecycle, ())}
        allowed = honest & set(self._limit.shows if self._limit else ())
        began = since = time.monotonic()
        last = None
        while True:
            row, now = self.row(session), time.monotonic()
            state = row["lifecycle"] if row else ABSENT
            exact = row is not None and wanted.items() <= row.items()
            if last != (state, exact):
                last, since = (state, exact), now
            if exact and now - since > STEADY_SECONDS:
                break
            if state in allowed and now - since > PARTIAL_SECONDS:
                break
            if now - began > WAIT_SECONDS:
                break
            time.sleep(0.1)
        self._true.setdefault(session, set()).add(lifecycle)
        self._shown.append(state)
        if not exact:
            seen = row and {key: row[key] for key in (*wanted, "reason")}
            notes = self._shortfalls if state in allowed else self._faults
            notes.append(f"It was {wanted}, and the hub showed {seen or 'no row'}.")

    def require(self, check, fault):
        """Note a fault unless `check` comes true."""
        deadline = time.monotonic() + WAIT_SECONDS
        while not check():
            if time.monotonic() > deadline:
                self._faults.append(fault)
                return
            time.sleep(0.1)

    def fall_short(self, what):
        """Note that the hub declined something, which is a fault unless the driver expects it."""
        (self._shortfalls if self._limit else self._faults).append(what)

    def cell(self):
        faults = [*self._faults, *self._passing_claims()]
        shown = ", ".join(self._shown)
        if faults:
            return Cell(Grade.FAILED, shown, " ".join(faults))
        if self._shortfalls:
            return Cell(Grade.PARTIAL, shown, self._limit.reason)
        return Cell(Grade.EXACT, shown)

    def _passing_claims(self):
        """A false `dead` releases tasks and a false `waiting` notifies, however short it is."""
        events = self._stream.events[self._first_event :]
        for session, true in self._true.items():
            true = true | {less for state in true for less in _LESS_EXACT.get(state, ())}
            for kind, row in events:
                if kind == "agent" and row["session_id"] == session.id:
                    alarms = row["lifecycle"] == "dead" or (
                        row["lifecycle"] == "waiting" and row["waiting_for"] != "dialog"
                    )
                    if alarms and row["lifecycle"] not in true:
                        yield f"For a moment the hub said {row['lifecycle']}: {row['reason']}."
