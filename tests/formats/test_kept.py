import json
import shutil
from pathlib import Path

import pytest

from agent_hub.daemon import store
from tests.formats.keep import FORMATS, ROOT, relocate
from tests.rig.board import Board

SCHEMA = Path(store.__file__).with_name("schema")
VERSIONS = sorted({int(path.name.partition("_")[0]) for path in SCHEMA.glob("*.sql")})
# Moving the files changes their times, and the offsets that a page's cursor holds.
FROM_THE_FILE_SYSTEM = {"updated_at", "after"}


def may_differ(key):
    """A cost is not stored, but estimated from the installed price list."""
    return key in FROM_THE_FILE_SYSTEM or key == "cost_usd"


def within(now, then):
    """Cut a newer answer down to the keys that the old one had: later versions may add some."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {
            key: old if may_differ(key) else within(now.get(key), old) for key, old in then.items()
        }
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(within, now, then))
    return now


@pytest.mark.parametrize("version", VERSIONS)
def test_what_each_version_stored_opens_whole_and_takes_changes(unstarted_hub, version):
    hub = unstarted_hub
    shutil.copytree(FORMATS / f"v{version}", hub.root, dirs_exist_ok=True)
    relocate(hub.root, ROOT, str(hub.root))
    hub.start().wait_indexed()
    for route, then in json.loads((hub.root / "answers.json").read_text()).items():
        assert within(hub.get(route, project=hub.project), then) == then, route
    board = Board(hub)
    assert board.move("TASK-002", "in_progress")["status"] == "in_progress"
    assert board.create() == "TASK-003"
    assert hub.get("/api/health")["problems"] == {}
