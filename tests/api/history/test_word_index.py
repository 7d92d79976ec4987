"""The word index is a cache, and holds nothing of what was forgotten or excluded."""

import contextlib
import os
import random
import shutil
import sqlite3
from pathlib import Path

import psutil
import pytest
import tantivy

from tests.rig.hub import eventually

OUTPUT = {"in": "output"}
# Puts the folder in $0 on a small disk of its own.
FULL = """mv "$0" "$0.old" && mkdir "$0" && mount -t tmpfs -o size=2m tmpfs "$0" \\
    && cp -a "$0.old/." "$0" && exec "$@"
"""


def terms_on_disk(hub, word):
    """List the fields whose files hold a word. That of a deleted passage counts too."""
    folder = hub.home / "search"
    if not (folder / "meta.json").exists():
        assert not list(folder.glob("*.term"))
        return []
    held = (folder / "meta.json").read_text().replace("-", "")
    assert all(path.stem in held for path in folder.glob("*.term"))
    searcher = tantivy.Index.open(str(folder)).searcher()
    return [field for field in ("text", "output") if searcher.doc_freq(field, word)]


def packed_passages(hub, script):
    """Give the bytes in which `index.db` holds a chat's passages. They are compressed."""
    with contextlib.closing(sqlite3.connect(hub.home / "index.db")) as db:
        sql = "SELECT passages FROM bundles JOIN files ON files.id = file WHERE sdk_uuid = ?"
        return [data for (data,) in db.execute(sql, (script.sdk_uuid,))]


def holders(hub, pieces):
    files = (path for path in hub.home.glob("index.db*"))
    return [path.name for path in files if any(piece in path.read_bytes() for piece in pieces)]


def secret_chat(new_script, cwd="/code/app"):
    script = new_script(cwd)
    script.turn("xyzzyplugh")
    script.call("Bash", {"command": "cat key"})
    script.result("xyzzyplugh")
    return script


@pytest.mark.parametrize("way", ["forget", "emptied and forgotten", "moved", "exclude"])
def test_no_word_stays_in_the_files(unstarted_hub, new_script, found, way):
    hub, secret = unstarted_hub, secret_chat(new_script)
    hub.configure(exclude=["/private"], archive=False)
    new_script("/code/other").turn("harmless")
    hub.start()
    found("xyzzyplugh", 2, **OUTPUT), found("harmless")
    packed = packed_passages(hub, secret)
    assert holders(hub, packed)
    if way == "emptied and forgotten":
        secret.path.write_text("")
        found("xyzzyplugh", 0, **OUTPUT)
    assert len(terms_on_disk(hub, "xyzzyplugh")) == 2
    if way == "moved":
        secret.raw({"type": "relocated", "relocatedCwd": "/private/app"})
    elif way == "exclude":
        hub.configure(exclude=["/code/app"])
        hub.restart().wait_indexed()
    else:
        hub.cli("forget", secret.sdk_uuid)
        assert not terms_on_disk(hub, "xyzzyplugh")
    found("xyzzyplugh", 0, **OUTPUT), found("harmless")
    assert not terms_on_disk(hub, "xyzzyplugh")
    assert not holders(hub, packed)


def test_kills_while_output_is_indexed_lose_and_double_nothing(unstarted_hub, new_script):
    hub, rng = unstarted_hub, random.Random(1)
    for _ in range(10):
        script = new_script()
        for _ in range(20):
            script.call("Bash", {"command": "make"})
            script.result(f"walrus {rng.randbytes(10_000).hex(' ', 3)}")
    # At the word index's first file, and while its first segment is written.
    for pattern in ("*", "*.pos"):
        shutil.rmtree(hub.home / "search", ignore_errors=True)
        hub.start()
        eventually(lambda pattern=pattern: any((hub.home / "search").glob(pattern)))
        hub.kill()
        hub.start()

        def counts():
            answer = hub.get("/api/search", q="walrus", group="chat", **OUTPUT)
            if answer["indexing"]["done"] == answer["indexing"]["total"]:
                return {hit["sdk_uuid"]: hit["chat_hits"] for hit in answer["hits"]}

        assert list(eventually(counts).values()) == [20] * 10
        hub.stop()


def test_a_spoilt_word_index_is_built_again(unstarted_hub, new_script, found):
    hub, script = unstarted_hub, secret_chat(new_script)
    folder, old = hub.home / "search", hub.root / "old"
    hub.start()
    found("xyzzyplugh", 2, **OUTPUT)
    shutil.copytree(folder, old)

    def flip_a_bit():
        path = next(folder.glob("*.pos"))
        path.write_bytes(bytes([path.read_bytes()[0] ^ 1]) + path.read_bytes()[1:])

    def restore():
        shutil.rmtree(folder)
        shutil.copytree(old, folder)

    def rebuilds():
        return hub.log.read_text().count(f"Rebuilding {folder}")

    for count, spoil in enumerate(
        (flip_a_bit, restore, lambda: (folder / "meta.json").write_text("{")), 3
    ):
        script.prompt("xyzzyplugh")
        found("xyzzyplugh", count, **OUTPUT)
        hub.stop()
        spoil()
        hub.log.write_text("")
        hub.start()
        eventually(rebuilds)
        found("xyzzyplugh", count, **OUTPUT)
    shutil.rmtree(folder)  # while it runs
    script.prompt("xyzzyplugh")
    found("xyzzyplugh", 6, **OUTPUT)
    assert hub.get("/api/health")["problems"] == {}


@pytest.mark.parametrize("size", [10, 300_000], ids=["in the daemon", "in the child"])
def test_a_full_disk_keeps_what_is_searchable(hub, new_script, found, size):
    script, folder = new_script(), hub.home / "search"
    script.turn("walrus")
    found("walrus")
    hub.stop()
    hub.start("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", FULL, str(folder))
    filler = f"/proc/{hub.process.pid}/root{folder}/filler"
    with pytest.raises(OSError, match="No space left"):
        Path(filler).write_bytes(bytes(3_000_000))
    script.turn(f"plover {random.Random(1).randbytes(size).hex(' ')}", "and so on " * (size // 10))

    def problem():
        assert len(hub.get("/api/search", q="walrus")["hits"]) == 1
        return "No space left" in hub.get("/api/health")["problems"].get("word index", "")

    eventually(problem, what=lambda: hub.get("/api/health")["problems"])
    progress = hub.get("/api/search", q="plover")["indexing"]
    assert progress["done"] < progress["total"]
    os.unlink(filler)
    found("plover"), found("walrus")


def test_nothing_of_tantivy_stays_awake_or_mapped(unstarted_hub, new_script, found):
    hub, script = unstarted_hub, new_script()
    for number in range(12):
        script.turn(f"walrus {random.Random(number).randbytes(30_000).hex(' ')}")
    daemon = psutil.Process(hub.start().process.pid)
    found("walrus", 12)
    script.turn("plover")
    found("plover")

    def threads():
        names = (Path(f"/proc/{daemon.pid}/task/{each.id}/comm") for each in daemon.threads())
        with contextlib.suppress(FileNotFoundError):
            return {name.read_text() for name in names}

    eventually(lambda: not daemon.children() and len(threads() or ()) == 1, 60, threads)
    eventually(lambda: not any("/search/" in each.path for each in daemon.memory_maps()))
