"""A session's gate, role, chain and skills, each from its own panel and its own trace.

The newest marker across all panels would mix sessions up, so a marker counts only for the session
that it names, or that its panel belongs to.
"""

import json
from collections.abc import Callable
from pathlib import Path

from agent_hub.daemon.core.errors import HubError
from agent_hub.daemon.core.text import one_line
from agent_hub.daemon.presence.evidence import Subject, Workflow
from agent_hub.watchers.adapters import AdapterContext
from agent_hub.watchers.formats.fields import Json, mapping
from agent_hub.watchers.formats.follower import Follower
from agent_hub.watchers.system.files import read_text
from agent_hub.watchers.system.watcher import Watch

_GATE, _SKILLS, _ROLE, _ROLES, _OWNER = _MARKERS = (
    ".thinking_os-gate",
    ".active-skill",
    ".role",
    ".roles",
    "session-id",
)
_MAX_NAMES = 50

Panel = dict[str, str]


class _Chain:
    def __init__(self, _: bool) -> None:
        self.roles: tuple[str, ...] = ()

    def feed(self, record: Json) -> None:
        if record.get("kind") == "compose_done":
            self.roles = _names(mapping(record.get("data")).get("chain"))


class Workflows:
    """Follows the sessions of one state folder."""

    def __init__(self, context: AdapterContext, folder: Path, *, has_panels: bool) -> None:
        self._context, self._folder = context, folder
        self._subjects: dict[str, Subject] = {}
        self._chains: dict[str, tuple[str, ...]] = {}
        self._closers: dict[str, list[Callable[[], None]]] = {}
        self._panels: dict[Path, Panel] = {}
        self._watches: dict[Path, Watch] = {}
        if has_panels:
            panels = folder / "panels"
            self._watches[panels] = context.watcher.watch(panels, self._panel_folder)
            self._panel_folder(folder)  # markers can also lie directly in the agent's folder

    def follow(self, subject: Subject) -> None:
        session_id = subject.record_id
        assert session_id is not None
        if self._subjects.get(session_id) != subject:
            self._subjects[session_id] = subject
            if session_id not in self._closers:
                self._closers[session_id] = []
                self._follow_trace(session_id, self._folder / "traces" / f"{session_id}.jsonl")
                self._follow_trace(
                    session_id, self._folder / "sessions" / session_id / "trace.jsonl"
                )
            self._report(session_id)

    def unfollow(self, session_id: str) -> None:
        self._subjects.pop(session_id, None)
        self._chains.pop(session_id, None)
        for close in self._closers.pop(session_id, ()):
            close()

    def close(self) -> None:
        for session_id in list(self._subjects):
            self.unfollow(session_id)
        for watch in self._watches.values():
            watch.close()

    def _follow_trace(self, session_id: str, path: Path) -> None:
        def changed(chain: _Chain | None) -> None:
            if chain and chain.roles:  # a trace that was rotated away leaves the chain as it was
                self._chains[session_id] = chain.roles
                self._report(session_id)

        follower = Follower(path, _Chain, changed)
        watch = self._context.watcher.watch_file(path, follower.read)
        self._closers[session_id] += [watch.close, follower.close]

    def _panel_folder(self, folder: Path) -> None:
        if folder.is_dir() and folder not in self._watches:
            self._watches[folder] = self._context.watcher.watch(folder, self._marker)
        elif not folder.is_dir() and folder in self._watches:
            self._watches.pop(folder).close()
            self._panels.pop(folder, None)
            self._report_all()

    def _marker(self, path: Path) -> None:
        if path.name in _MARKERS:
            try:
                text = read_text(path, 8192).strip()
            except (OSError, HubError):
                text = ""
            self._panels.setdefault(path.parent, {})[path.name] = text
            self._report_all()

    def _report_all(self) -> None:
        for session_id in self._subjects:
            self._report(session_id)

    def _report(self, session_id: str) -> None:
        subject = self._subjects[session_id]
        found: Panel = {}
        for folder in sorted(self._panels, key=lambda folder: folder != self._folder):
            found |= _markers_of(subject, self._panels[folder])
        workflow = Workflow(
            gate=one_line(found.get(_GATE, "")) or None,
            role=one_line(found.get(_ROLE, "")) or None,
            chain=self._chains.get(session_id) or _listed(found.get(_ROLES, "")),
            skills=_names(found.get(_SKILLS, "").split()),
        )
        self._context.sessions.report(f"workflow {session_id} {self._folder}", subject, workflow)


def _markers_of(subject: Subject, panel: Panel) -> Panel:
    """Pick the markers that are this session's, without their id prefix."""
    ids = (subject.record_id, subject.sdk_uuid)
    own = panel.get(_OWNER, "") in ids
    found = {name: panel[name] for name in (_ROLE, _ROLES) if own and panel.get(name)}
    for name in (_GATE, _SKILLS):
        prefix, _, rest = " ".join(panel.get(name, "").split()).partition(" ")
        # In its own panel a prefix may be `ppid-…`, or a uuid that the record does not give.
        unknown = not prefix.startswith("ses-") and (prefix.startswith("ppid-") or not ids[1])
        if rest and (prefix in ids or (own and unknown)):
            found[name] = rest
    return found


def _listed(text: str) -> tuple[str, ...]:
    try:
        return _names(json.loads(text))
    except (ValueError, RecursionError):
        return _names(text.split(","))


def _names(value: object) -> tuple[str, ...]:
    items = value[:_MAX_NAMES] if isinstance(value, list) else []
    return tuple(filter(None, (one_line(item, 80) for item in items if isinstance(item, str))))
