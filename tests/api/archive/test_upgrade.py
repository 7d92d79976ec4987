"""What a user of the first release finds: their snapshots in the archive, and one notice."""

import os
import shutil

import pytest

from tests.formats.keep import FORMATS, ROOT, relocate
from tests.rig.archives import chat, exported, listed, rebuild
from tests.rig.hub import eventually
from tests.rig.transcripts import Script

NOTICE = "keeps a compressed copy of every chat"


@pytest.fixture
def snapshot(unstarted_hub):
    """Give the hub the first release's data, and return its one snapshot."""
    shutil.copytree(FORMATS / "v1", unstarted_hub.root, dirs_exist_ok=True)
    relocate(unstarted_hub.root, ROOT, str(unstarted_hub.root))
    [path] = (unstarted_hub.home / "snapshots/claude").iterdir()
    return path


@pytest.mark.parametrize("settings", [{}, {"archive": False}, {"archive": {"max_age_days": 1}}])
def test_snapshots_move_into_the_archive_and_no_setting_drops_them(
    unstarted_hub, snapshot, found, settings
):
    hub, name, data = unstarted_hub, snapshot.stem, snapshot.read_bytes()
    Script(snapshot.with_suffix("") / "a1.jsonl", isSidechain=True, sessionId=name).turn("petrel")
    for path in snapshot.parent.rglob("*.jsonl"):
        os.utime(path, (1e9, 1e9))
    hub.configure(**settings)
    hub.start().wait_archived()
    assert not (hub.home / "snapshots").exists()
    rebuild(hub).wait_archived()
    assert listed(hub) == {name: True} and chat(hub, name)["session"]["source"] == "snapshot"
    assert exported(hub, name, format="native") == data
    assert found("petrel")[0]["subagent"] == "a1"
    hub.cli("export", name, "--restore")
    [restored] = hub.claude_dir.glob(f"projects/*/{name}.jsonl")
    assert restored.read_bytes() == data
    assert (restored.with_suffix("") / "subagents/agent-a1.jsonl").exists()


def test_an_original_that_differs_from_its_snapshot_leaves_that_as_a_version(
    unstarted_hub, snapshot
):
    hub, name, data = unstarted_hub, snapshot.stem, snapshot.read_bytes()
    Script(hub.claude_dir / "projects/-code-app" / snapshot.name).turn("written anew")
    hub.start().wait_archived()
    assert listed(hub) == {name: False}
    assert exported(hub, name, format="native", version=1) == data
    assert b"written anew" in exported(hub, name, format="native", version=2)


def test_a_move_that_fails_or_is_killed_loses_no_snapshot(unstarted_hub, snapshot):
    hub, data = unstarted_hub, {snapshot.stem: snapshot.read_bytes()}
    for number in range(60):
        script = Script(snapshot.with_name(f"00000000-0000-4000-8000-{number:012}.jsonl"))
        script.turn(f"chat {number}")
        data[script.sdk_uuid] = script.path.read_bytes()
    (hub.home / "archive").write_text("not a folder")
    hub.start().wait_indexed()
    eventually(lambda: "Can't move" in str(hub.get("/api/health")["problems"]))
    assert listed(hub) == dict.fromkeys(data, True)
    assert exported(hub, snapshot.stem, format="native") == data[snapshot.stem]
    hub.kill()
    (hub.home / "archive").unlink()
    hub.start()
    eventually(lambda: any(hub.home.glob("archive/claude/*")))
    hub.kill()
    hub.start().wait_archived()
    assert not (hub.home / "snapshots").exists()
    assert {name: exported(hub, name, format="native") for name in listed(hub)} == data


def test_the_notice_is_given_once_after_an_upgrade(unstarted_hub, snapshot):
    hub = unstarted_hub.start().restart()
    assert NOTICE not in hub.cli("status", "--json").stdout
    assert NOTICE in hub.cli("status").stderr
    assert NOTICE not in hub.cli("status").stderr
    assert hub.restart().get("/api/health")["archive"]["notice"] is None


def test_a_new_user_is_told_by_setup_unless_the_archive_is_off(hub):
    hub.claude_dir.mkdir()
    assert hub.get("/api/health")["archive"]["notice"] is None
    assert NOTICE in hub.cli("setup", "--dry-run").stdout
    hub.configure(archive=False)
    assert NOTICE not in hub.cli("setup", "--dry-run").stdout
