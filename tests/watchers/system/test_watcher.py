import asyncio
import contextlib
import os
import shutil
from pathlib import Path

import pytest

from agent_hub.daemon.core.health import Health
from agent_hub.watchers.system import file_events as notifier
from agent_hub.watchers.system import inotify_events, unfinished_writes
from agent_hub.watchers.system import watcher as module
from agent_hub.watchers.system.sweeps import Sweeps
from agent_hub.watchers.system.watch import Watch
from agent_hub.watchers.system.watcher import FileWatcher


@pytest.fixture(params=["native", "polling", "portable", "trees"])
async def watcher(request, monkeypatch):
    """Nothing asks for sweeps, so native events and their reconciling must do the work."""
    if request.param in ("portable", "trees"):
        monkeypatch.setattr(module, "INOTIFY", False)
    if request.param == "trees":  # as on macOS with many folders
        monkeypatch.setattr(notifier, "FSEVENTS", True)
        monkeypatch.setattr(notifier, "MAX_TREES", 1)
    watcher = FileWatcher(Health(), native=request.param != "polling")
    watcher.hurry(True)
    task = asyncio.create_task(watcher.run())
    yield watcher
    task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await task


class Mirror(dict):
    """The content of a folder's files, as the callbacks have told it."""

    def __call__(self, path):
        try:
            self[path.name] = path.read_text()
        except FileNotFoundError:
            self.pop(path.name, None)

    async def becomes(self, expected):
        for _ in range(1000):
            if self == expected:
                break
            await asyncio.sleep(0.02)
        assert self == expected


@pytest.mark.parametrize("bulk", [False, True])
async def test_a_folder_that_is_missing_appears_and_is_replaced(watcher, tmp_path, bulk):
    folder, mirror = tmp_path / "a" / "b" / "c", Mirror()
    watcher.watch(folder, mirror, bulk=bulk)
    for round in range(3):
        await asyncio.sleep(0.05)
        shutil.rmtree(tmp_path / "a", ignore_errors=True)
        folder.mkdir(parents=True)
        files = {f"{round}-{n}": "first" for n in range(100)}
        for name, text in files.items():
            (folder / name).write_text(text)
        await mirror.becomes(files)
        await asyncio.sleep(0.1)
        (folder / f"{round}-0").write_text("second")
        await mirror.becomes(files | {f"{round}-0": "second"})


async def test_a_folder_that_is_swapped_by_renaming(watcher, tmp_path):
    folder, mirror = tmp_path / "live", Mirror()
    for name in ("live", "next"):
        (tmp_path / name).mkdir()
        (tmp_path / name / name).write_text("x")
    watcher.watch(folder, mirror)
    assert mirror == {"live": "x"}
    await asyncio.sleep(0.1)
    folder.rename(tmp_path / "old")
    (tmp_path / "next").rename(folder)
    await mirror.becomes({"next": "x"})


async def test_a_linked_folder_and_one_file(watcher, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    whole, one = Mirror(), Mirror()
    watcher.watch(tmp_path / "link", whole)
    watch = watcher.watch_file(tmp_path / "real" / "a", one)
    await asyncio.sleep(0.1)
    for name in "ab":
        (tmp_path / "real" / name).write_text("1")
    await whole.becomes({"a": "1", "b": "1"})
    await one.becomes({"a": "1"})
    watch.close()
    (tmp_path / "real" / "a").write_text("22")
    await whole.becomes({"a": "22", "b": "1"})
    assert one == {"a": "1"}


async def test_a_name_that_is_not_utf8_stops_nothing(watcher, tmp_path):
    mirror = Mirror()
    watcher.watch(tmp_path, mirror)
    await asyncio.sleep(0.1)
    (tmp_path / os.fsdecode(b"\xff")).write_text("")
    for text in ("1", "22"):
        (tmp_path / "a").write_text(text)
        await mirror.becomes({"a": text})


@pytest.mark.parametrize("bulk", [False, True])
async def test_on_macos_appends_that_give_no_event_are_seen(watcher, tmp_path, monkeypatch, bulk):
    monkeypatch.setattr(module, "FSEVENTS", True)
    monkeypatch.setattr(watcher, "_on_changes", lambda changes: None)
    mirror = Mirror()
    with (tmp_path / "log").open("a") as log:
        watcher.watch(tmp_path, mirror, bulk=bulk)
        for text in ("", "x", "xx"):
            await mirror.becomes({"log": text})
            print(end="x", file=log, flush=True)


async def test_many_folders_are_all_watched(watcher, tmp_path):
    mirror, names = Mirror(), [str(n) for n in range(40)]
    for name in names:
        (tmp_path / name / "below").mkdir(parents=True)
        watcher.watch_file(tmp_path / name / name, mirror)
    for text in ("1", "22"):
        for name in names:
            (tmp_path / name / name).write_text(text)
            (tmp_path / name / "below" / name).write_text("not watched")
        await mirror.becomes(dict.fromkeys(names, text))


def test_few_trees_cover_many_folders_and_no_more_than_they_must():
    chats = [f"/u/.claude/projects/{n}{below}" for n in range(3000) for below in ("", "/a/b")]
    others = ["/u/code/app/docs/tasks", "/u/code/web/docs/tasks"]
    assert notifier.covering_trees(chats + others) == ["/u/.claude/projects", *others]
    assert notifier.covering_trees([f"/{n}" for n in range(99)]) == ["/"]


def kernel_watches():
    infos = []
    for path in Path("/proc/self/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            infos.append(path.read_text())
    return "".join(infos).count("inotify wd:")


@pytest.mark.parametrize("watcher", ["native"], indirect=True)
async def test_one_more_folder_touches_no_other_and_closing_frees_the_kernel(
    watcher, tmp_path, monkeypatch
):
    await asyncio.sleep(0)
    before, mirror = kernel_watches(), Mirror()
    folders = [tmp_path / str(n) for n in range(300)]
    for folder in folders:
        folder.mkdir()
    watches = [watcher.watch(folder, mirror) for folder in folders[1:]]
    (folders[1] / "a").write_text("1")
    await mirror.becomes({"a": "1"})
    watcher.catch_up()

    looked_at, stat = set(), os.stat
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", lambda path, **more: looked_at.add(path) or stat(path, **more))
        watches.append(watcher.watch(folders[0], mirror))
        watcher.catch_up()
        (folders[0] / "b").write_text("2")
        watcher.catch_up()
    assert mirror == {"a": "1", "b": "2"}
    assert looked_at == {str(folders[0]), str(folders[0] / "b")}
    assert kernel_watches() == before + 300
    for watch in watches:
        watch.close()
    watcher.catch_up()
    assert kernel_watches() == before


def test_a_sweep_is_no_larger_for_more_folders_and_reaches_each_in_turn():
    sizes = set()
    for count in (100, 1000):
        sweeps, rounds = Sweeps(), []
        watches = {Watch(str(n), None, print, False, print) for n in range(count)}
        for watch in watches:
            sweeps.add(watch)
        assert not sweeps.due(everything=False, polls=False)
        for _ in range(20):
            sweeps.ask()
            rounds.append(sweeps.due(everything=False, polls=False))
        assert set().union(*rounds) == watches
        sizes.update(map(len, rounds))
    assert sizes == {50}


async def test_a_sweep_finds_a_link_that_leads_elsewhere_now(watcher, tmp_path):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / name).write_text("x")
    link, mirror = tmp_path / "link", Mirror()
    link.symlink_to("old")
    watcher.watch(link, mirror)
    await turns()
    link.unlink()
    link.symlink_to("new")
    watcher.sweep()
    await mirror.becomes({"new": "x"})


async def turns():
    for _ in range(5):
        await asyncio.sleep(0)


@pytest.fixture
async def readings(watcher, tmp_path, monkeypatch):
    """Each reading of the file `a`. A step lasts an hour, so what is gathered never comes."""
    for owner in (module, inotify_events):
        monkeypatch.setattr(owner, "FAST_STEP_MS", 3_600_000)
    file, found = tmp_path / "a", []
    file.write_text("old")
    watcher.watch_file(file, lambda path: found.append(path.exists() and path.read_text()))
    await turns()
    return found


@pytest.mark.parametrize("watcher", ["native"], indirect=True)
@pytest.mark.parametrize("way", ["in place", "emptied first", "made anew", "renamed"])
async def test_a_write_is_read_once_it_is_over_and_not_before(readings, tmp_path, way, monkeypatch):
    monkeypatch.setattr(unfinished_writes, "_SCRATCH_SECONDS", 3600)
    file = tmp_path / "a"
    if way == "emptied first":
        file.write_text("")
    elif way == "made anew":
        file.unlink()
    written = tmp_path / "scratch" if way == "renamed" else file
    await turns()
    with written.open("w") as text:
        for part in ("longer ", "text"):
            print(end=part, file=text, flush=True)
            await turns()
    if way == "renamed":
        written.rename(file)
    await turns()
    assert readings == ["old", "longer text"]


@pytest.mark.parametrize("watcher", ["native"], indirect=True)
async def test_appends_to_an_open_file_come_at_once_until_they_are_many(
    watcher, readings, tmp_path
):
    with (tmp_path / "a").open("a") as log:
        print(end="+", file=log, flush=True)
        watcher.catch_up()
        for _ in range(50):
            print(end="+", file=log, flush=True)
            await turns()
    assert readings[:4] == ["old", "old+", "old++", "old+++"]
    assert len(readings) < 12
    watcher.catch_up()
    assert readings[-1] == "old" + "+" * 51


@pytest.mark.parametrize("watcher", ["native"], indirect=True)
async def test_opening_a_file_for_writing_is_no_change(watcher, readings, tmp_path):
    (tmp_path / "a").open("r+").close()
    watcher.catch_up()
    assert readings == ["old"]
