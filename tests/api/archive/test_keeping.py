"""A chat that its agent deletes stays as it was, until the user says otherwise."""

import os
import random
import shutil
import stat
import time

import pytest

from agent_hub.watchers.formats.compressed import zstd
from tests.rig.archives import chat, exported, holders, listed, rebuild
from tests.rig.hub import eventually
from tests.rig.rollouts import Rollout, prompt, reply, started

DAY = 86_400


def everything(hub, name):
    page = chat(hub, name)
    for changing in ("archived", "source", "writable"):
        del page["session"][changing]
    return [
        page["session"],
        page["messages"],
        page["subagents"],
        chat(hub, name, subagent="a1")["messages"],
        hub.get(f"/api/cognition/trace/{name}")["steps"],
        hub.get("/api/cognition/usage")["input_tokens"],
        sorted(hit["uuid"] for hit in hub.get("/api/search", q="petrel")["hits"]),
    ]


def age(script, days):
    os.utime(script.path, (time.time() - days * DAY,) * 2)


def test_a_deleted_chat_reads_as_before_and_comes_back(unstarted_hub, new_script, found):
    hub, script = unstarted_hub, new_script()
    script.turn("count the petrel nests")
    script.call("Agent", {"description": "Dig"}, "toolu_a")
    script.subagent("a1", description="Dig deep", toolUseId="toolu_a").turn("petrel burrows")
    script.result("dug", "toolu_a")
    hub.start().wait_archived()
    script.turn("one more petrel")
    found("petrel", 3)
    hub.wait_archived()
    name, before = script.sdk_uuid, everything(hub, script.sdk_uuid)
    assert before[2][0]["title"] == "Dig deep" and listed(hub) == {name: False}

    shutil.move(script.path.parent, hub.root / "away")
    eventually(lambda: listed(hub) == {name: True})
    assert everything(hub, name) == before
    assert "archived" in hub.cli("show", name).stdout
    assert "(archived)" in hub.cli("search", "petrel").stdout
    rebuild(hub).wait_indexed()
    assert listed(hub) == {name: True} and everything(hub, name) == before
    assert chat(rebuild(hub), name)["messages"] == before[1]
    for path in [*(hub.home / "archive").rglob("*"), *(hub.home / "unpacked").rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path

    shutil.move(hub.root / "away", script.path.parent)
    eventually(lambda: listed(hub) == {name: False})
    hub.wait_archived()
    assert everything(hub, name) == before
    assert len(hub.get(f"/api/cognition/chat/{name}/versions")["versions"]) == 1
    hub.stop()
    assert not (hub.home / "unpacked").exists()


def test_a_rewrite_keeps_the_earlier_version_and_an_emptied_file_is_no_loss(hub, new_script, found):
    script = new_script()
    script.turn("walrus")
    found("walrus"), hub.wait_archived()
    first = script.path.read_bytes()
    script.path.write_bytes(first.replace(b"walrus", b"plover"))
    found("plover"), hub.wait_archived()
    assert hub.cli("export", script.sdk_uuid, "--versions").stdout.count("\n") == 3
    assert exported(hub, script.sdk_uuid, format="native", version=1) == first
    assert "walrus" in hub.cli("export", script.sdk_uuid, "--version", "1").stdout
    assert "holds 2" in hub.cli("export", script.sdk_uuid, "--version", "3", check=False).stderr

    script.path.write_bytes(b"")
    eventually(lambda: listed(hub) == {script.sdk_uuid: True})
    found("plover")


def test_a_codex_rollout_that_is_moved_and_compressed_has_one_copy(unstarted_hub, found):
    hub, home = unstarted_hub, unstarted_hub.user_home / ".codex"
    rollout = Rollout(home).append(started(), prompt("avocet"), reply("ok"))
    data, moved = rollout.path.read_bytes(), home / "archived_sessions" / rollout.path.name
    moved.parent.mkdir()
    hub.start().wait_archived()
    before = chat(hub, rollout.id)["messages"]
    rollout.path.rename(moved)
    hub.restart().wait_archived()
    packed = moved.with_suffix(".jsonl.zst")
    packed.write_bytes(zstd.compress(data))
    moved.unlink()
    hub.restart().wait_archived()
    hub.stop()
    packed.unlink()
    rebuild(hub)
    found("avocet")
    assert listed(hub) == {rollout.id: True} and chat(hub, rollout.id)["messages"] == before
    assert len(hub.get(f"/api/cognition/chat/{rollout.id}/versions")["versions"]) == 1
    assert exported(hub, rollout.id, format="native") == data
    hub.cli("export", rollout.id, "--restore")
    assert zstd.decompress(packed.read_bytes()) == data and listed(hub) == {rollout.id: False}


def test_forget_and_exclude_leave_no_byte(unstarted_hub, new_script, found):
    hub, secret = unstarted_hub, unstarted_hub.root / "secret-client"
    scripts = {"walrus": new_script(), "plover": new_script(secret), "curlew": new_script(secret)}
    scripts |= {"dunlin": new_script(), "avocet": new_script()}
    for word, script in scripts.items():
        script.turn(word)
        script.subagent("a1", description=word).turn(f"{word} below")
    hub.start().wait_archived()
    for word in ("walrus", "plover", "avocet"):
        scripts[word].path.unlink()
        assert chat(hub, scripts[word].sdk_uuid)["session"]["archived"]
    assert {path.split("/")[0] for path in holders(hub, "walrus")} >= {"archive", "unpacked"}
    assert hub.post("/api/history/forget", {"session": scripts["walrus"].sdk_uuid})["snapshots"]
    assert holders(hub, "walrus") == []

    hub.kill()
    # The last two match the hub's own scratch folder, and no session.
    hub.configure(exclude=["secret-*", "unpacked", str(hub.home)])
    hub.start().wait_archived()
    scripts["dunlin"].raw({"type": "relocated", "relocatedCwd": str(secret)})
    eventually(lambda: listed(hub) == {scripts["avocet"].sdk_uuid: True})
    hub.wait_archived()
    assert [path.name for path in (hub.home / "archive/claude").iterdir()] == [
        scripts["avocet"].sdk_uuid
    ]
    assert holders(hub, "walrus") == holders(hub, "plover") == holders(hub, "curlew") == []


@pytest.mark.parametrize("limit", [{"max_size": "140 kB"}, {"max_age_days": 25}])
def test_a_limit_drops_the_oldest_and_never_a_tasks(unstarted_hub, new_script, found, limit):
    hub, scripts = unstarted_hub, {days: new_script() for days in (10, 20, 30, 40, 50)}
    for days, script in scripts.items():
        script.turn(f"aged{days}", random.Random(days).randbytes(40_000).hex())
        age(script, days)
    hub.start().wait_archived()
    body = {"title": "T", "agent_session": chat(hub, scripts[50].sdk_uuid)["session"]["session_id"]}
    hub.post("/api/board/create", body, project=hub.project)
    hub.stop()
    for days in (20, 40, 50):
        scripts[days].path.unlink()

    def held():
        hub.restart().wait_archived()
        names = os.listdir(hub.home / "archive/claude")
        return [days for days, script in scripts.items() if script.sdk_uuid in names]

    hub.configure(archive={"enabled": False, **limit})
    assert held() == [10, 20, 30, 40, 50]
    hub.configure(archive=limit)
    assert held() == held() == [10, 20, 50]
    found("aged40", 0), found("aged30"), found("aged50")
    on_disk = sum(path.stat().st_size for path in (hub.home / "archive").rglob("*.zst"))
    assert hub.get("/api/health")["archive"]["bytes"] == on_disk


def test_an_archive_that_is_off_copies_nothing_and_still_reads(hub, new_script, found):
    old, new = new_script(), new_script()
    old.turn("walrus")
    found("walrus"), hub.wait_archived()
    hub.configure(archive="off")
    old.path.unlink()
    new.turn("plover")
    hub.restart().wait_archived()
    assert listed(hub) == {old.sdk_uuid: True, new.sdk_uuid: False}
    assert os.listdir(hub.home / "archive/claude") == [old.sdk_uuid]


def test_a_full_disk_shows_in_health_and_the_archive_catches_up(unstarted_hub, new_script, found):
    hub, script = unstarted_hub, new_script()
    (folder := hub.home / "archive").mkdir()
    mount = f'mount -t tmpfs -o size=1m tmpfs {folder} && exec "$@"'
    script.turn("walrus")
    hub.start("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", mount, "-")
    hub.wait_archived()
    filler = f"/proc/{hub.process.pid}/root{folder}/filler"
    with open(filler, "wb") as file:
        file.write(bytes(900_000))
    script.turn("plover", random.Random(1).randbytes(300_000).hex())
    eventually(lambda: "No space left" in hub.get("/api/health")["problems"].get("archive", ""))
    assert hub.get("/api/health")["archive"]["pending"]
    assert b"walrus" in exported(hub, script.sdk_uuid, format="native", version=1)
    os.unlink(filler)
    hub.wait_archived()
    whole = script.path.read_bytes()
    script.path.unlink()
    assert exported(hub, script.sdk_uuid, format="native") == whole
    eventually(lambda: hub.get("/api/health")["problems"] == {})


def test_a_damaged_copy_is_read_up_to_the_damage_and_doctor_names_it(hub, new_script, found):
    script = new_script()
    for word in ("walrus", "plover"):
        script.turn(word, random.Random(word).randbytes(3000).hex())
        found(word), hub.wait_archived()
    hub.kill()
    script.path.unlink()
    [copy] = hub.home.glob("archive/claude/*/chat.zst")
    data = copy.read_bytes()
    copy.write_bytes(data[:-1500] + bytes(100) + data[-1400:])
    hub.start().wait_archived()
    assert chat(hub, script.sdk_uuid)["messages"][0]["blocks"][0]["text"] == "walrus"
    assert str(copy) in hub.cli("doctor", check=False).stdout
